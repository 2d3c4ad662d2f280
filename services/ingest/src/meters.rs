//! What this process has taken in, for `/metrics`.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use crate::report::Report;

pub static EVENTS: LazyLock<Counter> = LazyLock::new(Counter::default);
pub static RECORDS: LazyLock<Family<[(&str, &str); 1], Counter>> = LazyLock::new(|| {
    let records = Family::default();
    add(&records, &Report::default());
    records
});

pub(crate) fn count(report: &Report) {
    add(&RECORDS, report);
}

fn add(records: &Family<[(&'static str, &'static str); 1], Counter>, report: &Report) {
    let refused = report.errors.len() as u64 + report.more_errors;
    let used = report.records.saturating_sub(report.skipped + refused);
    for (outcome, number) in [("used", used), ("unrelated", report.skipped), ("refused", refused)] {
        records.get_or_create(&[("outcome", outcome)]).inc_by(number);
    }
}
