//! How each event and sighting changes what is known of an orchestrator's record.

use std::sync::Arc;

use model::classify::{ClaimMeaning, Classifier, Reclaim, Role, TaintClass, VmPointer};
use model::{Time, Timeline, event, known};
use proto::{Change, Resource, Taint};

use super::presence::Statement;

/// The record at one time.
#[derive(Clone)]
pub struct ClaimVersion {
    pub record: Arc<Resource>,
    pub meaning: Arc<ClaimMeaning>,
    pub taints: Vec<ActiveTaint>,
    /// When its deletion was asked for, else first seen to have been.
    pub deleting_since: Option<Time>,
}

/// A taint on a Node, with its age.
#[derive(Clone, Debug, PartialEq)]
pub struct ActiveTaint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    pub class: TaintClass,
    /// The time that the record gives, if it has one.
    pub added_at: Option<Time>,
    pub since: Time,
}

impl ClaimVersion {
    pub fn phase(&self) -> Option<&str> {
        known(&self.record.phase)
    }

    pub fn node_name(&self) -> Option<&str> {
        known(&self.record.node_name)
    }

    /// Its creation, else when its status was written.
    pub fn created_at(&self) -> Option<Time> {
        self.record.created_at.or(self.record.status_at).map(Time::from)
    }

    /// When its deletion was asked for, or it got a taint that says that it is to go.
    pub fn leaving_since(&self) -> Option<Time> {
        let leaving = self.taints.iter().filter(|taint| taint.class == TaintClass::Leaving);
        leaving.map(|taint| taint.since).chain(self.deleting_since).min()
    }

    /// All that it knows its resources by, and that they may know it by.
    pub fn resource_handles(&self) -> impl Iterator<Item = &str> {
        let lists = if let Role::ResourceHolder { handles, awaits, .. } = &self.meaning.role {
            Some([handles, awaits])
        } else {
            None
        };
        lists.into_iter().flatten().flatten().map(String::as_str)
    }

    pub fn reclaim(&self) -> Option<Reclaim> {
        if let Role::ResourceHolder { reclaim, .. } = self.meaning.role { reclaim } else { None }
    }

    pub fn taint(&self, key: &str, effect: &str) -> Option<&ActiveTaint> {
        self.taints.iter().find(|taint| taint.key == key && taint.effect == effect)
    }

    fn of_record(classifier: &dyn Classifier, record: &Resource, at: Time, before: Option<&Self>) -> Self {
        let mut meaning = classifier.claim(record);
        if let Some(before) = before
            && keeps_its_vm(&before.record, record, &meaning.vm)
        {
            meaning.vm = before.meaning.vm.clone();
        }
        let first_seen_dying = record.dying.then(|| before.and_then(|before| before.deleting_since).unwrap_or(at));
        let created_at = record.created_at.map(Time::from).filter(|_| before.is_none());
        let active = |taint| ActiveTaint::new(classifier, taint, at, before, created_at);
        Self {
            record: record.clone().into(),
            meaning: meaning.into(),
            taints: record.taints.iter().map(active).collect(),
            deleting_since: record.deletion_requested_at.map(Time::from).or(first_seen_dying),
        }
    }

    fn without(&self, taint: &Taint) -> Self {
        let mut version = self.clone();
        version.taints.retain(|active| !active.is(taint));
        version
    }
}

impl ActiveTaint {
    /// `created_at` is given for a Node's first version, whose birth taints have been there since then.
    fn new(
        classifier: &dyn Classifier,
        taint: &Taint,
        at: Time,
        before: Option<&ClaimVersion>,
        created_at: Option<Time>,
    ) -> Self {
        let meaning = classifier.taint(taint);
        let added_at = taint.added_at.map(Time::from);
        let kept = before.and_then(|before| before.taints.iter().find(|active| active.is(taint)));
        let from_birth = if meaning.class == TaintClass::Birth { created_at } else { None };
        let since = added_at.or(meaning.since).or(kept.map(|kept| kept.since)).or(from_birth);
        Self {
            key: taint.key.clone(),
            value: known(&taint.value).map(String::from),
            effect: taint.effect.clone(),
            class: meaning.class,
            added_at,
            since: since.unwrap_or(at).min(at),
        }
    }

    /// An event that names no effect means any.
    fn is(&self, named: &Taint) -> bool {
        self.key == named.key && known(&named.effect).is_none_or(|effect| self.effect == effect)
    }
}

/// `None` if no statement describes the record.
pub fn versions(classifier: &dyn Classifier, statements: &[Statement]) -> Option<Timeline<ClaimVersion>> {
    let mut steps: Vec<(Time, ClaimVersion)> = Vec::new();
    for Statement { at, event } in statements {
        let before = steps.last().map(|(_, version)| version);
        let version = match (event::resource(event), &event.change, before) {
            (Some(record), ..) => ClaimVersion::of_record(classifier, record, *at, before),
            (_, Some(Change::Untainted(taint)), Some(before)) => before.without(taint),
            (_, Some(Change::Tainted(taint)), Some(before)) => {
                let mut version = before.without(taint);
                version.taints.push(ActiveTaint::new(classifier, taint, *at, Some(before), None));
                version
            }
            _ => continue,
        };
        steps.push((*at, version));
    }
    Timeline::from_steps(steps)
}

/// A record never loses its VM's id, so one without it is trimmed or stale, unless it is a new one under the old key.
fn keeps_its_vm(before: &Resource, record: &Resource, pointer: &VmPointer) -> bool {
    match pointer {
        VmPointer::Withheld => true,
        VmPointer::Unset => (before.created_at, before.status_at) == (record.created_at, record.status_at),
        VmPointer::Id(_)
        | VmPointer::FirmwareUuid { .. }
        | VmPointer::Beneath { .. }
        | VmPointer::UniqueName(_)
        | VmPointer::NameInCluster(_)
        | VmPointer::Foreign => false,
    }
}
