//! The history of an orchestrator's record.

use std::collections::BTreeSet;
use std::time::Duration;

use proto::{Change, Event, Resource, Taint};

use super::cluster::{Cluster, clusters_of_scope, titles_of_scope};
use super::presence::{End, Moment, Presence, Sight};
use super::{Retirement, title};
use crate::spans::Timeline;
use crate::terms::ClaimRef;
use crate::vocabulary::{Owner, Pointer, Reading, Role, Tags, TaintClass, TaintMeaning, Vocabulary};
use crate::{Inquiry, Known, Span, Subject, Time, event};

/// A Node is marked unready within this long of its VM falling silent.
const READINESS_LAG: Duration = Duration::from_mins(1);

pub struct Claim<'w> {
    pub id: Subject,
    /// Its creation, else the first that was heard of it.
    pub born: Time,
    pub history: Timeline<Version<'w>>,
    pub end: Option<End>,
    /// Its last sign, once it has itself been seen to go. Unlike its end, this rests on nothing that its links show.
    pub last_there: Time,
    pub presence: Presence<'w>,
}

#[derive(Clone)]
pub struct Version<'w> {
    pub record: &'w Resource,
    pub reading: Reading,
    pub taints: Vec<Stain<'w>>,
    /// When its deletion was asked for, else first seen to have been.
    pub dying_since: Option<Time>,
}

/// A taint on a Node, with its age.
#[derive(Clone, Copy, PartialEq)]
pub struct Stain<'w> {
    pub taint: &'w Taint,
    pub meaning: TaintMeaning,
    pub since: Time,
}

impl<'w> Claim<'w> {
    /// `None` if no event has described the record.
    pub fn load(inquiry: &Inquiry<'w>, id: &Subject) -> Known<Option<Self>> {
        let presence = Presence::new(inquiry.dossier(id)?);
        let moments = presence.moments(inquiry)?;
        let Some(history) = history(inquiry.vocabulary, &moments) else { return Ok(None) };
        let created = history.first().record.created_at.or(history.first().record.status_at).map(Time::from);
        let born = history.changes().take(1).chain(created).min().unwrap_or(Time::DAWN);

        let mut claim = Self { id: id.clone(), born, history, end: None, last_there: Time::NEVER, presence };
        let missed = claim.presence.missed(inquiry, &claim.reading().listed_as, None, born, || Ok(None))?;
        let removal = claim.removal(inquiry)?;
        claim.last_there = removal.iter().chain(&missed).map(|end| end.last_sign).fold(Time::NEVER, Time::min);
        claim.end = [removal, missed, claim.retirement(inquiry)?, claim.unlisting(inquiry)?]
            .into_iter()
            .flatten()
            .min_by_key(|end| end.at);
        Ok(Some(claim))
    }

