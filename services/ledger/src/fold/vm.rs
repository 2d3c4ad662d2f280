//! One life of a VM, by its provider's word alone.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use proto::{Change, Completeness, Event, Place};

use super::life;
use super::presence::{End, Moment, Presence, Sight, is_taint};
use super::snapshot::{SAME_MOMENT, Snapshot, history, is_soft_deletion, shows_alive, shows_ended, stated_state};
use crate::listing::{Series, VMS};
use crate::spans::Timeline;
use crate::terms::State;
use crate::vocabulary::{Group, Origin, Owner, Provider, Reuse};
use crate::{Inquiry, Known, Span, Subject, Time, event};

/// How long a person may take to fetch both sides for the first time.
const ONE_SITTING: Duration = Duration::from_mins(15);

/// How long a provider may go on listing a VM as alive once it has ended.
const LISTING_LAG: Duration = Duration::from_mins(5);

pub struct Vm<'w> {
    pub id: Subject,
    pub provider: Provider,
    /// Counts from 0, among the lives of its id.
    pub life: usize,
    /// When this is the current life of its id.
    pub window: Span,
    /// Its launch, else the first that was heard of it.
    pub born: Time,
    pub launched_at: Option<Time>,
    pub launch: Option<&'w Event>,
    pub place: Place,
    pub moments: Vec<Moment<'w>>,
    pub history: Timeline<Snapshot<'w>>,
    pub end: Option<End>,
    /// The provider's word that it is alive, which has withdrawn the ends that were stated before it.
    pub revival: Option<Revival>,
    /// The tags that name who holds it were there before this life began.
    pub has_inherited_tags: bool,
    presence: Presence<'w>,
    first_with_cluster: Option<Rc<Origin>>,
    first_with_group: Option<Rc<Origin>>,
}

pub struct Revival {
    last_end: Time,
    pub evidence: Sight,
}

impl<'w> Vm<'w> {
    /// There is always one: a VM that no provider has shown has no history, but claims can still point at it.
    ///
    /// `other_sign` gives the last time that anything but the provider showed a life alive.
    pub fn lives(
        inquiry: &Inquiry<'w>,
        id: &Subject,
        other_sign: impl Fn(usize) -> Known<Option<Time>>,
    ) -> Known<Vec<Self>> {
        let whole = Presence::new(inquiry.dossier(id)?);
        let moments = whole.moments(inquiry)?;
        let lease_tags = match (inquiry.vocabulary.provider)(id).reuse {
            Reuse::Never => {
                return Ok(vec![Self::new(inquiry, id, 0, Span::ALWAYS, moments, whole)?.ended(inquiry, &other_sign)?]);
            }
            Reuse::Slot(tags) => tags,
            Reuse::Name => &[],
        };

        let parts = life::split(moments, lease_tags);
        let starts: Vec<Moment> = parts.iter().skip(1).filter_map(|part| part.first().copied()).collect();
        let mut lives: Vec<Self> = Vec::new();
        for (index, moments) in parts.into_iter().enumerate() {
            let next = starts.get(index);
            let from = lives.last().map_or(Time::DAWN, |last| last.window.until);
            let window = Span::new(from, next.map_or(Time::NEVER, |&(at, _)| at));
            let presence = whole.part(&moments, window);
            let mut vm = Self::new(inquiry, id, index, window, moments, presence)?.ended(inquiry, &other_sign)?;
            vm.has_inherited_tags = lives.last().is_some_and(|before| vm.has_tags_of(before, lease_tags));
            if let (None, Some(&(at, event))) = (&vm.end, next) {
                let last_sign = vm.presence.last_seen(inquiry, Time::NEVER, |_| true)?.unwrap_or(vm.born);
                let successor = whole.first_seen(inquiry, Span::instant(at), |it| it.id == event.id)?;
                vm.end = successor.map(|sight| End::inferred(sight, last_sign));
            }
            lives.push(vm);
        }
        Ok(lives)
    }

    /// Its lives by the provider's word alone.
    pub fn stated_lives(inquiry: &Inquiry<'w>, id: &Subject) -> Known<Vec<Self>> {
        Self::lives(inquiry, id, |_| Ok(None))
    }

