//! AWS's Cost and Usage Report. Its two versions spell their headers with the same letters.

use formats::{Cause, Context, Sheet, Verdict};
use serde_json::Value;

use super::{Columns, cells};
use crate::aws::Aws;
use crate::provider::Provider;

pub const SHEET: Sheet = Sheet {
    columns: &["lineitemlineitemtype", "lineitemusagestartdate", "lineitemusageenddate"],
    reads: Some(&[
        "billbillingperiodstartdate",
        "lineitemavailabilityzone",
        "lineitemcurrencycode",
        "lineitemnetunblendedcost",
        "lineitemoperation",
        "lineitemresourceid",
        "lineitemunblendedcost",
        "lineitemusageaccountid",
        "lineitemusagetype",
        "pricingunit",
        "productregion",
        "productregioncode",
        "reservationeffectivecost",
        "reservationneteffectivecost",
        "savingsplannetsavingsplaneffectivecost",
        "savingsplansavingsplaneffectivecost",
    ]),
    begin: |columns, context| COLUMNS.require_resources(columns, context),
    read,
};

const COLUMNS: Columns = Columns {
    resource: "lineitemresourceid",
    account: "lineitemusageaccountid",
    region: &["productregioncode", "productregion", "lineitemavailabilityzone"],
    start: "lineitemusagestartdate",
    end: "lineitemusageenddate",
    billing_start: "billbillingperiodstartdate",
    currency: "lineitemcurrencycode",
    unit: &["pricingunit"],
    item: &["lineitemusagetype", "lineitemoperation"],
    details: "",
};

/// A net cost has the negotiated discounts in it. A Savings Plan's negation cancels a cost that is not counted here.
fn read(row: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let cost = match cells::text(row, "lineitemlineitemtype") {
        "Usage" => ["lineitemnetunblendedcost", "lineitemunblendedcost"],
        "DiscountedUsage" => ["reservationneteffectivecost", "reservationeffectivecost"],
        "SavingsPlanCoveredUsage" => ["savingsplannetsavingsplaneffectivecost", "savingsplansavingsplaneffectivecost"],
        _ => return Ok(Verdict::Unrelated),
    };
    COLUMNS.read(row, (Aws.name(), &Aws), &cost, context)
}