    /// Loads those of `ids` that are described.
    pub fn load_all<'a>(inquiry: &Inquiry<'w>, ids: impl IntoIterator<Item = &'a Subject>) -> Known<Vec<Self>> {
        ids.into_iter().filter_map(|id| Self::load(inquiry, id).transpose()).collect()
    }

    /// A read that still shows the record puts off its stated removal: that read must not seem to lack it.
    fn removal(&self, inquiry: &Inquiry) -> Known<Option<End>> {
        let removal = self.presence.events.iter().rfind(|event| matches!(event.change, Some(Change::Released(_))));
        let Some(mut end) = removal.map(|event| End::stated(event)) else { return Ok(None) };
        if self.seen(inquiry, Span::onward(end.at.next()))?.is_some() {
            end.at = self.last_seen(inquiry, Time::NEVER)?.map_or(end.at, Time::next);
        }
        Ok(Some(end))
    }

    fn retirement(&self, inquiry: &Inquiry<'w>) -> Known<Option<End>> {
        let mut retirements = Vec::new();
        for cluster in self.clusters(inquiry)? {
            retirements.extend(cluster.ends_of(self.scopes()));
        }
        for scope in self.scopes() {
            for event in inquiry.dossier(&Subject::scope(scope))?.events() {
                let retirement = Retirement::new(inquiry, event);
                retirements.extend(retirement.put_off(retirement.outlived_by(inquiry, self)?));
            }
        }
        retirements.retain(|retirement| self.predates(retirement.stated_at()));
        Ok(retirements.iter().map(Retirement::end).min_by_key(|end| end.at))
    }

    /// A record with no id of its own comes back under its old key when its cluster is made again.
    pub fn predates(&self, time: Time) -> bool {
        self.born < time && self.record().status_at.is_none_or(|written| Time::from(written) < time)
    }

    /// It ends when its cluster's controller no longer lists that, since nobody can read it again.
    fn unlisting(&self, inquiry: &Inquiry<'w>) -> Known<Option<End>> {
        if !self.is_owner() || self.reading().cluster_name.is_none() {
            return Ok(None);
        }
        let last_seen = || self.last_seen(inquiry, Time::NEVER);
        let clusters = self.clusters(inquiry)?;
        let mut ends =
            Vec::from_iter(End::last_of(clusters.iter().map(|it| it.dropped(inquiry, self.born, last_seen)))?);
        // Of several clusters that have had one name, it was of the one that it did not outlast.
        for cluster in clusters.iter().filter(|_| clusters.len() > 1) {
            if let Some(end) = cluster.dropped(inquiry, Time::DAWN, || Ok(None))?.filter(|end| self.predates(end.at))
                && self.seen(inquiry, Span::onward(end.at))?.is_none()
            {
                ends.push(end);
            }
        }
        Ok(ends.into_iter().min_by_key(|end| end.at))
    }

    /// The cluster that it names, under each name that tags have for it; else those that its scopes have turned out to be.
    pub fn clusters(&self, inquiry: &Inquiry<'w>) -> Known<Vec<Cluster<'w>>> {
        let mut names = BTreeSet::new();
        if let Some(name) = self.reading().cluster.as_deref() {
            names.insert(name);
            names.extend(Cluster::load(inquiry, name)?.tagged_as(&self.scopes()));
        } else {
            for scope in self.scopes() {
                names.extend(clusters_of_scope(inquiry, scope)?);
            }
        }
        names.into_iter().map(|name| Cluster::load(inquiry, name)).collect()
    }

    /// The name to show for its cluster when its VM gives none.
    pub fn cluster_name(&self, inquiry: &Inquiry<'w>) -> Known<Option<String>> {
        let Reading { cluster, cluster_name, .. } = self.reading();
        if let Some(cluster) = cluster {
            return title(inquiry, cluster, cluster_name.as_deref()).map(Some);
        }
        let mut titles = BTreeSet::new();
        for scope in self.scopes().into_iter().filter(|_| cluster_name.is_none()) {
            titles.extend(titles_of_scope(inquiry, scope)?);
        }
        Ok(if titles.len() == 1 { titles.pop_first() } else { self.label_of_cluster() })
    }

    /// What the record calls its cluster, else what the user does.
    pub fn label_of_cluster(&self) -> Option<String> {
        let of_user = || self.scopes().first().map(|&scope| Subject::from(scope).local().to_owned());
        self.reading().cluster_name.clone().or_else(of_user)
    }

    /// What a VM's tags call it.
    pub fn tagged_name(&self) -> &str {
        self.reading().tagged_as.as_deref().unwrap_or(&self.record().name)
    }

    /// When the VM that it points at must have existed. A Node is made by its VM, but an owner can be far older.
    pub fn held_since(&self, time: Time) -> Time {
        let version = self.at(time);
        let pointing = self.history.steps().find(|(_, it)| it.reading.vm == version.reading.vm).map(|(at, _)| at);
        match version.record.status_at {
            _ if self.is_node() => self.born,
            Some(written) => written.into(),
            // No VM is launched for a record that is being deleted.
            None => pointing.unwrap_or(time).min(version.dying_since.unwrap_or(Time::NEVER)),
        }
    }

    /// The last part of the id that it gives its VM, however the rest is spelled.
    pub fn bare_id(&self) -> Option<&'w str> {
        let Resource { provider_id, instance_id, .. } = self.record();
        [provider_id, instance_id].into_iter().find_map(|id| id.rsplit(['/', ':']).find(|part| !part.is_empty()))
    }

    pub fn scopes(&self) -> BTreeSet<&str> {
        self.presence.scopes().collect()
    }

    pub fn span(&self) -> Span {
        Span::new(self.born, self.end.as_ref().map_or(Time::NEVER, |end| end.at))
    }

    pub fn at(&self, time: Time) -> &Version<'w> {
        self.history.at(time)
    }

    pub fn record(&self) -> &'w Resource {
        self.history.last().record
    }

    pub fn reading(&self) -> &Reading {
        &self.history.last().reading
    }

    pub fn is_node(&self) -> bool {
        self.reading().role == Role::Node
    }

    pub fn is_owner(&self) -> bool {
        self.owner().is_some()
    }

    /// The controller whose owner claim it is.
    pub fn owner(&self) -> Option<Owner> {
        if let Role::Owner(owner) = self.reading().role { Some(owner) } else { None }
    }

    /// Whether it can hold a VM, unlike a group or a workload.
    pub fn is_holder(&self) -> bool {
        matches!(self.reading().role, Role::Owner(_) | Role::Layer | Role::Node)
    }

    pub fn labels(&self) -> Tags<'w> {
        self.record().labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
    }

    /// The first time within the span that it was read.
    pub fn seen(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_seen(inquiry, span, describes)
    }

    /// The first time within the span that it was read, by a read whose time is no guess. Else [`Time::NEVER`].
    pub fn dated(&self, inquiry: &Inquiry, span: Span) -> Known<Time> {
        Ok(self.presence.first_dated(inquiry, span, describes)?.map_or(Time::NEVER, |sight| sight.at))
    }

    pub fn last_seen(&self, inquiry: &Inquiry, until: Time) -> Known<Option<Time>> {
        self.presence.last_seen(inquiry, until, describes)
    }

    /// The last time that a Node's readiness showed its VM to be alive.
    pub fn last_heartbeat(&self, inquiry: &Inquiry) -> Known<Option<Time>> {
        let is_timely =
            |event: &Event| event::resource(event).is_some_and(|it| it.ready && it.overdue_heartbeat_at.is_none());
        let timely = self.presence.last_seen(inquiry, Time::NEVER, is_timely)?.map(|at| at - READINESS_LAG);
        let overdue = self.history.steps().filter_map(|(_, version)| version.record.overdue_heartbeat_at);
        let stains = self.history.steps().flat_map(|(_, version)| &version.taints);
        let silences = stains.filter(|it| it.meaning.class == TaintClass::Silent).filter_map(|it| it.taint.added_at);
        Ok(overdue.map(Time::from).chain(silences.map(|at| Time::from(at) - READINESS_LAG)).chain(timely).max())
    }

    /// Its kind and name, for a sentence.
    pub fn label(&self) -> String {
        format!("{} {}", self.record().kind, self.record().name)
    }

    pub fn reference(&self) -> ClaimRef {
        ClaimRef { id: self.id.to_string(), kind: self.record().kind.clone(), name: self.record().name.clone() }
    }
}

