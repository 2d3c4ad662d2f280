use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use model::listing::{ListingTime, Series};
use model::{Intervals, Observation, ObservedIn, Recorded, Span, Time};

/// When one series has had its listings.
///
/// It remembers the span in which it was searched, and its copies share that. A listing that is added or retracted there
/// could change the result, and no other could. So that span is also when a condition falls due.
#[derive(Clone)]
pub struct Listings(Arc<Inner>);

struct Inner {
    series: Series,
    times: Arc<[ListingTime]>,
    discontinuities: Vec<Time>,
    searched: Mutex<Option<Searched>>,
}

#[derive(Clone, Copy)]
pub struct Searched {
    pub span: Span,
    /// Of the listings that were found.
    pub recorded: Recorded,
}

impl Listings {
    /// Where a scope does not say which region or site it is of, a listing that shares no member with the one before is
    /// taken to be of another. Those are the `discontinuities`.
    pub fn new(series: Series, times: Arc<[ListingTime]>, discontinuities: Vec<Time>) -> Self {
        Self(Arc::new(Inner { series, times, discontinuities, searched: Mutex::default() }))
    }

    pub fn series(&self) -> &Series {
        &self.0.series
    }

    pub fn discontinuities(&self) -> &[Time] {
        &self.0.discontinuities
    }

    pub fn first(&self, span: Span) -> Option<Observation> {
        self.first_time(span).map(|listing| self.observation(listing.at))
    }

    pub fn first_among(&self, intervals: &Intervals) -> Option<Observation> {
        intervals.spans().find_map(|span| self.first(span))
    }

    pub fn first_time(&self, span: Span) -> Option<ListingTime> {
        if span.is_empty() {
            return None;
        }
        let first = self.within(span).first().copied();
        self.remember(first.map_or(span, |listing| span.before(listing.at.next())), first);
        first
    }

    /// Every later listing changes the result for a span without end, so a healthy subject must not ask this of one.
    pub fn last_time(&self, span: Span) -> Option<Time> {
        if span.is_empty() {
            return None;
        }
        let last = self.within(span).last().copied();
        self.remember(last.map_or(span, |listing| span.starting(listing.at)), last);
        last.map(|listing| listing.at)
    }

    pub fn observation(&self, at: Time) -> Observation {
        Observation { at, source: ObservedIn::Listing(self.series().clone()) }
    }

    /// `None` if nothing has been asked of it.
    pub fn searched(&self) -> Option<Searched> {
        *self.lock()
    }

    fn within(&self, span: Span) -> &[ListingTime] {
        let times = &self.0.times;
        let position = |time| times.partition_point(|listing| listing.at < time);
        &times[position(span.from)..position(span.until)]
    }

    fn remember(&self, span: Span, found: Option<ListingTime>) {
        let mut searched = self.lock();
        let all = searched.get_or_insert(Searched { span, recorded: Recorded::EMPTY });
        all.span = all.span.hull(span);
        all.recorded = all.recorded.join(found.map_or(Recorded::EMPTY, |listing| Recorded::at(listing.recorded_at)));
    }

    fn lock(&self) -> MutexGuard<'_, Option<Searched>> {
        self.0.searched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
