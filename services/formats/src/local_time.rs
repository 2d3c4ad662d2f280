//! Times that do not say their zone, or which number is the month.

use std::str::FromStr;

use chrono::{FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use model::Time;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::refusal::Cause;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct UtcOffset(FixedOffset);

impl FromStr for UtcOffset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("{text:?} is not an offset such as +02:00"))
    }
}

impl TryFrom<String> for UtcOffset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<UtcOffset> for String {
    fn from(offset: UtcOffset) -> Self {
        offset.0.to_string()
    }
}

/// It is in UTC unless the user says otherwise.
pub fn resolve(local: NaiveDateTime, offset: Option<UtcOffset>) -> Time {
    offset.and_then(|offset| local.checked_sub_offset(offset.0)).unwrap_or(local).and_utc().into()
}

/// Reads a cell that a spreadsheet may have rewritten in its user's own way.
pub fn of_cell(text: &str, order: Option<DateOrder>, offset: Option<UtcOffset>) -> Result<Time, Cause> {
    let text = text.trim();
    let unreadable = || Cause::Field {
        field: "the time",
        found: format!("{text:?}"),
        expected: "a date and a time of day, such as 2026-02-10T08:00:00Z",
    };
    let (date, clock) = text.split_once([' ', 'T']).ok_or_else(unreadable)?;
    if clock.contains(['Z', '+', '-']) {
        return Time::parse(text).ok_or_else(unreadable);
    }
    let clock = clock.trim().trim_end_matches(" UTC").replace(',', ".").replace('\u{202f}', " ");
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let clock = formats.iter().find_map(|format| NaiveTime::parse_from_str(&clock, format).ok());
    match (dates(date.trim_end_matches(','), order).as_slice(), clock) {
        ([date], Some(clock)) => Ok(resolve(date.and_time(clock), offset)),
        ([_, _], Some(_)) => Err(Cause::AmbiguousDate(text.into())),
        _ => Err(unreadable()),
    }
}

/// Each date that the text can mean.
fn dates(text: &str, order: Option<DateOrder>) -> Vec<NaiveDate> {
    let parts: Vec<&str> = text.split(['/', '-', '.']).collect();
    let year = match parts[..] {
        [year, _, _] if year.len() == 4 => {
            return NaiveDate::parse_from_str(&parts.join("-"), "%Y-%m-%d").into_iter().collect();
        }
        [_, _, year] if year.len() == 2 => "%y",
        _ => "%Y",
    };
    let orders: &[&str] = match order {
        Some(DateOrder::Mdy) => &["%m-%d"],
        Some(DateOrder::Dmy) => &["%d-%m"],
        // Whoever writes a date with dots puts the day first.
        None if text.contains('.') => &["%d-%m"],
        None => &["%d-%m", "%m-%d"],
    };
    let parse = |order: &&str| NaiveDate::parse_from_str(&parts.join("-"), &format!("{order}-{year}")).ok();
    let mut dates: Vec<_> = orders.iter().chain(&["%d-%b"]).filter_map(parse).collect();
    dates.dedup();
    dates
}
