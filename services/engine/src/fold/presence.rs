//! When a subject was seen, and when it was first missed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use model::listing::Series;
use model::{EventSet, Intervals, Observation, Scope, Span, Time, event, known};
use proto::Event;

use super::end::End;
use super::listings::Listings;

/// How long a listing may lack what has just been made: providers are eventually consistent, and clocks differ.
const SETTLING: Duration = Duration::from_mins(5);

/// An event or a sighting, and when it was said.
#[derive(Clone)]
pub struct Statement {
    pub at: Time,
    pub event: Arc<Event>,
}

#[derive(Clone)]
pub struct Presence {
    /// The subject's own events, in order.
    pub events: Vec<Arc<Event>>,
    /// Those whose listings have shown it, and those that its events name.
    pub scopes: BTreeSet<Scope>,
    runs: Vec<SightingRun>,
}

/// Every listing of the series within the span shows the subject like this.
#[derive(Clone)]
struct SightingRun {
    listings: Listings,
    span: Span,
    sighting: Arc<Event>,
}

impl Presence {
    /// `listings` has each series that has shown the subject.
    pub fn new(set: &EventSet, listings: &BTreeMap<Series, Listings>) -> Self {
        let mut runs = Vec::new();
        for (index, delta) in set.deltas().iter().enumerate() {
            if let Some((sighting, listings)) = delta.sighting.as_ref().zip(listings.get(&*delta.series)) {
                let next = set.deltas().get(index + 1).filter(|next| next.series == delta.series);
                let span = Span::new(delta.at, next.map_or(Time::MAX, |next| next.at));
                runs.push(SightingRun { listings: listings.clone(), span, sighting: sighting.clone() });
            }
        }
        Self::of(set.events(), runs)
    }

    fn of(events: Vec<Arc<Event>>, runs: Vec<SightingRun>) -> Self {
        let listed = runs.iter().map(|run| &*run.listings.series().scope);
        let names: BTreeSet<&str> = events.iter().filter_map(|event| known(&event.scope)).chain(listed).collect();
        Self { scopes: names.into_iter().map(Scope::new).collect(), events, runs }
    }

    /// The part of it that is one life.
    pub(super) fn of_life(&self, statements: &[Statement], window: Span) -> Self {
        let events = statements.iter().map(|statement| statement.event.clone());
        let runs = self.runs.iter().filter(|run| run.span.overlaps(window));
        Self::of(
            events.filter(|event| !event::is_shared(event)).collect(),
            runs.map(|run| SightingRun { span: run.span.intersect(window), ..run.clone() }).collect(),
        )
    }

    /// When, within a span, the listings of a series lacked it.
    pub fn absences(&self, listings: &Listings, within: Span) -> Intervals {
        let listed: Intervals = self.runs_in(listings).map(|run| run.span).collect();
        let gaps = listed.gaps_in(within).into_iter();
        gaps.filter_map(|gap| Some(gap.starting(listings.first_time(gap)?.at))).collect()
    }

    /// The last sighting that differed from the one before it, and the scope that it was in.
    pub fn last_sighting(&self) -> Option<(&Event, &Scope)> {
        let run = self.runs.iter().max_by_key(|run| run.span.from)?;
        Some((&run.sighting, &run.listings.series().scope))
    }

    /// The events and the sightings, in order of time.
    ///
    /// An unchanged sighting is stored once, yet each listing says it anew. So it comes again at the first listing after
    /// anything else was said.
    pub(super) fn statements(&self) -> Vec<Statement> {
        let stated = self.events.iter().map(|event| Statement { at: event::time(event), event: event.clone() });
        let sighted = self.runs.iter().map(|run| Statement { at: run.span.from, event: run.sighting.clone() });
        let mut statements: Vec<Statement> = stated.chain(sighted).collect();
        let changes: BTreeSet<Time> = statements.iter().map(|statement| statement.at).collect();

        for run in &self.runs {
            let mut said_at = run.span.from;
            for &change in changes.range(run.span.from..run.span.until) {
                if change > said_at {
                    let Some(listing) = run.listings.first_time(run.span.starting(change)) else { break };
                    statements.push(Statement { at: listing.at, event: run.sighting.clone() });
                    said_at = listing.at;
                }
            }
        }
        statements.sort_by(|one, other| one.order().cmp(&other.order()));
        statements
    }

