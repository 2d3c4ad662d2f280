//! Each subscription's VMs, scale sets and resources, and Event Grid.

mod event_grid;
mod login;
mod machines;
mod resources;
mod subscriptions;

use ingest::live::SourceType;
use serde_json::json;

use crate::environment::{in_home, variable};

pub const TYPES: &[SourceType] = &[
    SourceType::polled::<subscriptions::AzureSettings>("azure"),
    SourceType::webhook::<event_grid::EventGridSettings>("event-grid", event_grid::SENDER),
];

pub fn has_login() -> bool {
    variable("AZURE_TENANT_ID").is_some() || in_home(".azure/azureProfile.json").exists()
}

pub fn role() -> String {
    let views = ["virtualMachines", "virtualMachineScaleSets/virtualMachines"]
        .map(|kind| format!("Microsoft.Compute/{kind}/instanceView/read"));
    let actions = [
        machines::ACTIONS.map(String::from).as_slice(),
        &views,
        &Vec::from_iter(resources::actions()),
        &["Microsoft.Authorization/permissions/read".into()],
    ]
    .concat();
    format!(
        "{:#}\n",
        json!({"Name": "vmledger", "Actions": actions, "AssignableScopes": ["/subscriptions/SUBSCRIPTION-ID"]})
    )
}
