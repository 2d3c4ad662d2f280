//! The VMs that a resource has been attached to, by its own records and by theirs.

use std::collections::BTreeSet;

use futures::future::join_all;
use model::{At, Intervals, Span, Time, VmId};
use proto::Attachment;

use super::lives::{load_listings, stated_lives};
use crate::fold::{Life, ResourceLife, ResourceVersion};
use crate::index::{Alias, VMS_BY_ATTACHMENT};
use crate::load::Loader;

/// One time that a resource was attached to a VM.
pub struct AttachedVm {
    pub life: Life,
    pub span: Span,
    /// Nothing shows that it was detached before the VM ended.
    pub lasted_to_the_end: bool,
    pub delete_on_termination: Option<bool>,
}

/// In order of their start.
pub async fn attached_vms(loader: &Loader, resource: &ResourceLife) -> Vec<AttachedVm> {
    let mut ids: BTreeSet<VmId> = resource.versions.values().flat_map(ResourceVersion::vms).collect();
    for handle in resource.handles() {
        ids.extend(loader.entries(&VMS_BY_ATTACHMENT, &Alias::of(handle)).await);
    }
    ids.retain(|vm| vm.provider() == resource.id.provider());
    let mut all = Vec::new();
    for lives in join_all(ids.iter().map(|id| lives_near(loader, id, resource))).await {
        for life in lives.into_iter().filter(|life| !life.place.is_outside(std::slice::from_ref(&resource.place))) {
            all.extend(starts(resource, &life).into_iter().map(|start| AttachedVm::new(resource, &life, start)));
        }
    }
    all.sort_by_key(|attached| attached.span.from);
    all
}

/// Those of a VM that the resource names. If no provider has shown it, it is taken to be where the resource is.
pub async fn lives_near(loader: &Loader, id: &VmId, resource: &ResourceLife) -> Vec<Life> {
    let mut lives = stated_lives(loader, id).await;
    if let [unshown] = &mut lives[..]
        && !unshown.is_shown()
    {
        let names_it = |version: &ResourceVersion| version.vms().any(|vm| vm == *id);
        let last_named = resource.versions.steps().filter(|(_, version)| names_it(version)).last();
        unshown.scope = loader.classifier().scope(id, &resource.place);
        load_listings(loader, unshown).await;
        unshown.end = unshown.missed(last_named.map_or(resource.born, |(at, _)| at), || None);
    }
    lives
}

impl AttachedVm {
    fn new(resource: &ResourceLife, life: &Life, start: Time) -> Self {
        let until_the_end = Span::new(start.next(), life.end.as_ref().map_or(Time::MAX, |end| end.at));
        let is_dropped = |at: &Time| {
            attachment(resource, life, at.previous()).is_some() && attachment(resource, life, *at).is_none()
        };
        let dropped_at = life.versions.times().filter(|&at| until_the_end.contains(at)).find(is_dropped);
        let detached_at = resource.first_unused(until_the_end).into_iter().chain(dropped_at).min();
        let span = Span::new(start, detached_at.unwrap_or(until_the_end.until));

        let last = span.until.previous().max(start);
        let own_word = resource.at(last).record.vms.iter().find(|attached| attached.vm == *life.id);
        let words = [
            own_word.and_then(|attached| attached.delete_on_termination),
            attachment(resource, life, last).and_then(|attachment| attachment.delete_on_termination),
        ];
        Self {
            life: life.clone(),
            span,
            lasted_to_the_end: life.end.as_ref().is_some_and(|end| detached_at.is_none_or(|at| at > end.last_sign)),
            // Where the two differ, someone has chosen to keep it.
            delete_on_termination: words.into_iter().flatten().min(),
        }
    }
}

/// Each time from which either of the two names the other.
fn starts(resource: &ResourceLife, vm: &Life) -> BTreeSet<Time> {
    let within = vm.window.intersect(resource.window).starting(resource.created_at.unwrap_or(Time::MIN));
    let by_resource =
        Intervals::when(within.starting(resource.versions.start()), |now| resource.at(now).vms().any(|id| id == vm.id));
    let by_vm = Intervals::when(within.intersect(vm.alive()).starting(vm.versions.start()), |now| {
        attachment(resource, vm, now).is_some()
    });
    by_resource.spans().chain(by_vm.spans()).map(|span| span.from).collect()
}

fn attachment<'a>(resource: &ResourceLife, vm: &'a Life, at: impl At) -> Option<&'a Attachment> {
    vm.at(at).attachments.iter().find(|attachment| resource.is_named_by(attachment))
}
