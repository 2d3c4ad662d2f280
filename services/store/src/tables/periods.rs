//! Time cut into periods of several lengths, so that any span is covered by few of them.

use std::ops::Range;

use model::{Span, Time};

/// Its periods take in this many of a time's last bits. They are numbered, and far from those of any other level.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Level(u32);

impl Level {
    /// 17 minutes, 5 hours, 3 days, 50 days and 2 years.
    pub const ALL: [Self; 5] = [Self(20), Self(24), Self(28), Self(32), Self(36)];
    pub const FINEST: Self = Self::ALL[0];
    pub const COARSEST: Self = Self::ALL[4];

    const LEVEL_BITS: u32 = 29;
    const STEP: u32 = 4;

    pub fn period_of(self, time: Time) -> i64 {
        self.first_period() + (time.millis() >> self.0)
    }

    pub fn span_of(self, period: i64) -> Span {
        let [from, until] =
            [period, period + 1].map(|period| Time::from_millis((period - self.first_period()) << self.0));
        Span::new(from, until)
    }

    /// Those that overlap the span.
    pub fn periods_in(self, span: Span) -> Range<i64> {
        self.period_of(span.from)..self.period_of(span.until.previous()) + 1
    }

    /// Cuts the span into whole periods of this level, and at its edges those of finer ones. The finest need not be whole.
    pub fn cover(self, span: Span) -> Vec<(Self, Span)> {
        if span.is_empty() {
            return Vec::new();
        }
        if self == Self::FINEST {
            return vec![(self, span)];
        }
        let finer = Self(self.0 - Self::STEP);
        let from = self.span_of(self.period_of(span.from.previous())).until;
        let whole = Span::new(from, self.span_of(self.period_of(span.until)).from);
        if whole.is_empty() {
            return finer.cover(span);
        }
        [finer.cover(span.before(whole.from)), vec![(self, whole)], finer.cover(span.starting(whole.until))].concat()
    }

    fn first_period(self) -> i64 {
        i64::from((self.0 - Self::FINEST.0) / Self::STEP) << Self::LEVEL_BITS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans() -> impl Iterator<Item = Span> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut span = move || {
            let (from, bits) = (random.i64(-1 << 40..1 << 41), random.u32(1..44));
            Span::new(Time::from_millis(from), Time::from_millis(from + random.i64(1..1 << bits)))
        };
        (0..2000).map(move |_| span()).chain([Span::ALWAYS])
    }

    #[test]
    fn a_cover_has_no_gap_and_few_periods_at_its_edges() {
        for span in spans() {
            let cover = Level::COARSEST.cover(span);
            assert_eq!((cover[0].1.from, cover[cover.len() - 1].1.until), (span.from, span.until));
            assert!(cover.array_windows().all(|[(_, one), (_, next)]| one.until == next.from));
            assert!(
                cover.iter().all(|&(level, part)| level == Level::COARSEST || level.periods_in(part).count() <= 32)
            );
        }
    }
}
