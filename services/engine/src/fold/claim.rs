//! The history of an orchestrator's record, by its own events alone.

use std::collections::BTreeSet;
use std::time::Duration;

use model::classify::{ClaimMeaning, Classifier, Owner, Role, TaintClass};
use model::{At, ClaimId, ClaimSummary, Observation, Scope, Span, Tags, Time, Timeline, event, known};
use proto::{Change, Event, Resource};

use super::claim_version::{ActiveTaint, ClaimVersion, versions};
use super::end::End;
use super::listings::Listings;
use super::presence::{Presence, Statement};

/// A Node is marked unready within this long of its VM falling silent.
const READINESS_LAG: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct ClaimHistory {
    pub id: ClaimId,
    /// Its creation, else the first that was heard of it.
    pub born: Time,
    pub versions: Timeline<ClaimVersion>,
    pub statements: Vec<Statement>,
    pub presence: Presence,
}

/// How a record was itself seen to go. Unlike its cluster's end, this rests on nothing that its links show.
pub struct OwnEnd {
    pub end: Option<End>,
    /// [`Time::MAX`] if it has not gone.
    pub last_sign: Time,
}

impl ClaimHistory {
    /// `None` if no event has described the record.
    pub fn new(classifier: &dyn Classifier, id: &ClaimId, presence: Presence) -> Option<Self> {
        let statements = presence.statements();
        let versions = versions(classifier, &statements)?;
        let born = versions.first().created_at().into_iter().fold(versions.start(), Time::min);
        Some(Self { id: id.clone(), born, versions, statements, presence })
    }

    /// Takes the complete listings of its kind in each of its scopes.
    pub fn own_end(&self, listings: &[Listings]) -> OwnEnd {
        let missed = End::earliest(listings.iter().filter_map(|own| self.presence.missed_in(own, self.born, || None)));
        let ends: Vec<End> = self.removal().into_iter().chain(missed).collect();
        OwnEnd { last_sign: ends.iter().map(|end| end.last_sign).fold(Time::MAX, Time::min), end: End::earliest(ends) }
    }

    /// A listing that still shows the record puts off its stated removal: that listing must not seem to lack it.
    fn removal(&self) -> Option<End> {
        let removal = self.presence.events.iter().rfind(|event| matches!(event.change, Some(Change::Released(_))))?;
        let mut end = End::stated(removal);
        if self.seen(Span::onward(end.at.next())).is_some() {
            end.at = self.last_seen(Time::MAX).map_or(end.at, Time::next);
        }
        Some(end)
    }

    pub fn at(&self, at: impl At) -> &ClaimVersion {
        self.versions.at(at)
    }

    /// As it last was, as is [`Self::meaning`].
    pub fn record(&self) -> &Resource {
        &self.versions.last().record
    }

    pub fn meaning(&self) -> &ClaimMeaning {
        &self.versions.last().meaning
    }

    pub fn scopes(&self) -> &BTreeSet<Scope> {
        &self.presence.scopes
    }

    pub fn labels(&self) -> Tags {
        self.record().labels.iter().collect()
    }

    /// Each version of each taint that it has had.
    pub fn all_taints(&self) -> impl Iterator<Item = &ActiveTaint> {
        self.versions.values().flat_map(|version| &version.taints)
    }

    pub fn is_node(&self) -> bool {
        self.meaning().role == Role::Node
    }

    /// Whether it is a cluster's entry in its controller's list.
    pub fn is_cluster(&self) -> bool {
        matches!(self.meaning().role, Role::Cluster { .. })
    }

    pub fn is_owner(&self) -> bool {
        self.owner().is_some()
    }

    /// The controller whose owner claim it is.
    pub fn owner(&self) -> Option<Owner> {
        if let Role::Owner(owner) = self.meaning().role { Some(owner) } else { None }
    }

    pub fn is_declarative(&self) -> bool {
        self.owner().is_some_and(|owner| owner.is_declarative)
    }

    /// Whether it can hold a VM, unlike a group or a workload.
    pub fn is_holder(&self) -> bool {
        matches!(self.meaning().role, Role::Owner(_) | Role::Layer | Role::Node)
    }

    /// What a VM's tags call it.
    pub fn tagged_name(&self) -> &str {
        self.meaning().tagged_as.as_deref().unwrap_or(&self.record().name)
    }

    /// The last part of the id that it gives its VM, however the rest is spelled.
    pub fn bare_vm_id(&self) -> Option<&str> {
        let Resource { provider_id, instance_id, .. } = self.record();
        [provider_id, instance_id].into_iter().find_map(|id| id.rsplit(['/', ':']).find_map(known))
    }

    /// What the record calls its cluster, else what the user does.
    pub fn cluster_label(&self) -> Option<&str> {
        self.meaning().cluster_name.as_deref().or_else(|| self.scopes().first().map(Scope::label))
    }

    /// A record with no id of its own comes back under its old key when its cluster is made again.
    pub fn predates(&self, time: Time) -> bool {
        self.born < time && self.record().status_at.is_none_or(|written| Time::from(written) < time)
    }

    /// When the VM that it points at must have existed. A Node is made by its VM, but an owner can be far older.
    pub fn held_since(&self, at: impl At) -> Time {
        if self.is_node() {
            return self.born;
        }
        let version = self.at(at);
        if let Some(written) = version.record.status_at {
            return written.into();
        }
        let first_pointing = self.versions.steps().find(|(_, other)| other.meaning.vm == version.meaning.vm);
        // No VM is launched for a record that is being deleted.
        first_pointing.map(|(at, _)| at).into_iter().chain(version.deleting_since).fold(Time::MAX, Time::min)
    }

    /// The most VMs that a group wanted within the span.
    pub fn most_wanted(&self, span: Span) -> Option<usize> {
        let times = self.versions.times().filter(|&at| span.contains(at)).chain([span.from]);
        times.filter_map(|at| self.at(at).record.replicas).max().map(|wanted| wanted as usize)
    }

    /// The first time within the span that it was read.
    pub fn seen(&self, span: Span) -> Option<Observation> {
        self.presence.first_seen(span, describes)
    }

    /// The same, by a record whose time is no guess.
    pub fn dated(&self, span: Span) -> Option<Time> {
        self.presence.first_dated(span, describes).map(|observation| observation.at)
    }

    pub fn last_seen(&self, until: Time) -> Option<Time> {
        self.presence.last_seen(until, describes)
    }

    /// The last time that a Node's readiness showed its VM to be alive.
    pub fn last_heartbeat(&self) -> Option<Time> {
        let is_timely = |event: &Event| {
            event::resource(event).is_some_and(|record| record.ready && record.overdue_heartbeat_at.is_none())
        };
        let last_timely = self.presence.last_seen(Time::MAX, is_timely);
        let silent_taints = self.all_taints().filter(|taint| taint.class == TaintClass::Silent);
        let lagging = silent_taints.filter_map(|taint| taint.added_at).chain(last_timely).map(|at| at - READINESS_LAG);
        let overdue = self.versions.values().filter_map(|version| version.record.overdue_heartbeat_at);
        overdue.map(Time::from).chain(lagging).max()
    }

    pub fn summary(&self) -> ClaimSummary {
        let record = self.record();
        ClaimSummary {
            id: self.id.clone(),
            api_group: record.api_group.clone(),
            kind: record.kind.clone(),
            namespace: known(&record.namespace).map(String::from),
            name: record.name.clone(),
            parent: record.parent.as_ref().and_then(|parent| known(&parent.name)).map(String::from),
        }
    }
}

fn describes(event: &Event) -> bool {
    event::resource(event).is_some()
}
