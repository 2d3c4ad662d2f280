//! About how many bytes an event takes in memory. That can be fifty times its encoding, if it has many small parts.

use prost::Message;
use proto::sighted::What;
use proto::{Change, CloudResourceChanged, Event, Resource, Sighted, StateChanged, Terminated, Vm};

/// What a tag, or any other item of a list, takes besides its text.
const ITEM: usize = 128;
/// What an event takes with nothing in it, with the record that its change may have.
const FRAME: usize = 1024;

pub fn of_event(event: &Event) -> usize {
    FRAME + event.encoded_len() + ITEM * event.change.as_ref().map_or(0, items)
}

pub fn of_change(change: &Change) -> usize {
    FRAME + change.encoded_len() + ITEM * items(change)
}

pub fn of_resource(resource: &Resource) -> usize {
    FRAME + resource.encoded_len() + ITEM * resource_items(resource)
}

fn items(change: &Change) -> usize {
    match change {
        Change::Allocated(vm)
        | Change::StateChanged(StateChanged { vm: Some(vm), .. })
        | Change::Terminated(Terminated { vm: Some(vm), .. })
        | Change::Sighted(Sighted { what: Some(What::Vm(vm)) }) => vm_items(vm),
        Change::Claimed(record) | Change::Sighted(Sighted { what: Some(What::Resource(record)) }) => {
            resource_items(record)
        }
        Change::Sighted(Sighted { what: Some(What::CloudResource(record)) })
        | Change::ResourceChanged(CloudResourceChanged { resource: Some(record), .. }) => {
            record.tags.len() + record.vms.len() + record.addresses.len()
        }
        Change::Tagged(tagged) => tagged.tags.len(),
        Change::Untagged(untagged) => untagged.tags.len(),
        Change::Manifest(manifest) => manifest.members.len() + manifest.parts.len(),
        Change::Charges(part) => part.charges.len(),
        _ => 0,
    }
}

fn vm_items(vm: &Vm) -> usize {
    vm.tags.len() + vm.addresses.len() + vm.attachments.len()
}

fn resource_items(record: &Resource) -> usize {
    let lists =
        [&record.intended_taints, &record.startup_taints, &record.tolerations, &record.addresses, &record.workloads];
    let handles = record.uses.as_ref().map_or(0, |uses| uses.handles.len());
    handles
        + record.labels.len()
        + record.annotations.len()
        + record.taints.len()
        + lists.map(Vec::len).iter().sum::<usize>()
}
