//! How each event and sighting changes what is known of a VM.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use model::classify::{Classifier, Description, Origin};
use model::{State, Tags, Time, Timeline, VmId, event};
use proto::{Actor, Attachment, Change, Event, Untagged};

use super::presence::Statement;
use super::vm_event::{is_soft_deletion, shows_ended, stated_state};

/// Sources that tell of one launch or one end disagree on its time by less than this.
pub const SAME_MOMENT: Duration = Duration::from_mins(1);

/// The VM at one time.
#[derive(Clone, Default)]
pub struct VmVersion {
    pub state: State,
    pub tags: Tags,
    pub addresses: Arc<[String]>,
    pub attachments: Arc<[Attachment]>,
    pub instance_type: Option<Arc<str>>,
    pub key_name: Option<Arc<str>>,
    pub image: Option<Arc<str>>,
    pub host: Option<Arc<str>>,
    /// The user whom the provider has it under.
    pub owner: Option<Arc<str>>,
    pub incarnation: Option<Arc<str>>,
    /// Its scaling group's word for it.
    pub lifecycle: Option<Arc<str>>,
    pub origin: Arc<Origin>,
    /// When it last came back from being stopped or in reserve.
    pub restarted_at: Option<Time>,
    pub is_soft_deleted: bool,
    pub system_uuid: Option<Arc<str>>,
    own_name: Option<Arc<str>>,
}

impl VmVersion {
    pub fn name(&self) -> Option<&str> {
        self.own_name.as_deref().or(self.origin.name.as_deref())
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        let addresses = self.addresses.iter().map(String::as_str);
        addresses.chain(self.name()).chain(self.system_uuid.as_deref()).filter(|alias| !alias.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.state == State::Stopped || self.origin.in_reserve
    }

    fn apply(&mut self, event: &Event, is_reserved_tag: fn(&str) -> bool) {
        match (&event.change, event::vm_record(event)) {
            (Some(Change::Allocated(_)), Some(record)) => return self.apply_launch(event, record),
            (_, Some(record)) => {
                self.take_details(record);
                // A provider forgets an ended VM's tags before it forgets the VM.
                let are_tags_forgotten = record.tags.is_empty() && shows_ended(event);
                if !record.without_tags && !are_tags_forgotten {
                    self.replace_tags(&record.tags);
                }
            }
            (Some(Change::Tagged(tagged)), _) => {
                if tagged.whole {
                    self.tags.retain(is_reserved_tag);
                }
                self.tags.extend(&tagged.tags);
            }
            (Some(Change::Untagged(untagged)), _) => untag(&mut self.tags, untagged, is_reserved_tag),
            (Some(Change::StateChanged(change)), _) => update(&mut self.lifecycle, &change.lifecycle),
            _ => {}
        }
        if let Some(state) = stated_state(event) {
            self.is_soft_deleted = is_soft_deletion(event);
            if self.state.is_alive() || state.is_gone() {
                self.state = state;
            }
        }
    }

    fn apply_launch(&mut self, event: &Event, record: &proto::Vm) {
        self.take_details(record);
        self.tags.extend(&record.tags);
        // A retried call answers again, and must not turn back the state.
        if self.state == State::Unknown {
            self.state = stated_state(event).unwrap_or(State::Provisioning);
        }
    }

    /// Tags that have not changed go on being shared with the versions before.
    fn replace_tags(&mut self, tags: &BTreeMap<String, String>) {
        if !self.tags.iter().eq(tags.iter().map(|(key, value)| (key.as_str(), value.as_str()))) {
            self.tags = tags.iter().collect();
        }
    }

    fn take_details(&mut self, record: &proto::Vm) {
        update(&mut self.own_name, &record.name);
        update(&mut self.instance_type, &record.instance_type);
        update(&mut self.key_name, &record.key_name);
        update(&mut self.image, &record.image);
        update(&mut self.host, &record.host);
        update(&mut self.owner, &record.owner);
        update(&mut self.system_uuid, &record.system_uuid);
        update(&mut self.lifecycle, &record.lifecycle);
        update(&mut self.incarnation, &record.incarnation);
        if !record.addresses.is_empty() && *self.addresses != record.addresses {
            self.addresses = record.addresses.as_slice().into();
        }
        if !record.attachments.is_empty() && *self.attachments != record.attachments {
            // Some sources name only one kind.
            let is_unnamed = |old: &&Attachment| record.attachments.iter().all(|new| new.kind != old.kind);
            self.attachments =
                record.attachments.iter().chain(self.attachments.iter().filter(is_unnamed)).cloned().collect();
        }
    }

    fn has_same_origin_as(&self, other: &Self, classifier: &dyn Classifier) -> bool {
        self.own_name == other.own_name
            && self.lifecycle == other.lifecycle
            && !self.tags.changes_to(&other.tags).any(|(key, _)| classifier.reads_tag(key))
    }

    fn classify(&mut self, classifier: &dyn Classifier, id: &VmId, launcher: Option<&Actor>) {
        let (name, lifecycle) = (self.own_name.as_deref(), self.lifecycle.as_deref());
        let origin = classifier.origin(&Description { id, name, tags: &self.tags, lifecycle, launcher });
        if origin != *self.origin {
            self.origin = origin.into();
        }
    }
}

pub fn untag(tags: &mut Tags, untagged: &Untagged, is_reserved_tag: fn(&str) -> bool) {
    if untagged.all {
        tags.retain(is_reserved_tag);
    }
    for tag in &untagged.tags {
        if tag.value.as_deref().is_none_or(|value| tags.get(&tag.key) == Some(value)) {
            tags.remove(&tag.key);
        }
    }
}

/// What a record leaves empty stays as it was.
fn update(field: &mut Option<Arc<str>>, value: &str) {
    if !value.is_empty() && field.as_deref() != Some(value) {
        *field = Some(value.into());
    }
}

pub fn versions<'a>(
    classifier: &dyn Classifier,
    id: &VmId,
    launcher: Option<&Actor>,
    born: Time,
    statements: impl Iterator<Item = &'a Statement>,
) -> Timeline<VmVersion> {
    let is_reserved_tag = classifier.vm_traits(id).is_reserved_tag;
    let mut current = VmVersion::default();
    let mut steps: Vec<(Time, VmVersion)> = Vec::new();
    for Statement { at, event } in statements.filter(|statement| !event::is_taint(&statement.event)) {
        let was_idle = current.is_idle();
        current.apply(event, is_reserved_tag);
        if steps.last().is_none_or(|(_, before)| !current.has_same_origin_as(before, classifier)) {
            current.classify(classifier, id, launcher);
        }

        let started_at = event::vm_record(event).and_then(|record| record.started_at).map(Time::from);
        let recorded_restart = started_at.filter(|&started_at| started_at > born + SAME_MOMENT);
        let observed_restart = (was_idle && !current.is_idle()).then_some(*at);
        current.restarted_at = current.restarted_at.max(recorded_restart.or(observed_restart));
        steps.push((*at, current.clone()));
    }
    Timeline::from_steps(steps).unwrap_or_else(|| Timeline::new(Time::MAX, current))
}
