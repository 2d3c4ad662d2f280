//! How the log names a bill and its parts.

use std::time::Duration;

use crate::{Scope, Subject, Time};

pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// What a later delivery replaces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BillId {
    /// Such as `2026-02`.
    pub month: String,
    pub currency: String,
    /// With its provider, such as `aws:011122223333`. A payer's bill and a member's own then replace each other.
    pub account: String,
}

impl BillId {
    /// How the scope of each begins.
    pub const PREFIX: &str = "bill/";

    pub fn subject(&self) -> Subject {
        Subject::Scope(Scope::new(format!("{}{}/{}/{}", Self::PREFIX, self.month, self.currency, self.account)))
    }

    pub fn of(subject: &Subject) -> Option<Self> {
        let Subject::Scope(scope) = subject else { return None };
        let (month, rest) = scope.strip_prefix(Self::PREFIX)?.split_once('/')?;
        let (currency, account) = rest.split_once('/')?;
        Some(Self { month: month.into(), currency: currency.into(), account: account.into() })
    }
}

pub fn month_of(time: Time) -> String {
    time.format("%Y-%m")
}

/// The start of its day, in UTC.
pub fn day_of(time: Time) -> Time {
    Time::from_millis(time.millis() - time.millis().rem_euclid(DAY.as_millis() as i64))
}

/// What a bill calls the event with this id.
pub fn part_key(id: &str) -> u64 {
    id.get(..16).and_then(|start| u64::from_str_radix(start, 16).ok()).unwrap_or_default()
}
