//! When a subject was seen, and when it was first missed.

use std::collections::BTreeSet;
use std::time::Duration;

use proto::{Change, Completeness, Event};

use crate::listing::{Read, Series};
use crate::spans::{bounds, covers, spans_where};
use crate::terms::Ground;
use crate::{Dossier, Inquiry, Known, Span, Subject, Time, event};

/// How long a listing may lack what has just been made: providers are eventually consistent, and clocks differ.
const SETTLING: Duration = Duration::from_mins(5);

/// An event or a sighting, and when it was said.
pub type Moment<'w> = (Time, &'w Event);

pub struct Presence<'w> {
    /// The subject's own events, in order.
    pub events: Vec<&'w Event>,
    stays: Vec<Stay<'w>>,
}

/// Every read of the series within the span shows the subject like this.
struct Stay<'w> {
    series: Series,
    span: Span,
    sighting: &'w Event,
}

/// One piece of evidence: an event, or a read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sight {
    pub at: Time,
    event: String,
    witness: String,
}

impl Sight {
    pub fn of_event(event: &Event) -> Self {
        let witness = match event::principal(event) {
            Some(principal) => format!("{}, by {principal}", event.source),
            None => event.source.clone(),
        };
        Self { at: event::time(event), event: event.id.clone(), witness }
    }

    pub fn of_read(series: &Series, read: &Read) -> Self {
        Self { at: read.at, event: read.event.clone(), witness: series.to_string() }
    }

    pub fn is_event(&self, id: &str) -> bool {
        self.event == id
    }

    /// This, as the evidence for a fact.
    pub fn shows(&self, fact: &str) -> Ground {
        Ground { at: self.at, event: self.event.clone(), text: format!("{fact}: {}", self.witness) }
    }
}

#[derive(Clone, Debug)]
pub struct End {
    pub at: Time,
    /// The last time that the subject is known to have been there. For a stated end, the end itself.
    pub last_sign: Time,
    pub evidence: Sight,
    /// It was stated, and not inferred from absence.
    pub stated: bool,
    pub by: Option<String>,
}

impl End {
    pub fn stated(event: &Event) -> Self {
        let at = event::time(event);
        let by = event::principal(event).map(String::from);
        Self { at, last_sign: at, evidence: Sight::of_event(event), stated: true, by }
    }

    pub fn inferred(evidence: Sight, last_sign: Time) -> Self {
        Self { at: evidence.at, last_sign, evidence, stated: false, by: None }
    }

    /// The last of several, if there is one of each.
    pub fn last_of(ends: impl Iterator<Item = Known<Option<Self>>>) -> Known<Option<Self>> {
        Ok(ends.collect::<Known<Option<Vec<Self>>>>()?.into_iter().flatten().max_by_key(|end| end.at))
    }
}

impl<'w> Presence<'w> {
    pub fn new(dossier: &'w Dossier) -> Self {
        let mut stays = Vec::new();
        let mut marks = dossier.marks().peekable();
        while let Some((series, from, sighting)) = marks.next() {
            let until = marks.peek().filter(|next| next.0 == series).map_or(Time::NEVER, |next| next.1);
            stays.extend(sighting.map(|sighting| Stay { series, span: Span::new(from, until), sighting }));
        }
        Self { events: dossier.events().collect(), stays }
    }

    /// The part of it that is one life.
    pub fn part(&self, moments: &[Moment<'w>], window: Span) -> Self {
        let stays = self.stays.iter().map(|it| Stay { series: it.series.clone(), span: it.span.within(window), ..*it });
        Self {
            events: moments.iter().map(|&(_, event)| event).filter(|event| !event::is_shared(event)).collect(),
            stays: stays.filter(|stay| !stay.span.is_empty()).collect(),
        }
    }

    /// The spans, within one, in which the reads of a series lacked it.
    pub fn absences(&self, inquiry: &Inquiry, series: &Series, within: Span) -> Known<Vec<Span>> {
        let stays: Vec<Span> = self.stays.iter().filter(|stay| stay.series == *series).map(|stay| stay.span).collect();
        let mut absences = Vec::new();
        for gap in spans_where(within, bounds(&stays), |at| !covers(&stays, at)) {
            absences.extend(inquiry.first_read(series, gap)?.map(|read| gap.starting(read.at)));
        }
        Ok(absences)
    }

    pub fn last_sighting(&self) -> Option<&'w Event> {
        self.stays.iter().max_by_key(|stay| stay.span.from).map(|stay| stay.sighting)
    }