    /// The first event or listing within the span that shows the subject, and whose event or sighting `fits`.
    pub fn first_seen(&self, span: Span, fits: impl Fn(&Event) -> bool) -> Option<Observation> {
        self.first_of(self.runs.iter(), span, fits)
    }

    /// The same, of the evidence whose time is no guess. Only that can confirm a finding.
    pub fn first_dated(&self, span: Span, fits: impl Fn(&Event) -> bool) -> Option<Observation> {
        self.first_of(self.runs.iter().filter(|run| !run.listings.series().is_undated), span, fits)
    }

    fn first_of<'a>(
        &self,
        runs: impl Iterator<Item = &'a SightingRun>,
        span: Span,
        fits: impl Fn(&Event) -> bool,
    ) -> Option<Observation> {
        let stated = self.events.iter().find(|event| span.contains(event::time(event)) && fits(event));
        let mut first = stated.map(|event| Observation::of_event(event));
        for run in runs.filter(|run| fits(&run.sighting)) {
            let earlier = first.as_ref().map_or(span, |first| span.before(first.at));
            first = run.listings.first(run.span.intersect(earlier)).or(first);
        }
        first
    }

    /// The time of the last event or listing before `until` that shows the subject, and whose event or sighting `fits`.
    pub fn last_seen(&self, until: Time, fits: impl Fn(&Event) -> bool) -> Option<Time> {
        let stated = self.events.iter().rfind(|event| event::time(event) < until && fits(event));
        let mut last = stated.map(|event| event::time(event));
        for run in self.runs.iter().rev().filter(|run| fits(&run.sighting)) {
            let later = Span::new(last.unwrap_or(Time::MIN), until);
            last = last.max(run.listings.last_time(run.span.intersect(later)));
        }
        last
    }

    /// The first listing of the series that lacks the subject, and that no later sign of life contradicts.
    ///
    /// `other_sign` gives the last time that anything else showed it to be there.
    pub fn missed_in(&self, listings: &Listings, born: Time, other_sign: impl Fn() -> Option<Time>) -> Option<End> {
        let is_sign = |event: &Event| !event::is_taint(event);
        let last_event = self.events.iter().filter(|event| is_sign(event)).map(|event| event::time(event));
        let last_stated = last_event.fold(born, Time::max);
        let last_change = self.runs.iter().map(|run| run.span.from).fold(last_stated, Time::max);
        let dropped_at = self.runs_in(listings).last().map(|run| run.span.until);
        let earliest = dropped_at.unwrap_or(last_stated + SETTLING);

        // Most subjects stop here, without asking for their last sighting, which each poll would change.
        listings.first_time(Span::onward(earliest.max(last_change.next())))?;
        let may_be_elsewhere = listings.discontinuities().iter().any(|&at| dropped_at.is_none_or(|own| own == at));
        if may_be_elsewhere {
            return None;
        }
        let last_sign = self.last_seen(Time::MAX, is_sign).into_iter().chain(other_sign()).fold(born, Time::max);
        let listing = listings.first(Span::onward(earliest.max(last_sign.next())))?;
        Some(End::inferred(listing, last_sign))
    }

    fn runs_in(&self, listings: &Listings) -> impl Iterator<Item = &SightingRun> {
        self.runs.iter().filter(|run| run.listings.series() == listings.series())
    }
}

impl Statement {
    /// At one time, events keep their order and go before sightings.
    fn order(&self) -> (Time, Option<&str>) {
        (self.at, event::is_shared(&self.event).then_some(&self.event.id))
    }
}