    fn new(
        inquiry: &Inquiry<'w>,
        id: &Subject,
        life: usize,
        window: Span,
        moments: Vec<Moment<'w>>,
        presence: Presence<'w>,
    ) -> Known<Self> {
        let launches = || moments.iter().filter(|(_, event)| matches!(event.change, Some(Change::Allocated(_))));
        // A service that acts for someone logs the launch too, but says less about who wanted it.
        let launch = launches().map(|&(_, event)| event).min_by_key(|event| match &event.actor {
            Some(actor) => usize::from(!actor.invoked_by.is_empty()),
            None => 2,
        });
        let recorded = moments.iter().filter_map(|(_, event)| event::vm_record(event)?.launched_at).map(Time::from);
        let launched_at = launches().map(|&(at, _)| at).chain(recorded).min();
        let first_heard = moments.iter().find(|(_, event)| !is_taint(event)).map(|&(at, _)| at);
        let born = launched_at.into_iter().chain(first_heard).min().unwrap_or(Time::NEVER).max(window.from);
        let revival = revival(inquiry, &moments, &presence)?;
        let is_withdrawn =
            |&(at, event): &Moment| revival.as_ref().is_some_and(|it| at <= it.last_end) && shows_ended(event);
        let standing: Vec<Moment> = moments.iter().copied().filter(|moment| !is_withdrawn(moment)).collect();
        let history = history(inquiry.vocabulary, id, launch, born, &standing);
        let origins = || history.steps().map(|(_, snapshot)| &snapshot.origin);
        let first_with_cluster = origins().find(|origin| origin.cluster.is_some()).cloned();
        let first_with_group = origins().find(|origin| origin.group.is_some()).cloned();
        Ok(Self {
            id: id.clone(),
            provider: (inquiry.vocabulary.provider)(id),
            life,
            window,
            born,
            launched_at,
            launch,
            place: place(&moments),
            history,
            first_with_cluster,
            first_with_group,
            moments,
            end: None,
            revival,
            has_inherited_tags: false,
            presence,
        })
    }

    fn has_tags_of(&self, before: &Self, keys: &[&str]) -> bool {
        let (old, new) = (&before.history.last().tags, &self.at(self.alive().until.previous()).tags);
        keys.iter().any(|key| old.contains_key(key)) && keys.iter().all(|key| old.get(key) == new.get(key))
    }

    /// The time in which a stated end still counts.
    fn since_revival(&self) -> Span {
        self.revival.as_ref().map_or(Span::ALWAYS, |revival| Span::onward(revival.last_end.next()))
    }

    fn ended(mut self, inquiry: &Inquiry, other_sign: impl Fn(usize) -> Known<Option<Time>>) -> Known<Self> {
        self.end = match self.stated_end(inquiry)? {
            None if self.is_shown() => self.missed(inquiry, self.born, || other_sign(self.life))?,
            stated => stated,
        };
        Ok(self)
    }

    pub fn missed(&self, inquiry: &Inquiry, born: Time, sign: impl Fn() -> Known<Option<Time>>) -> Known<Option<End>> {
        let scope = (inquiry.vocabulary.scope)(&self.id, &self.place);
        let end = self.presence.missed(inquiry, VMS, scope.as_deref(), born, sign)?;
        Ok(end.filter(|end| self.window.contains(end.at)))
    }

    fn stated_end(&self, inquiry: &Inquiry) -> Known<Option<End>> {
        let span = self.since_revival();
        let Some(evidence) = self.presence.first_seen(inquiry, span, shows_ended)? else { return Ok(None) };
        let endings = || self.moments.iter().filter(|&&(at, event)| span.contains(at) && shows_ended(event));
        let recorded = endings().filter_map(|(_, event)| event::vm_record(event)?.ended_at).map(Time::from);
        let at = recorded.filter(|&at| at >= self.born.max(span.from)).fold(evidence.at, Time::min);
        let by = endings().take_while(|(time, _)| *time <= at + SAME_MOMENT).find_map(|(_, it)| event::principal(it));
        Ok(Some(End { at, last_sign: at, evidence, stated: true, by: by.map(String::from) }))
    }

