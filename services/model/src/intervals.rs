use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use crate::{At, Cursor, Span, Time, segments};

/// A set of times. Spans that touch are joined.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Intervals(RangeSet<Time>);

impl Intervals {
    /// The times of `within` at which a condition holds. It finds its own breakpoints, as [`segments`] does.
    pub fn when(within: Span, holds: impl Fn(&Cursor) -> bool) -> Self {
        segments(within, |now| holds(now).then_some(())).into_iter().map(|(span, ())| span).collect()
    }

    /// In order of time.
    pub fn spans(&self) -> impl DoubleEndedIterator<Item = Span> {
        self.0.iter().map(|range| Span::new(range.start, range.end))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn start(&self) -> Option<Time> {
        self.0.first().map(|range| range.start)
    }

    pub fn contains(&self, at: impl At) -> bool {
        let next = self.0.overlapping(at.time()..Time::MAX).next();
        next.is_some_and(|range| at.is_within(Span::new(range.start, range.end)))
    }

    pub fn intersect(&self, span: Span) -> Self {
        self.spans().map(|own| own.intersect(span)).collect()
    }

    /// The parts of a span that are not in the set, in order.
    pub fn gaps_in(&self, span: Span) -> Vec<Span> {
        if span.is_empty() {
            return Vec::new();
        }
        self.0.gaps(&(span.from..span.until)).map(|gap| Span::new(gap.start, gap.end)).collect()
    }
}

impl Extend<Span> for Intervals {
    fn extend<T: IntoIterator<Item = Span>>(&mut self, spans: T) {
        self.0.extend(spans.into_iter().filter(|span| !span.is_empty()).map(|span| span.from..span.until));
    }
}

impl FromIterator<Span> for Intervals {
    fn from_iter<T: IntoIterator<Item = Span>>(spans: T) -> Self {
        let mut intervals = Self::default();
        intervals.extend(spans);
        intervals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: i64, until: i64) -> Span {
        Span::new(Time::from_millis(from), Time::from_millis(until))
    }

    #[test]
    fn spans_that_touch_are_joined_and_empty_ones_dropped() {
        let set = Intervals::from_iter([span(4, 6), span(0, 2), span(2, 3), span(5, 9), span(12, 11)]);
        assert_eq!(Vec::from_iter(set.spans()), [span(0, 3), span(4, 9)]);
        assert_eq!(set.gaps_in(span(1, 12)), [span(3, 4), span(9, 12)]);
    }

    #[test]
    fn a_cursor_finds_every_bound() {
        let set = Intervals::from_iter([span(2, 4), span(6, 8)]);
        assert_eq!(Intervals::when(Span::ALWAYS, |now| set.contains(now)), set);
    }
}