    pub fn last_scope(&self) -> Option<&str> {
        self.stays.iter().max_by_key(|stay| stay.span.from).map(|stay| stay.series.scope.as_str())
    }

    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let stated = self.events.iter().map(|event| event.scope.as_str()).filter(|scope| !scope.is_empty());
        self.stays.iter().map(|stay| stay.series.scope.as_str()).chain(stated)
    }

    /// The events and the sightings, in order of time.
    ///
    /// An unchanged sighting is stored once, yet each read says it anew. So it comes again at the first read after
    /// anything else was said.
    pub fn moments(&self, inquiry: &Inquiry<'w>) -> Known<Vec<Moment<'w>>> {
        let stated = self.events.iter().map(|&event| (event::time(event), event));
        let mut moments: Vec<_> = stated.chain(self.stays.iter().map(|stay| (stay.span.from, stay.sighting))).collect();
        let changes: BTreeSet<Time> = moments.iter().map(|&(at, _)| at).collect();

        for stay in &self.stays {
            let mut said_at = stay.span.from;
            for &change in changes.range(stay.span.from..stay.span.until) {
                if change > said_at {
                    let Some(read) = inquiry.first_read(&stay.series, stay.span.starting(change))? else { break };
                    moments.push((read.at, stay.sighting));
                    said_at = read.at;
                }
            }
        }
        moments.sort_by_key(|&(at, event)| (at, event::is_shared(event).then_some(&event.id)));
        Ok(moments)
    }

    /// The first event or read within the span that shows the subject, and whose event or sighting `fits`.
    pub fn first_seen(&self, inquiry: &Inquiry, span: Span, fits: impl Fn(&Event) -> bool) -> Known<Option<Sight>> {
        self.first_in(inquiry, span, fits, |_| true)
    }

    /// The same, of the evidence whose time is no guess. Only that can confirm a finding.
    pub fn first_dated(&self, inquiry: &Inquiry, span: Span, fits: impl Fn(&Event) -> bool) -> Known<Option<Sight>> {
        self.first_in(inquiry, span, fits, |series| series.is_dated)
    }

    fn first_in(
        &self,
        inquiry: &Inquiry,
        span: Span,
        fits: impl Fn(&Event) -> bool,
        counts: fn(&Series) -> bool,
    ) -> Known<Option<Sight>> {
        let stated = self.events.iter().find(|event| span.contains(event::time(event)) && fits(event));
        let mut first = stated.map(|event| Sight::of_event(event));
        for stay in self.stays.iter().filter(|stay| counts(&stay.series) && fits(stay.sighting)) {
            let span = first.as_ref().map_or(span, |first| Span::new(span.from, first.at));
            if let Some(read) = inquiry.first_read(&stay.series, stay.span.within(span))? {
                first = Some(Sight::of_read(&stay.series, read));
            }
        }
        Ok(first)
    }

    /// The time of the last event or read before `until` that shows the subject, and whose event or sighting `fits`.
    pub fn last_seen(&self, inquiry: &Inquiry, until: Time, fits: impl Fn(&Event) -> bool) -> Known<Option<Time>> {
        let stated = self.events.iter().rev().find(|event| event::time(event) < until && fits(event));
        let mut last = stated.map(|event| event::time(event));
        for stay in self.stays.iter().rev().filter(|stay| fits(stay.sighting)) {
            let span = Span::new(last.unwrap_or(Time::DAWN), until);
            last = last.max(inquiry.last_read(&stay.series, stay.span.within(span))?.map(|read| read.at));
        }
        Ok(last)
    }

    /// The first complete listing that lacks the subject, and that no later sign of life contradicts.
    ///
    /// Only the listings of `kind` in the subject's own scopes count: those that have shown it, and `scope`.
    pub fn missed(
        &self,
        inquiry: &Inquiry,
        kind: &str,
        scope: Option<&str>,
        born: Time,
        other_sign: impl Fn() -> Known<Option<Time>>,
    ) -> Known<Option<End>> {
        let mut ends = Vec::new();
        for scope in self.scopes().chain(scope).collect::<BTreeSet<_>>() {
            ends.extend(self.missed_in(
                inquiry,
                &Series::new(scope, kind, Completeness::Complete),
                born,
                &other_sign,
            )?);
        }
        Ok(ends.into_iter().min_by_key(|end| end.at))
    }

    /// The first read of the series that lacks the subject, and that no later sign of life contradicts.
    pub fn missed_in(
        &self,
        inquiry: &Inquiry,
        series: &Series,
        born: Time,
        other_sign: impl Fn() -> Known<Option<Time>>,
    ) -> Known<Option<End>> {
        let is_sign = |event: &Event| !is_taint(event);
        let stated = self.events.iter().filter(|event| is_sign(event)).map(|event| event::time(event)).max();
        let stored_sign = self.stays.iter().map(|stay| stay.span.from).chain(stated).fold(born, Time::max);
        let dropped_at = self.stays.iter().rfind(|stay| stay.series == *series).map(|stay| stay.span.until);
        let earliest = dropped_at.unwrap_or_else(|| stated.unwrap_or(born).max(born) + SETTLING);
        // Most subjects stop here, without asking for their last sighting, which each poll would change.
        if inquiry.first_read(series, Span::onward(earliest.max(stored_sign.next())))?.is_none()
            || may_be_elsewhere(inquiry, series, dropped_at)?
        {
            return Ok(None);
        }
        let last_sign =
            self.last_seen(inquiry, Time::NEVER, is_sign)?.max(other_sign()?).map_or(born, |it| it.max(born));
        let read = inquiry.first_read(series, Span::onward(earliest.max(last_sign.next())))?;
        Ok(read.map(|read| End::inferred(Sight::of_read(series, read), last_sign)))
    }
}

/// Whether the listings that lack a subject may be of another region or site than its own.
///
/// Where a scope does not say which it is of, a listing that shares no member with the one before is taken to be of another.
fn may_be_elsewhere(inquiry: &Inquiry, series: &Series, dropped_at: Option<Time>) -> Known<bool> {
    if !(inquiry.vocabulary.is_vague_scope)(&series.scope) {
        return Ok(false);
    }
    let mut breaks = inquiry.dossier(&Subject::scope(&series.scope))?.marks().filter(|(marked, ..)| marked == series);
    Ok(breaks.any(|(_, at, _)| dropped_at.is_none_or(|dropped_at| dropped_at == at)))
}

pub fn is_taint(event: &Event) -> bool {
    matches!(event.change, Some(Change::Tainted(_) | Change::Untainted(_)))
}
