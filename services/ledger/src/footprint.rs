//! About how many bytes an event takes in memory. That can be fifty times its encoding, if it has many small parts.

use prost::Message;
use proto::sighted::What;
use proto::{Change, Event, Resource, Sighted, StateChanged, Terminated, Vm};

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
        Change::Claimed(it) | Change::Sighted(Sighted { what: Some(What::Resource(it)) }) => resource_items(it),
        Change::Tagged(it) => it.tags.len(),
        Change::Untagged(it) => it.tags.len(),
        Change::Manifest(it) => it.members.len() + it.parts.len(),
        _ => 0,
    }
}

fn vm_items(vm: &Vm) -> usize {
    vm.tags.len() + vm.addresses.len() + vm.attachments.len()
}

fn resource_items(it: &Resource) -> usize {
    let lists = [&it.intended_taints, &it.startup_taints, &it.tolerations, &it.addresses, &it.workloads];
    it.labels.len() + it.annotations.len() + it.taints.len() + lists.map(Vec::len).iter().sum::<usize>()
}
