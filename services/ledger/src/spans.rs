//! Values that change over time.

use crate::{Span, Time};

/// Each value holds from its time until the next one's. The first also stands for all the time before it.
pub struct Timeline<T> {
    first: (Time, T),
    later: Vec<(Time, T)>,
}

impl<T> Timeline<T> {
    pub fn new(at: Time, value: T) -> Self {
        Self { first: (at, value), later: Vec::new() }
    }

    /// `None` if there are no steps. They must be in order of time.
    pub fn from_steps(steps: Vec<(Time, T)>) -> Option<Self> {
        let mut steps = steps.into_iter();
        Some(Self { first: steps.next()?, later: steps.collect() })
    }

    pub fn at(&self, time: Time) -> &T {
        let passed = self.later.partition_point(|(at, _)| *at <= time);
        &self.later[..passed].last().unwrap_or(&self.first).1
    }

    pub fn first(&self) -> &T {
        &self.first.1
    }

    pub fn last(&self) -> &T {
        self.at(Time::NEVER)
    }

    pub fn steps(&self) -> impl Iterator<Item = (Time, &T)> {
        std::iter::once(&self.first).chain(&self.later).map(|(at, value)| (*at, value))
    }

    pub fn changes(&self) -> impl Iterator<Item = Time> {
        self.steps().map(|(at, _)| at)
    }
}

/// The longest spans of `within` over which `value` is something and stays the same. It may change only at `cuts`.
pub fn stretches<T: PartialEq>(
    within: Span,
    cuts: impl IntoIterator<Item = Time>,
    mut value: impl FnMut(Time) -> Option<T>,
) -> Vec<(Span, T)> {
    if within.is_empty() {
        return Vec::new();
    }
    let mut cuts: Vec<Time> = cuts.into_iter().filter(|&cut| within.contains(cut)).chain(within.bounds()).collect();
    cuts.sort_unstable();
    cuts.dedup();

    let mut found: Vec<(Span, T)> = Vec::new();
    for &[from, until] in cuts.array_windows() {
        match (value(from), found.last_mut()) {
            (Some(value), Some((span, last))) if span.until == from && *last == value => span.until = until,
            (Some(value), _) => found.push((Span::new(from, until), value)),
            (None, _) => {}
        }
    }
    found
}

/// The longest spans of `within` over which `holds`. It may change only at `cuts`.
pub fn spans_where(within: Span, cuts: impl IntoIterator<Item = Time>, holds: impl Fn(Time) -> bool) -> Vec<Span> {
    stretches(within, cuts, |at| holds(at).then_some(())).into_iter().map(|(span, ())| span).collect()
}

pub fn covers(spans: &[Span], time: Time) -> bool {
    spans.iter().any(|span| span.contains(time))
}

pub fn bounds(spans: &[Span]) -> impl Iterator<Item = Time> {
    spans.iter().flat_map(|span| span.bounds())
}

/// The time that any of the spans covers.
pub fn union(spans: &[Span]) -> Vec<Span> {
    let mut sorted: Vec<Span> = spans.iter().copied().filter(|span| !span.is_empty()).collect();
    sorted.sort_unstable();
    let mut joined: Vec<Span> = Vec::new();
    for span in sorted {
        match joined.last_mut() {
            Some(last) if span.from <= last.until => last.until = last.until.max(span.until),
            _ => joined.push(span),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: i64, until: i64) -> Span {
        Span::new(Time::from_millis(from), Time::from_millis(until))
    }

    #[test]
    fn stretches_join_equal_neighbours_and_leave_gaps() {
        let values = [Some('a'), Some('a'), None, Some('a'), Some('b')];
        let found = stretches(span(0, 5), (0..9).map(Time::from_millis), |at| values[at.millis() as usize]);
        assert_eq!(found, [(span(0, 2), 'a'), (span(3, 4), 'a'), (span(4, 5), 'b')]);
    }

    #[test]
    fn a_union_joins_spans_that_touch() {
        assert_eq!(union(&[span(4, 6), span(0, 2), span(2, 3), span(5, 9)]), [span(0, 3), span(4, 9)]);
    }
}
