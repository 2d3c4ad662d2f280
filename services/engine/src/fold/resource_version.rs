//! How each event and sighting changes what is known of a resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::classify::{Classifier, ResourceDescription, ResourceOrigin};
use model::{ResourceId, Tags, Timeline, VmId, event, known};
use proto::cloud_resource::{AttachedVm, Usage};
use proto::cloud_resource_changed::Action;
use proto::{Change, CloudResource, Event};

use super::presence::Statement;
use super::vm_version::untag;

/// The resource at one time.
#[derive(Clone)]
pub struct ResourceVersion {
    /// It has no tags.
    pub record: Arc<CloudResource>,
    pub tags: Tags,
    pub origin: Arc<ResourceOrigin>,
}

impl ResourceVersion {
    pub fn name(&self) -> Option<&str> {
        known(&self.record.name).or(self.origin.name.as_deref())
    }

    pub fn vms(&self) -> impl Iterator<Item = VmId> {
        self.record.vms.iter().filter_map(|attached| VmId::parse(&attached.vm))
    }

    pub fn size_gib(&self) -> Option<u32> {
        (self.record.size_gib > 0).then_some(self.record.size_gib)
    }
}

/// `None` if there are no statements.
pub fn versions(
    classifier: &dyn Classifier,
    id: &ResourceId,
    statements: &[Statement],
) -> Option<Timeline<ResourceVersion>> {
    // Some listings leave the tags out, so the first that are known stand for the time before.
    let mut tags = statements.iter().find_map(|said| all_tags(&said.event)).into_iter().flatten().collect();
    let (mut record, mut steps) = (CloudResource::default(), Vec::new());
    for Statement { at, event } in statements {
        apply(&mut record, event);
        retag(&mut tags, event);
        let origin = classifier.resource_origin(&ResourceDescription { id, record: &record, tags: &tags }).into();
        steps.push((*at, ResourceVersion { record: record.clone().into(), tags: tags.clone(), origin }));
    }
    Timeline::from_steps(steps)
}

/// `None` for any other kind of event.
pub fn action(event: &Event) -> Option<Action> {
    if let Some(Change::ResourceChanged(change)) = &event.change { Some(change.action()) } else { None }
}

/// How it is as a whole, if the event says.
pub fn description(event: &Event) -> Option<&CloudResource> {
    event::cloud_resource(event).filter(|_| action(event).is_none_or(|action| action == Action::Created))
}

fn all_tags(event: &Event) -> Option<&BTreeMap<String, String>> {
    match &event.change {
        Some(Change::Tagged(tagged)) if tagged.whole => Some(&tagged.tags),
        _ => description(event).filter(|record| !record.without_tags).map(|record| &record.tags),
    }
}

fn apply(record: &mut CloudResource, event: &Event) {
    let named = event::cloud_resource(event).map_or(&[][..], |said| &said.vms);
    let is_named = |attached: &AttachedVm| named.iter().any(|other| other.vm == attached.vm);
    match (action(event), description(event)) {
        // The record of its creation can be dated a moment after its first sighting.
        (Some(Action::Created), _) if *record != CloudResource::default() => {}
        (_, Some(whole)) => *record = CloudResource { tags: BTreeMap::new(), ..whole.clone() },
        (Some(Action::Attached), _) => {
            record.vms.retain(|attached| !is_named(attached));
            record.vms.extend_from_slice(named);
            record.set_usage(Usage::InUse);
        }
        (Some(Action::Detached), _) => {
            record.vms.retain(|attached| !named.is_empty() && !is_named(attached));
            if record.vms.is_empty() {
                record.set_usage(Usage::Unused);
            }
        }
        _ => {}
    }
}

fn retag(tags: &mut Tags, event: &Event) {
    match (all_tags(event), &event.change) {
        (Some(all), _) => *tags = all.iter().collect(),
        (_, Some(Change::Tagged(tagged))) => tags.extend(&tagged.tags),
        (_, Some(Change::Untagged(untagged))) => untag(tags, untagged, |_| false),
        _ => {}
    }
}
