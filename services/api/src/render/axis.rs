//! A window of time, from left to right.

use std::time::Duration;

use model::Time;

/// More would collide on a narrow screen.
const MOST_TICKS: u64 = 5;
const DAY: u64 = 86_400;
/// In seconds.
const STRIDES: [u64; 16] = [1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200, DAY, 2 * DAY, 7 * DAY];

#[derive(Clone, Copy)]
pub struct Axis {
    pub from: Time,
    pub to: Time,
}

impl Axis {
    /// In per cent of its width.
    pub fn place(&self, time: Time) -> f64 {
        let share = time.since(self.from).as_secs_f64() / self.to.since(self.from).as_secs_f64().max(0.001);
        (share.min(1.0) * 1e4).round() / 100.0
    }

    /// Round times, with their places.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let least = self.to.since(self.from).as_secs().div_ceil(MOST_TICKS);
        let (stride, pattern, floor) = match STRIDES.into_iter().find(|&stride| stride >= least) {
            Some(stride @ ..60) => (stride, "%T", None),
            Some(stride @ ..DAY) => (stride, "%R", None),
            Some(stride) => (stride, "%-d %b", None),
            None if least <= 30 * DAY => (least.next_multiple_of(DAY), "%-d %b", None),
            None if least <= 183 * DAY => (least.next_multiple_of(31 * DAY), "%b %Y", Some("%Y-%m-01")),
            None => (least.next_multiple_of(366 * DAY), "%Y", Some("%Y-01-01")),
        };
        let first = Time::from_millis(self.from.millis() - self.from.millis().rem_euclid(stride as i64 * 1000));
        let times = (0..MOST_TICKS + 3).map(|number| first + Duration::from_secs(stride * number));
        let times = times.map(|time| floor.and_then(|floor| Time::parse(&time.format(floor))).unwrap_or(time));
        let ticks = times.map(|time| (self.place(time), time.format(pattern)));
        // A label is centred on its place, so one at the edge would be cut.
        ticks.filter(|(place, _)| (3.0..=97.0).contains(place)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_round_times() {
        for (from, to, labels) in [
            ("2021-11-22T09:50:00Z", "2021-11-22T13:05:00Z", "10:00 11:00 12:00"),
            ("2021-11-22T09:59:50Z", "2021-11-22T10:00:50Z", "10:00:00 10:00:15 10:00:30 10:00:45"),
            ("2021-11-22", "2021-11-26", "23 Nov 24 Nov 25 Nov"),
            ("2018-04-30", "2026-12-25", "2020 2022 2024 2026"),
            ("2021-11-22", "2021-11-22", ""),
        ] {
            let axis = Axis { from: Time::parse(from).unwrap(), to: Time::parse(to).unwrap() };
            assert_eq!(Vec::from_iter(axis.ticks().into_iter().map(|(_, label)| label)).join(" "), labels);
        }
    }
}
