//! Sums a bill's rows by resource and day, and tells which files of an import are one delivery.

mod deliveries;
mod statement;

use std::collections::{BTreeMap, HashMap};

use model::bill::{self, BillId, DAY, HOUR};
use model::{Span, Time, event};
use proto::{Change, Charges, Event, charges};

pub use deliveries::{BillDraft, finish};
pub use statement::BillFile;

/// Past either, the sums so far go to the log as parts, which add up with those that follow.
const MOST_SUMS: usize = 450_000;
const MOST_RESOURCES: usize = 100_000;
/// Keeps a part within one message of any log.
const LARGEST_PART: usize = 256 * 1024;

/// One row of usage.
pub struct Charge {
    pub bill: BillId,
    pub resource: String,
    /// For a VM, the scope whose listings would show it.
    pub vm_scope: Option<String>,
    pub period: Span,
    /// Billionths of the currency.
    pub nanos: i64,
    /// It is for the resource's time, and not for its traffic or the like.
    pub is_for_time: bool,
    /// What tells it from the resource's other rows of that period.
    pub item: String,
}

/// What has been read of one file, and is not in the log yet.
#[derive(Default)]
pub struct Sums {
    /// Each with its number, by the number of its statement.
    resources: HashMap<(u32, String), u32>,
    /// The amount and the hours, by the number of the resource and of the day.
    days: HashMap<(u32, i32), (i64, u32)>,
}

impl Sums {
    pub fn add(&mut self, statement: u32, Charge { resource, period, nanos, is_for_time, .. }: Charge) {
        let next = self.resources.len() as u32;
        let resource = *self.resources.entry((statement, resource)).or_insert(next);
        for (day, nanos, hours) in by_day(period, nanos) {
            let sum = self.days.entry((resource, day_number(day))).or_default();
            *sum = (sum.0.saturating_add(nanos), sum.1 | if is_for_time { hours } else { 0 });
        }
    }

    pub fn is_full(&self) -> bool {
        self.days.len() >= MOST_SUMS || self.resources.len() >= MOST_RESOURCES
    }

    /// Hands over each part with the number of its statement. A day that a later delivery repeats gives the same parts.
    pub fn drain(&mut self, mut take: impl FnMut(u32, Event)) {
        let Self { resources, days } = std::mem::take(self);
        let names: BTreeMap<u32, (u32, String)> = resources.into_iter().map(|(name, number)| (number, name)).collect();
        let mut sums: Vec<_> = days.into_iter().map(|((resource, day), sum)| (&names[&resource], day, sum)).collect();
        sums.sort_unstable_by_key(|&((statement, resource), day, _)| (statement, day, resource));

        for of_day in
            sums.chunk_by(|((one, _), one_day, _), ((other, _), other_day, _)| (one, one_day) == (other, other_day))
        {
            let (&(statement, _), day, _) = of_day[0];
            let longest = of_day.iter().map(|((_, resource), ..)| resource.len()).max().unwrap_or_default();
            for part in of_day.chunks((LARGEST_PART / (longest + 24)).max(1)) {
                let charge = |&((_, resource), _, (nanos, hours)): &(&(u32, String), i32, (i64, u32))| {
                    charges::Charge { resource: resource.clone(), nanos, hours }
                };
                let day = Some(Time::from_millis(i64::from(day) * DAY.as_millis() as i64).into());
                take(
                    statement,
                    event::part(Change::Charges(Charges { day, charges: part.iter().map(charge).collect() })),
                );
            }
        }
    }
}

fn day_number(day: Time) -> i32 {
    (day.millis() / DAY.as_millis() as i64) as i32
}

/// Shares an amount among the days of its period, and gives each its hours as bits. The shares add up to the whole.
fn by_day(period: Span, nanos: i64) -> impl Iterator<Item = (Time, i64, u32)> {
    let length = period.until.since(period.from).as_millis().max(1) as i128;
    let share_until =
        move |time: Time| (i128::from(nanos) * time.since(period.from).as_millis() as i128 / length) as i64;
    let days = std::iter::successors(Some(bill::day_of(period.from)), |&day| Some(day + DAY));
    days.take_while(move |&day| day < period.until).map(move |day| {
        let part = period.intersect(Span::new(day, day + DAY));
        let hour = |time: Time| time.since(day).as_secs() / HOUR.as_secs();
        let hours = (hour(part.from)..=hour(part.until.previous())).fold(0, |bits, hour| bits | 1 << hour);
        (day, share_until(part.until) - share_until(part.from), hours)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_several_days_is_shared_by_their_hours() {
        let time = |text| Time::parse(text).unwrap();
        let period = Span::new(time("2026-02-01T22:00:00Z"), time("2026-02-03T01:00:00Z"));
        let shares: Vec<_> = by_day(period, 100).map(|(_, nanos, hours)| (nanos, hours)).collect();
        assert_eq!(shares, [(7, 0b11 << 22), (89, (1 << 24) - 1), (4, 1)]);
    }
}
