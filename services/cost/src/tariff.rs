//! What one VM's hours cost.

use model::{Intervals, Span, Time};

use crate::amount::{Amount, Basis};

/// A rate from a bill is the average of so many days.
const RECENT_DAYS: usize = 7;

/// The price of an hour.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    pub hourly: f64,
    currency: String,
    basis: Basis,
}

impl Rate {
    pub fn new(hourly: f64, currency: &str, basis: Basis) -> Self {
        Self { hourly, currency: currency.into(), basis }
    }

    pub fn shared_by(self, users: usize) -> Self {
        Self { hourly: self.hourly / users as f64, ..self }
    }

    pub fn over(&self, hours: f64) -> Amount {
        Amount { amount: self.hourly * hours, currency: self.currency.clone(), basis: self.basis }
    }
}

/// A VM's rows of one day.
#[derive(Clone)]
pub struct BilledDay {
    pub amount: f64,
    pub currency: String,
    /// When it ran, of the hours that the rows cover. Never empty.
    pub running: Intervals,
}

/// Of one VM, for as long as it has one type.
pub struct Tariff {
    /// The user's price, else the list price.
    pub of_type: Option<Rate>,
    /// In order of time.
    pub days: Vec<BilledDay>,
}

impl Tariff {
    /// Bills come late, so the last days that are billed stand for the time since.
    pub fn rate_at(&self, at: Time) -> Option<Rate> {
        let begun = &self.days[..self.days.partition_point(|day| day.running.start() <= Some(at))];
        let (Some(last), false) = (begun.last(), self.is_configured()) else { return self.of_type.clone() };
        let recent = || begun.iter().rev().take(RECENT_DAYS).filter(|day| day.currency == last.currency);
        let hours: f64 = recent().map(|day| hours_of(&day.running)).sum();
        Some(Rate::new(recent().map(|day| day.amount).sum::<f64>() / hours, &last.currency, Basis::Billed))
    }

    /// Cuts a span in which it ran into parts: the hours of each, and their cost if that is known.
    pub fn over(&self, span: Span) -> Vec<(f64, Option<Amount>)> {
        let days = self.days.iter().filter(|day| !self.is_configured() && !day.running.intersect(span).is_empty());
        let billed = days.clone().map(|day| {
            let hours = hours_of(&day.running.intersect(span));
            (hours, Some(Rate::new(day.amount / hours_of(&day.running), &day.currency, Basis::Billed).over(hours)))
        });
        let unbilled = days.flat_map(|day| day.running.spans()).collect::<Intervals>().gaps_in(span);
        let unbilled =
            unbilled.into_iter().map(|gap| (hours(gap), self.rate_at(gap.from).map(|rate| rate.over(hours(gap)))));
        billed.chain(unbilled).collect()
    }

    fn is_configured(&self) -> bool {
        self.of_type.as_ref().is_some_and(|rate| rate.basis == Basis::Configured)
    }
}

fn hours(span: Span) -> f64 {
    span.until.since(span.from).as_secs_f64() / 3600.0
}

fn hours_of(intervals: &Intervals) -> f64 {
    intervals.spans().map(hours).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sum;

    fn span(from: i64, until: i64) -> Span {
        Span::new(Time::from_millis(from * 3_600_000), Time::from_millis(until * 3_600_000))
    }

    #[test]
    fn a_configured_price_goes_before_a_bill_and_a_bill_before_the_list() {
        let day =
            |amount, running| BilledDay { amount, currency: "USD".into(), running: Intervals::from_iter([running]) };
        for (basis, window, amount, outcome) in [
            (Basis::Configured, span(12, 48), 360.0, Basis::Configured),
            (Basis::Estimated, span(12, 48), 72.0, Basis::Billed),
            (Basis::Estimated, span(18, 30), 6.0 + 15.0, Basis::Billed),
            (Basis::Estimated, span(48, 58), 20.0, Basis::Billed),
            (Basis::Estimated, span(11, 13), 10.0 + 1.0, Basis::Mixed),
        ] {
            let days = vec![day(12.0, span(12, 24)), day(60.0, span(24, 48))];
            let tariff = Tariff { of_type: Some(Rate::new(10.0, "USD", basis)), days };
            let sum: Sum = tariff.over(window).into_iter().filter_map(|(_, amount)| amount).collect();
            assert_eq!(sum.amounts(), [Amount { amount, currency: "USD".into(), basis: outcome }]);
        }
    }
}
