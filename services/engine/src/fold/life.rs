//! One life of a VM, by its provider's word alone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use model::classify::{Group, IdReuse, Launcher, Origin, Owner, VmTraits};
use model::{At, Evidence, Fact, Observation, Place, Scope, Span, State, Time, Timeline, VmId, VmSummary, event};
use proto::{Actor, Event};

use super::end::End;
use super::listings::Listings;
use super::presence::{Presence, Statement};
use super::vm_event::{is_soft_deletion, shows_alive, shows_ended, shows_running, shows_terminating};
use super::vm_version::{SAME_MOMENT, VmVersion};

/// How long a person may take to fetch both a provider's listing and a cluster's, for the first time.
pub const MANUAL_FETCH: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Life {
    pub id: VmId,
    pub traits: VmTraits,
    /// Counts from 0, among the lives of its id.
    pub number: usize,
    /// When this is the current life of its id.
    pub window: Span,
    /// Its launch, else the first that was heard of it. [`Time::MAX`] if no provider has shown it.
    pub born: Time,
    pub launched_at: Option<Time>,
    pub launch: Option<Arc<Event>>,
    pub launcher: Option<Launcher>,
    pub place: Place,
    /// The scope whose listings would show it.
    pub scope: Option<Scope>,
    pub statements: Vec<Statement>,
    pub versions: Timeline<VmVersion>,
    pub end: Option<End>,
    pub revival: Option<Revival>,
    /// The tags that name who holds it were there before this life began.
    pub has_inherited_tags: bool,
    /// An event that could be of this life names no time zone.
    pub has_unknown_zone: bool,
    /// The complete listings that would end it by lacking it: those of [`Self::scopes`].
    pub listings: Vec<Listings>,
    pub(super) presence: Presence,
    /// What first showed the next life of its id.
    pub(super) successor: Option<Observation>,
    pub(super) first_with_cluster: Option<Arc<Origin>>,
    pub(super) first_with_group: Option<Arc<Origin>>,
}

/// The provider's word that the VM is alive, which has withdrawn the ends that were stated before it.
#[derive(Clone)]
pub struct Revival {
    pub(super) last_end: Time,
    pub evidence: Observation,
}

impl Life {
    pub fn is_shown(&self) -> bool {
        self.born < Time::MAX
    }

    /// A machine that was free when it was first seen has not had a life yet.
    pub fn was_held(&self) -> bool {
        self.versions.first().state != State::Free
    }

    pub fn alive(&self) -> Span {
        Span::new(self.born, self.end.as_ref().map_or(Time::MAX, |end| end.at))
    }

    pub fn at(&self, at: impl At) -> &VmVersion {
        self.versions.at(at)
    }

    pub fn last_alive_version(&self) -> &VmVersion {
        self.at(self.alive().until.previous())
    }

    pub fn state_at(&self, at: impl At) -> State {
        match self.at(at).state {
            state if state.is_alive() && at.has_reached(self.end.as_ref().map(|end| end.at)) => State::Terminated,
            state if !state.is_alive() && at.is_within(self.alive()) => State::Unknown,
            state => state,
        }
    }

    pub fn summary(&self, at: impl At) -> VmSummary {
        VmSummary { id: self.id.clone(), name: self.at(at).name().map(String::from) }
    }

    /// Its own scope, and any other whose listings have shown it.
    pub fn scopes(&self) -> BTreeSet<&Scope> {
        self.presence.scopes.iter().chain(&self.scope).collect()
    }