    /// Its end, once that cannot be undone. A soft-deleted VM has none until it is reclaimed, whether it is listed or not.
    pub fn final_end(&self, inquiry: &Inquiry) -> Known<Option<End>> {
        let Some((kept_at, _)) = self.history.steps().filter(|(_, it)| it.is_soft_deleted).last() else {
            return Ok(self.end.clone());
        };
        let is_reclaimed = |event: &Event| shows_ended(event) && !is_soft_deletion(event);
        let evidence = self.presence.first_seen(inquiry, Span::onward(kept_at), is_reclaimed)?;
        Ok(evidence.map(|evidence| End { at: evidence.at, last_sign: evidence.at, evidence, stated: true, by: None }))
    }

    pub fn is_shown(&self) -> bool {
        self.born < Time::NEVER
    }

    /// A machine that was free when it was first seen has not had a life yet.
    pub fn was_held(&self) -> bool {
        self.history.first().state != State::Free
    }

    pub fn alive(&self) -> Span {
        Span::new(self.born, self.end.as_ref().map_or(Time::NEVER, |end| end.at))
    }

    pub fn at(&self, time: Time) -> &Snapshot<'w> {
        self.history.at(time)
    }

    pub fn state_at(&self, time: Time) -> State {
        match (self.at(time).state, &self.end) {
            (state, Some(end)) if end.at <= time && state.is_alive() => State::Terminated,
            (state, _) if self.alive().contains(time) && !state.is_alive() => State::Unknown,
            (state, _) => state,
        }
    }

    pub fn launched_by(&self) -> Option<&'w str> {
        self.launch.and_then(event::principal).or(Some(self.history.last().owner).filter(|owner| !owner.is_empty()))
    }

    /// Whether a record of its launch shows that this controller made it.
    pub fn was_launched_by(&self, owner: Owner) -> bool {
        let actor = self.launch.and_then(|launch| launch.actor.as_ref());
        actor.zip(owner.user_agent).is_some_and(|(actor, own)| actor.user_agent.to_lowercase().contains(own))
    }

    /// Whether a record of its launch shows that no controller made it.
    pub fn was_launched_by_hand(&self, inquiry: &Inquiry) -> bool {
        let actor = self.launch.and_then(|launch| launch.actor.as_ref());
        actor.is_some_and(|actor| (inquiry.vocabulary.launcher)(actor).is_no_controller)
    }

    /// The managed service whose tags it has had.
    pub fn service(&self) -> Option<&'static str> {
        self.history.steps().find_map(|(_, snapshot)| snapshot.origin.service)
    }

    /// The first time within the span that the provider showed it alive.
    pub fn seen_alive(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_seen(inquiry, span, shows_alive)
    }

    /// The same, by a record whose time is no guess.
    pub fn dated_alive(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_dated(inquiry, span, shows_alive)
    }

    /// The last time before `until` that the provider showed it alive.
    pub fn last_seen(&self, inquiry: &Inquiry, until: Time) -> Known<Option<Time>> {
        self.presence.last_seen(inquiry, until, shows_alive)
    }

    /// From when a sighting shows that it was still there at a read of its cluster. It may have ended after an older one,
    /// and its claims with it.
    pub fn recent_for(&self, inquiry: &Inquiry, read_at: Time) -> Known<Time> {
        let scope = (inquiry.vocabulary.scope)(&self.id, &self.place).unwrap_or_default();
        let earlier = Span::new(Time::DAWN, read_at - ONE_SITTING);
        let is_polled = inquiry.first_read(&Series::new(&scope, VMS, Completeness::Complete), earlier)?.is_some();
        Ok(read_at - if is_polled { SAME_MOMENT } else { ONE_SITTING })
    }

    /// The first dated listing within the span that says it is alive and not stopped. An event may be of its start.
    pub fn seen_running(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_dated(inquiry, span, |it| {
            event::is_shared(it) && stated_state(it).is_some_and(|it| it.is_alive() && it != State::Stopped)
        })
    }

    /// Whether its provider's listings say when it was last started.
    pub fn is_listed_with_its_start(&self) -> bool {
        let listed = self.moments.iter().filter(|(_, event)| event::is_shared(event));
        listed.filter_map(|(_, event)| event::vm_record(event)).any(|record| record.started_at.is_some())
    }

    /// The first time from then on that the provider showed it ended, or lacked it.
    pub fn seen_ended(&self, inquiry: &Inquiry, from: Time) -> Known<Option<Sight>> {
        let missed = self.missed(inquiry, from, || Ok(None))?.map(|end| end.evidence);
        Ok(self.presence.first_dated(inquiry, self.since_revival().starting(from), shows_ended)?.or(missed))
    }

    /// The first time within the span that the provider showed its termination unfinished, or failed.
    pub fn seen_terminating(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_seen(inquiry, span, shows_lingering)
    }

    /// The same, by a record whose time is no guess.
    pub fn dated_terminating(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_dated(inquiry, span, shows_lingering)
    }

    /// When a VM that was terminating was gone.
    pub fn gone_at(&self, inquiry: &Inquiry) -> Known<Time> {
        let stated = self.history.steps().find(|(_, snapshot)| snapshot.state.is_gone()).map(|(at, _)| at);
        let missed = self.missed(inquiry, self.born, || Ok(None))?.map(|end| end.at);
        Ok(stated.into_iter().chain(missed).fold(self.window.until, Time::min))
    }

    /// What its tags first said of its cluster.
    pub fn tagged_origin(&self) -> Option<&Origin> {
        self.first_with_cluster.as_deref()
    }

    /// The first group that its tags named.
    pub fn tagged_group(&self) -> Option<&Group> {
        self.first_with_group.as_ref()?.group.as_ref()
    }

    /// Every name and address that it ever had.
    pub fn aliases(&self) -> BTreeSet<&str> {
        self.history.steps().flat_map(|(_, snapshot)| snapshot.aliases()).collect()
    }

    /// Its id and name, for a sentence.
    pub fn label(&self, at: Time) -> String {
        let name = self.at(at).name().filter(|name| !self.id.as_str().ends_with(name));
        name.map_or_else(|| self.id.to_string(), |name| format!("{} ({name})", self.id))
    }
}

