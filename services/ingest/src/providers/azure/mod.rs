//! Azure: each subscription's VMs and scale sets, and Event Grid.

mod event_grid;
mod login;
mod machines;

use serde_json::json;

use super::{in_home, variable};
use crate::live::{Provider, SourceType};

const ACTIONS: [&str; 3] = [
    "Microsoft.Compute/virtualMachines/read",
    "Microsoft.Compute/virtualMachineScaleSets/read",
    "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read",
];

pub(super) const PROVIDER: Provider = Provider {
    types: &[
        SourceType::polled::<machines::Settings>("azure"),
        SourceType::webhook::<event_grid::Settings>("event-grid", event_grid::SENDER),
    ],
    has_login: || variable("AZURE_TENANT_ID").is_some() || in_home(".azure/azureProfile.json").exists(),
    policy: Some(|_| {
        let views = ["virtualMachines", "virtualMachineScaleSets/virtualMachines"]
            .map(|it| format!("Microsoft.Compute/{it}/instanceView/read"));
        let actions =
            [ACTIONS.map(String::from).as_slice(), &views, &["Microsoft.Authorization/permissions/read".into()]]
                .concat();
        format!(
            "{:#}\n",
            json!({"Name": "vmledger", "Actions": actions, "AssignableScopes": ["/subscriptions/SUBSCRIPTION-ID"]})
        )
    }),
};
