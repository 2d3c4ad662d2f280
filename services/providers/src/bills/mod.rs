//! Bills: FOCUS, which any cloud can write, and AWS's Cost and Usage Report. Each cloud tells which rows are its resources'.

mod cells;
mod cur;
mod focus;

use formats::{Cause, Charge, Context, Format, Lenient, Verdict};
use model::bill::{BillId, month_of};
use model::{Span, Time};
use serde_json::Value;

use crate::provider::{BillRow, Cloud};

pub const FORMAT: Format = Format { read: manifest, sheets: &[focus::SHEET, cur::SHEET], ..Format::NONE };

/// Where a kind of bill has what both kinds say. Of several columns, the first that is not empty counts.
struct Columns {
    resource: &'static str,
    account: &'static str,
    region: &'static [&'static str],
    start: &'static str,
    end: &'static str,
    billing_start: &'static str,
    currency: &'static str,
    unit: &'static [&'static str],
    /// Together they tell a resource's rows of one period apart.
    item: &'static [&'static str],
    /// What else the row says of its resource.
    details: &'static str,
}

impl Columns {
    fn require_resources(&self, columns: &[String], context: &mut Context) -> Result<(), Cause> {
        context.recognise_bill();
        if columns.iter().any(|column| column == self.resource) { Ok(()) } else { Err(Cause::NoResourceIds) }
    }

    /// Takes a row of usage, whose cost is in the first of `cost` that is not empty.
    fn read(
        &self,
        row: &Value,
        (name, cloud): (&str, &dyn Cloud),
        cost: &[&'static str],
        context: &mut Context,
    ) -> Result<Verdict, Cause> {
        let given = BillRow {
            resource: cells::text(row, self.resource),
            account: cells::text(row, self.account),
            region: cells::first(row, self.region),
            details: cells::text(row, self.details),
        };
        let Some(billed) = cloud.billed(&given)? else { return Ok(Verdict::Unrelated) };
        let period = cells::period(row, self.start, self.end, context.options)?;
        let unit = cells::first(row, self.unit).to_lowercase();
        context.add_charge(Charge {
            bill: BillId {
                month: self.month(row, period, context)?,
                currency: cells::currency(row, self.currency)?,
                account: format!("{name}:{}", billed.account),
            },
            resource: format!("{name}:{}", billed.id),
            vm_scope: billed.vm_scope,
            period,
            nanos: cells::nanos(row, cost)?,
            is_for_time: unit.is_empty() || ["hour", "hr", "second", "month"].iter().any(|word| unit.contains(word)),
            item: self.item.iter().map(|column| row.text(column)).collect(),
        });
        Ok(Verdict::Used)
    }

    fn month(&self, row: &Value, period: Span, context: &Context) -> Result<String, Cause> {
        let start: Time = match cells::text(row, self.billing_start) {
            "" => period.from,
            // East of Greenwich, a month begins on the last day of the one before.
            _ => cells::time(row, self.billing_start, context.options)? + model::validity::LARGEST_OFFSET,
        };
        Ok(month_of(start))
    }
}

/// AWS's lists its files under one of the first two keys, and Azure's under the third.
fn manifest(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let files = ["reportKeys", "dataFiles", "blobs"].iter().find_map(|key| record.get(key)?.as_array())?;
    let paths = files.iter().map(|file| file.as_str().or(file["blobName"].as_str()).map(String::from));
    context.promise_files(paths.collect::<Option<_>>()?);
    Some(Ok(Verdict::Used))
}
