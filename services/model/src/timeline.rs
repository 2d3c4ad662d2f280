//! Values that change over time, and conditions on them that find their own breakpoints.

use std::cell::Cell;

use crate::{Span, Time};

/// The time at which something is looked up: a plain [`Time`], or the [`Cursor`] of [`segments`].
pub trait At: Copy {
    fn time(self) -> Time;

    /// Says that what was just looked up may be different from this time on.
    fn may_change_at(self, time: Time);

    /// A time that is `None` is never reached.
    fn has_reached(self, time: impl Into<Option<Time>>) -> bool {
        let Some(time) = time.into() else { return false };
        self.may_change_at(time);
        time <= self.time()
    }

    fn is_within(self, span: Span) -> bool {
        self.has_reached(span.from) && !self.has_reached(span.until)
    }
}

impl At for Time {
    fn time(self) -> Time {
        self
    }

    fn may_change_at(self, _: Time) {}
}

/// A time that remembers the next one at which anything that it has looked up changes.
pub struct Cursor {
    time: Time,
    next_change: Cell<Time>,
}

impl At for &Cursor {
    fn time(self) -> Time {
        self.time
    }

    fn may_change_at(self, time: Time) {
        if time > self.time {
            self.next_change.update(|next| next.min(time));
        }
    }
}

/// Values, each with the span in which it holds.
pub type Segments<T> = Vec<(Span, T)>;

/// The longest spans of `within` over which `value` is something and stays the same, in order.
///
/// `value` is asked at the start, and again whenever something changes that it looked up with the cursor.
pub fn segments<T: PartialEq>(within: Span, mut value: impl FnMut(&Cursor) -> Option<T>) -> Segments<T> {
    let mut found: Segments<T> = Vec::new();
    let mut from = within.from;
    while from < within.until {
        let cursor = Cursor { time: from, next_change: within.until.into() };
        let current = value(&cursor);
        let until = cursor.next_change.get();
        match (current, found.last_mut()) {
            (Some(current), Some((span, last))) if span.until == from && *last == current => span.until = until,
            (Some(current), _) => found.push((Span::new(from, until), current)),
            (None, _) => {}
        }
        from = until;
    }
    found
}

/// The values of the segments that hold at a time.
pub fn values_at<T>(segments: &[(Span, T)], at: impl At) -> Vec<&T> {
    segments.iter().filter(|(span, _)| at.is_within(*span)).map(|(_, value)| value).collect()
}

/// Each value holds from its time until the next one's. The first also stands for all the time before it.
#[derive(Clone)]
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

    pub fn at(&self, at: impl At) -> &T {
        let (passed, coming) = self.later.split_at(self.later.partition_point(|(time, _)| *time <= at.time()));
        if let Some((next, _)) = coming.first() {
            at.may_change_at(*next);
        }
        let (_, value) = passed.last().unwrap_or(&self.first);
        value
    }

    /// The time of its first step.
    pub fn start(&self) -> Time {
        self.first.0
    }

    pub fn first(&self) -> &T {
        &self.first.1
    }

    pub fn last(&self) -> &T {
        self.at(Time::MAX)
    }

    pub fn steps(&self) -> impl Iterator<Item = (Time, &T)> {
        std::iter::once(&self.first).chain(&self.later).map(|(at, value)| (*at, value))
    }

    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.steps().map(|(at, _)| at)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.steps().map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(from: i64, until: i64) -> Span {
        Span::new(Time::from_millis(from), Time::from_millis(until))
    }

    fn timeline<T>(steps: impl IntoIterator<Item = (i64, T)>) -> Timeline<T> {
        Timeline::from_steps(steps.into_iter().map(|(at, value)| (Time::from_millis(at), value)).collect()).unwrap()
    }

    #[test]
    fn segments_join_equal_neighbours_and_leave_gaps() {
        let letters = timeline([(0, Some('a')), (1, Some('a')), (2, None), (3, Some('a')), (4, Some('b'))]);
        let found = segments(span(0, 9), |now| *letters.at(now));
        assert_eq!(found, [(span(0, 2), 'a'), (span(3, 4), 'a'), (span(4, 9), 'b')]);
    }

    #[test]
    fn segments_break_wherever_anything_that_was_looked_up_changes() {
        let number = timeline([(0, 1), (50, 2)]);
        let found = segments(span(0, 99), |now| {
            now.is_within(span(10, 90)).then(|| (*number.at(now), now.has_reached(Time::from_millis(70))))
        });
        assert_eq!(found, [(span(10, 50), (1, false)), (span(50, 70), (2, false)), (span(70, 90), (2, true))]);
    }

    #[test]
    fn what_is_not_looked_up_costs_nothing() {
        let (busy, mut asked) = (timeline((0..1000).map(|at| (at, at))), 0);
        segments(span(0, 1000), |now| {
            asked += 1;
            now.has_reached(Time::from_millis(998)).then(|| *busy.at(now))
        });
        assert_eq!(asked, 3);
    }
}
