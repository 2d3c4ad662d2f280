//! Azure: VMs and scale sets' members, the Activity Log and Event Grid. A VM's id is its name, which comes back.

mod activity;
mod commands;
mod machine;
mod tags;

use ledger::Subject;
use ledger::vocabulary::{Provider, Reuse};
use proto::Place;
use serde_json::Value;

use crate::Cause;
use crate::context::Verdict;
use crate::lenient::Lenient;
use crate::source::{Screen, Source};
pub use machine::read as read_vms;

pub const SOURCE: Source = Source {
    lists: &["value", "records"],
    read: |record, context| {
        activity::read(record, context).or_else(|| machine::read(record, context)).or_else(|| envelope(record))
    },
    screens: &[Screen {
        words: &["Name", "ResourceGroup", "Location"],
        command: "az vm list --show-details --output json",
    }],
    provider: Some(PROVIDER),
    provider_id: |scheme, parts, _| {
        Id::parse(&format!("/{}", parts.join("/"))).filter(|_| scheme == "azure").map(|id| id.vm)
    },
    origin: |vm, origin| if vm.vm.prefix() == PROVIDER.name { tags::origin(vm) } else { origin },
    scope: |vm, _| Some(Id::parse(vm.local())?.scope()),
    ..Source::SILENT
};

const PROVIDER: Provider = Provider {
    reuse: Reuse::Name,
    verb: "delete",
    commands: commands::COMMANDS,
    is_reserved_tag: |key| key == tags::SCALE_SET,
    ..Provider::named("azure")
};

/// A VM's resource id, in lower case, since one record can spell it in several ways.
struct Id {
    vm: Subject,
    subscription: String,
    resource_group: String,
    /// For a member of a uniform scale set.
    scale_set: Option<String>,
    name: String,
}

impl Id {
    /// `None` for any other resource, a VM's extensions included.
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts: Vec<&str> = text.split('/').collect();
        let [
            "",
            "subscriptions",
            subscription,
            "resourcegroups",
            group,
            "providers",
            "microsoft.compute",
            ref own @ ..,
        ] = parts[..]
        else {
            return None;
        };
        let (scale_set, name) = match *own {
            ["virtualmachines", name] => (None, name.into()),
            ["virtualmachinescalesets", set, "virtualmachines", number] => {
                (Some(set.into()), format!("{set}_{number}"))
            }
            _ => return None,
        };
        let vm = Subject::vm(PROVIDER.name, &text).filter(|_| !parts[1..].contains(&""))?;
        Some(Self { vm, subscription: subscription.into(), resource_group: group.into(), scale_set, name })
    }

    /// A VM's record does not name its network. Its resource group stands in, to tell two clusters of one name apart.
    fn place(&self, location: &str) -> Place {
        Place {
            account: self.subscription.clone(),
            region: location.to_lowercase(),
            network: self.resource_group.clone(),
        }
    }

    /// A list of a subscription's VMs leaves out the members of its uniform scale sets.
    fn scope(&self) -> String {
        format!("{}:{}{}", PROVIDER.name, self.subscription, if self.scale_set.is_some() { "/scale-sets" } else { "" })
    }
}

fn envelope(record: &Value) -> Option<Result<Verdict, Cause>> {
    if let Some(error) = record.get("error").filter(|error| error["code"].is_string()) {
        return Some(Err(Cause::ErrorBody(format!("{}: {}", error.text("code"), error.text("message")))));
    }
    record.get("records").is_some_and(Value::is_array).then_some(Ok(Verdict::Envelope))
}