fn place(moments: &[Moment]) -> Place {
    let first = |field: fn(&Place) -> &String| {
        let mut values = moments.iter().filter_map(|(_, event)| event.place.as_ref()).map(field);
        values.find(|value| !value.is_empty()).cloned().unwrap_or_default()
    };
    Place { account: first(|it| &it.account), region: first(|it| &it.region), network: first(|it| &it.network) }
}

/// The provider's later word wins: a listing well after an end, or the restoring of a soft-deleted VM.
fn revival(inquiry: &Inquiry, moments: &[Moment], presence: &Presence) -> Known<Option<Revival>> {
    let is_listed_alive = |event: &Event| event::is_shared(event) && shows_alive(event);
    for &(last_end, ending) in moments.iter().rev().filter(|(_, event)| shows_ended(event)) {
        // A listing may lag behind a notification, but not behind an earlier listing.
        let is_restored = |event: &Event| shows_alive(event) && (!event::is_shared(event) || event::is_shared(ending));
        let mut evidence =
            presence.first_dated(inquiry, Span::onward((last_end + LISTING_LAG).next()), is_listed_alive)?;
        if is_soft_deletion(ending) {
            evidence = presence.first_dated(inquiry, Span::onward(last_end.next()), is_restored)?.or(evidence);
        }
        if let Some(evidence) = evidence {
            // Several listings in a row may have shown that end.
            let last_shown = presence.last_seen(inquiry, evidence.at, |event| event.id == ending.id)?;
            return Ok(Some(Revival { last_end: last_shown.map_or(last_end, |at| at.max(last_end)), evidence }));
        }
    }
    Ok(None)
}

/// A provider keeps a soft-deleted VM on purpose.
fn shows_lingering(event: &Event) -> bool {
    let is_read = !matches!(event.change, Some(Change::Terminated(_)));
    is_read && !is_soft_deletion(event) && matches!(stated_state(event), Some(State::Terminating | State::Failed))
}