    /// Every name and address that it ever had.
    pub fn aliases(&self) -> BTreeSet<&str> {
        self.versions.values().flat_map(VmVersion::aliases).collect()
    }

    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.versions.values().map(|version| &*version.origin)
    }

    /// What its tags first said of its cluster.
    pub fn tagged_origin(&self) -> Option<&Origin> {
        self.first_with_cluster.as_deref()
    }

    /// The first group that its tags named.
    pub fn tagged_group(&self) -> Option<&Group> {
        self.first_with_group.as_ref()?.group.as_ref()
    }

    /// The managed service whose tags it has had.
    pub fn service(&self) -> Option<&'static str> {
        self.origins().find_map(|origin| origin.service)
    }

    pub fn launch_actor(&self) -> Option<&Actor> {
        self.launch.as_ref()?.actor.as_ref()
    }

    /// Who ended it, where a record says.
    pub fn end_actor(&self) -> Option<&Actor> {
        let by = self.end.as_ref()?.by.as_deref()?;
        let mut endings = self.statements.iter().map(|said| &said.event).filter(|event| shows_ended(event));
        endings.find(|ending| event::principal(ending) == Some(by))?.actor.as_ref()
    }

    pub fn launch_evidence(&self) -> Option<Evidence> {
        self.launch.as_ref().map(|launch| Observation::of_event(launch).shows(Fact::Launched))
    }

    pub fn launched_by(&self) -> Option<&str> {
        self.launch.as_deref().and_then(event::principal).or(self.versions.last().owner.as_deref())
    }

    /// It is the same for two sessions of one role.
    pub fn launcher_name(&self) -> Option<String> {
        match &self.launcher {
            Some(launcher) => launcher.name.clone(),
            None => self.launched_by().map(String::from),
        }
    }

    /// Whether a record of its launch shows that this controller made it.
    pub fn was_launched_by(&self, owner: Owner) -> bool {
        let agents = self.launch_actor().zip(owner.user_agent);
        agents.is_some_and(|(actor, own)| actor.user_agent.to_lowercase().contains(own))
    }

    /// Whether a record of its launch shows that no controller made it.
    pub fn was_launched_by_hand(&self) -> bool {
        self.launcher.as_ref().is_some_and(|launcher| launcher.is_no_controller)
    }

    pub fn was_listed(&self) -> bool {
        self.sightings().next().is_some()
    }

    /// Whether its provider's listings say when it was last started.
    pub fn is_listed_with_its_start(&self) -> bool {
        self.sightings().filter_map(event::vm_record).any(|record| record.started_at.is_some())
    }

    fn sightings(&self) -> impl Iterator<Item = &Event> {
        self.statements.iter().map(|statement| &*statement.event).filter(|event| event::is_shared(event))
    }

    /// The first time within the span that the provider showed it alive.
    pub fn seen_alive(&self, span: Span) -> Option<Observation> {
        self.presence.first_seen(span, shows_alive)
    }

    /// The same, by a record whose time is no guess, and that cannot be of the next VM with its name.
    pub fn dated_alive(&self, span: Span) -> Option<Observation> {
        let may_be_of_the_next =
            |event: &Event| self.traits.id_reuse == IdReuse::Name && event::vm_record(event).is_none();
        self.presence.first_dated(span, |event| shows_alive(event) && !may_be_of_the_next(event))
    }

    /// The last time before `until` that the provider showed it alive.
    pub fn last_seen_alive(&self, until: Time) -> Option<Time> {
        self.presence.last_seen(until, shows_alive)
    }

    /// The first dated listing within the span that says it is alive and not stopped.
    pub fn dated_running(&self, span: Span) -> Option<Time> {
        self.presence.first_dated(span, shows_running).map(|observation| observation.at)
    }

    /// The first time within the span that the provider showed its termination unfinished, or failed.
    pub fn seen_terminating(&self, span: Span) -> Option<Observation> {
        self.presence.first_seen(span, shows_terminating)
    }

    /// The same, by a record whose time is no guess.
    pub fn dated_terminating(&self, span: Span) -> Option<Time> {
        self.presence.first_dated(span, shows_terminating).map(|observation| observation.at)
    }

    /// The first time from then on that the provider showed it ended, or lacked it.
    pub fn seen_ended(&self, from: Time) -> Option<Observation> {
        let stated = self.presence.first_dated(self.since_revival().starting(from), shows_ended);
        stated.or_else(|| Some(self.missed(from, || None)?.evidence))
    }

    /// From when a sighting shows that it was still there at a listing of its cluster. It may have ended after an older
    /// one, and its claims with it.
    pub fn recent_for(&self, listed_at: Time) -> Time {
        let earlier = Span::ALWAYS.before(listed_at - MANUAL_FETCH);
        let own = self.listings.iter().find(|listings| Some(&listings.series().scope) == self.scope.as_ref());
        let is_polled = own.is_some_and(|listings| listings.first_time(earlier).is_some());
        listed_at - if is_polled { SAME_MOMENT } else { MANUAL_FETCH }
    }

    /// The first complete listing that lacks it, although it was there at `born`, and after its last sign.
    pub fn missed(&self, born: Time, other_sign: impl Fn() -> Option<Time>) -> Option<End> {
        let ends = self.listings.iter().filter_map(|listings| self.presence.missed_in(listings, born, &other_sign));
        End::earliest(ends).filter(|end| self.window.contains(end.at))
    }

    /// Its end, once that cannot be undone. A soft-deleted VM has none until it is reclaimed, whether it is listed or not.
    pub fn final_end(&self) -> Option<End> {
        let Some((kept_at, _)) = self.versions.steps().filter(|(_, version)| version.is_soft_deleted).last() else {
            return self.end.clone();
        };
        let is_reclaimed = |event: &Event| shows_ended(event) && !is_soft_deletion(event);
        let evidence = self.presence.first_seen(Span::onward(kept_at), is_reclaimed)?;
        Some(End { at: evidence.at, last_sign: evidence.at, evidence, is_stated: true, by: None })
    }

    /// When a VM that was terminating was gone.
    pub fn gone_at(&self) -> Time {
        let stated = self.versions.steps().find(|(_, version)| version.state.is_gone()).map(|(at, _)| at);
        let missed = self.missed(self.born, || None).map(|end| end.at);
        stated.into_iter().chain(missed).fold(self.window.until, Time::min)
    }

    /// The first complete listing of its provider's VMs from then on, whether that has it or not.
    pub fn next_listing(&self, from: Time) -> Option<Time> {
        self.listings.iter().filter_map(|listings| Some(listings.first_time(Span::onward(from))?.at)).min()
    }

    /// The time in which a stated end still counts.
    pub(super) fn since_revival(&self) -> Span {
        self.revival.as_ref().map_or(Span::ALWAYS, |revival| Span::onward(revival.last_end.next()))
    }
}
