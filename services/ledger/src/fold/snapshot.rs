//! How each event and sighting changes what is known of a VM.

use std::rc::Rc;
use std::time::Duration;

use proto::{Change, Event, Untagged};

use super::presence::{Moment, is_taint};
use crate::spans::Timeline;
use crate::terms::State;
use crate::vocabulary::{Description, Origin, Tags, Vocabulary};
use crate::{Subject, Time, event};

/// Sources that tell of one launch or one end disagree on its time by less than this.
pub const SAME_MOMENT: Duration = Duration::from_mins(1);

/// The VM at one time. An empty text is unknown.
#[derive(Clone, Default)]
pub struct Snapshot<'w> {
    pub state: State,
    pub tags: Tags<'w>,
    pub addresses: &'w [String],
    pub instance_type: &'w str,
    pub key_name: &'w str,
    pub host: &'w str,
    pub owner: &'w str,
    pub origin: Rc<Origin>,
    /// When it last came back from being stopped or in reserve.
    pub restarted_at: Option<Time>,
    pub incarnation: &'w str,
    /// Its scaling group's word for it.
    pub lifecycle: &'w str,
    pub is_soft_deleted: bool,
    name: &'w str,
    system_uuid: &'w str,
}

impl<'w> Snapshot<'w> {
    pub fn name(&self) -> Option<&str> {
        Some(self.name).filter(|name| !name.is_empty()).or(self.origin.name.as_deref())
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        let addresses = self.addresses.iter().map(String::as_str);
        addresses.chain(self.name()).chain([self.system_uuid]).filter(|alias| !alias.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.state == State::Stopped || self.origin.in_reserve
    }

    fn apply(&mut self, event: &'w Event, is_reserved: fn(&str) -> bool) {
        let pairs = |tags: &'w std::collections::BTreeMap<String, String>| {
            tags.iter().map(|(key, value)| (key.as_str(), value.as_str()))
        };
        match (&event.change, event::vm_record(event)) {
            (Some(Change::Allocated(_)), Some(record)) => {
                self.take_details(record);
                self.tags.extend(pairs(&record.tags));
                // A retried call answers again, and must not turn back the state.
                if self.state == State::Unknown {
                    self.state = stated_state(event).unwrap_or(State::Provisioning);
                }
                return;
            }
            (_, Some(record)) => {
                self.take_details(record);
                // A provider forgets an ended VM's tags before it forgets the VM.
                let is_forgotten = record.tags.is_empty() && stated_state(event).is_some_and(|state| !state.is_alive());
                if !record.without_tags && !is_forgotten {
                    self.tags = pairs(&record.tags).collect();
                }
            }
            (Some(Change::Tagged(tagged)), _) => {
                if tagged.whole {
                    self.keep_tags(is_reserved);
                }
                self.tags.extend(pairs(&tagged.tags));
            }
            (Some(Change::Untagged(untagged)), _) => self.untag(untagged, is_reserved),
            (Some(Change::StateChanged(change)), _) if !change.lifecycle.is_empty() => {
                self.lifecycle = &change.lifecycle
            }
            _ => {}
        }
        if let Some(state) = stated_state(event) {
            self.is_soft_deleted = is_soft_deletion(event);
            if self.state.is_alive() || state.is_gone() {
                self.state = state;
            }
        }
    }

    fn untag(&mut self, untagged: &Untagged, is_reserved: fn(&str) -> bool) {
        if untagged.all {
            self.keep_tags(is_reserved);
        }
        for tag in &untagged.tags {
            let key = tag.key.as_str();
            if tag.value.as_deref().is_none_or(|value| self.tags.get(key) == Some(&value)) {
                self.tags.remove(key);
            }
        }
    }

    fn keep_tags(&mut self, is_kept: fn(&str) -> bool) {
        for key in self.tags.clone().keys().filter(|key| !is_kept(key)) {
            self.tags.remove(key);
        }
    }

    fn take_details(&mut self, record: &'w proto::Vm) {
        for (field, value) in [
            (&mut self.name, &record.name),
            (&mut self.instance_type, &record.instance_type),
            (&mut self.key_name, &record.key_name),
            (&mut self.host, &record.host),
            (&mut self.owner, &record.owner),
            (&mut self.system_uuid, &record.system_uuid),
            (&mut self.lifecycle, &record.lifecycle),
            (&mut self.incarnation, &record.incarnation),
        ] {
            if !value.is_empty() {
                *field = value;
            }
        }
        if !record.addresses.is_empty() {
            self.addresses = &record.addresses;
        }
    }
}

pub fn history<'w>(
    vocabulary: &Vocabulary,
    vm: &Subject,
    launch: Option<&'w Event>,
    born: Time,
    moments: &[Moment<'w>],
) -> Timeline<Snapshot<'w>> {
    let launcher = launch.and_then(|launch| launch.actor.as_ref());
    let (mut now, is_reserved_tag) = (Snapshot::default(), (vocabulary.provider)(vm).is_reserved_tag);
    let mut steps: Vec<(Time, Snapshot)> = Vec::with_capacity(moments.len());
    for &(at, event) in moments.iter().filter(|(_, event)| !is_taint(event)) {
        let was_idle = now.is_idle();
        now.apply(event, is_reserved_tag);
        let is_news =
            |before: &Snapshot| (before.name, &before.tags, before.lifecycle) != (now.name, &now.tags, now.lifecycle);
        if steps.last().is_none_or(|(_, before)| is_news(before)) {
            let description = Description { vm, name: now.name, tags: &now.tags, lifecycle: now.lifecycle, launcher };
            let origin = (vocabulary.origin)(&description);
            if origin != *now.origin {
                now.origin = Rc::new(origin);
            }
        }

        let recorded = event::vm_record(event).and_then(|record| record.started_at).map(Time::from);
        let observed = (was_idle && !now.is_idle()).then_some(at);
        now.restarted_at = now.restarted_at.max(recorded.filter(|&it| it > born + SAME_MOMENT).or(observed));
        steps.push((at, now.clone()));
    }
    Timeline::from_steps(steps).unwrap_or_else(|| Timeline::new(Time::NEVER, now))
}

pub fn stated_state(event: &Event) -> Option<State> {
    let state = match event.change.as_ref()? {
        Change::Terminated(end) if end.in_progress => State::Terminating,
        Change::Terminated(_) => State::Terminated,
        Change::StateChanged(change) => change.state().into(),
        _ => event::vm_record(event)?.state().into(),
    };
    (state != State::Unknown).then_some(state)
}

pub fn is_soft_deletion(event: &Event) -> bool {
    event::vm_record(event).is_some_and(|record| record.soft_deleted)
}

pub fn shows_ended(event: &Event) -> bool {
    stated_state(event).is_some_and(|state| !state.is_alive())
}

pub fn shows_alive(event: &Event) -> bool {
    match event.change {
        Some(Change::Sighted(_)) => stated_state(event).is_none_or(State::is_alive),
        Some(Change::StateChanged(_)) => stated_state(event).is_some_and(State::is_alive),
        _ => false,
    }
}
