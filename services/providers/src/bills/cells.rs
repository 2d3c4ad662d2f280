//! The cells of a bill, as its cloud or a spreadsheet has written them.

use std::time::Duration;

use formats::{Cause, Lenient, Options, local_time};
use model::{Span, Time};
use serde_json::Value;

/// No row of usage is for longer.
const LONGEST_PERIOD: Duration = Duration::from_hours(32 * 24);
const LARGEST_AMOUNT: f64 = 9e9;

pub fn text<'a>(row: &'a Value, column: &str) -> &'a str {
    row.get(column).and_then(Value::as_str).filter(|text| !text.eq_ignore_ascii_case("null")).unwrap_or_default()
}

pub fn first<'a>(row: &'a Value, columns: &[&str]) -> &'a str {
    columns.iter().map(|column| text(row, column)).find(|text| !text.is_empty()).unwrap_or_default()
}

/// A bill's times are in UTC. A spreadsheet leaves out a time of day that is midnight.
pub fn time(row: &Value, column: &'static str, options: &Options) -> Result<Time, Cause> {
    let cell = text(row, column);
    let as_written = || Time::parse(cell).filter(|_| cell.as_bytes().get(4) == Some(&b'-'));
    let retyped = || {
        let whole = if cell.contains(':') { cell.trim_end_matches('Z').into() } else { format!("{cell} 00:00") };
        local_time::of_cell(&whole, options.date_order, None)
    };
    match as_written().map_or_else(retyped, Ok) {
        Ok(time) if (Time::from_millis(0)..options.now + LONGEST_PERIOD).contains(&time) => Ok(time),
        Err(ambiguous @ Cause::AmbiguousDate(_)) => Err(ambiguous),
        _ => Err(row.unexpected(column, "a time such as 2026-02-10T08:00:00Z, which is not in the future")),
    }
}

pub fn period(row: &Value, start: &'static str, end: &'static str, options: &Options) -> Result<Span, Cause> {
    let (from, until) = (time(row, start, options)?, time(row, end, options)?);
    if until < from || until.since(from) > LONGEST_PERIOD {
        return Err(row.unexpected(end, "a time within a month after the row's start"));
    }
    Ok(Span::new(from, until.max(from.next())))
}

pub fn currency(row: &Value, column: &'static str) -> Result<String, Cause> {
    match text(row, column) {
        code if code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic()) => Ok(code.to_uppercase()),
        _ => Err(row.unexpected(column, "a currency such as USD")),
    }
}

/// In billionths, so that sums are exact. It is from the first column that is not empty.
pub fn nanos(row: &Value, columns: &[&'static str]) -> Result<i64, Cause> {
    let column =
        columns.iter().find(|column| !text(row, column).is_empty()).or(columns.last()).copied().unwrap_or_default();
    let amount = text(row, column).replace(',', ".").parse::<f64>().ok().filter(|amount| amount.abs() < LARGEST_AMOUNT);
    amount.map(|amount| (amount * 1e9).round() as i64).ok_or_else(|| row.unexpected(column, "an amount such as 0.096"))
}