fn describes(event: &Event) -> bool {
    event::resource(event).is_some()
}

fn history<'w>(vocabulary: &Vocabulary, moments: &[Moment<'w>]) -> Option<Timeline<Version<'w>>> {
    let mut steps: Vec<(Time, Version)> = Vec::new();
    for &(at, event) in moments {
        let before = steps.last().map(|(_, version)| version);
        let stain = |taint: &'w Taint, created: Option<Time>| {
            let meaning = (vocabulary.taint)(taint);
            let kept = before.into_iter().flat_map(|it| &it.taints).find(|it| same_taint(it.taint, taint));
            let from_birth = created.filter(|_| before.is_none() && meaning.class == TaintClass::Birth);
            let since = taint.added_at.map(Time::from).or(meaning.since).or(kept.map(|it| it.since)).or(from_birth);
            Stain { taint, meaning, since: since.unwrap_or(at).min(at) }
        };

        let version = match (event::resource(event), &event.change, before) {
            (Some(record), ..) => {
                let mut reading = (vocabulary.reading)(record);
                if let Some(before) = before.filter(|before| keeps_its_vm(before.record, record, &reading.vm)) {
                    reading.vm = before.reading.vm.clone();
                }
                let first_seen_dying = record.dying.then(|| before.and_then(|it| it.dying_since).unwrap_or(at));
                let dying_since = record.deletion_requested_at.map(Time::from).or(first_seen_dying);
                let taints = record.taints.iter().map(|taint| stain(taint, record.created_at.map(Time::from)));
                Version { record, reading, taints: taints.collect(), dying_since }
            }
            (_, Some(change @ (Change::Tainted(taint) | Change::Untainted(taint))), Some(before)) => {
                let mut version = before.clone();
                version.taints.retain(|it| !same_taint(it.taint, taint));
                version.taints.extend(matches!(change, Change::Tainted(_)).then(|| stain(taint, None)));
                version
            }
            _ => continue,
        };
        steps.push((at, version));
    }
    Timeline::from_steps(steps)
}

/// A record never loses its VM's id, so one without it is trimmed or stale, unless it is a new one under the old key.
fn keeps_its_vm(before: &Resource, record: &Resource, pointer: &Pointer) -> bool {
    match pointer {
        Pointer::Withheld => true,
        Pointer::Unset => (before.created_at, before.status_at) == (record.created_at, record.status_at),
        Pointer::Vm(_) | Pointer::Named(_) | Pointer::NamedInCluster(_) | Pointer::Foreign => false,
    }
}

fn same_taint(known: &Taint, named: &Taint) -> bool {
    known.key == named.key && (named.effect.is_empty() || known.effect == named.effect)
}
