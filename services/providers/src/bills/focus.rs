//! FOCUS 1.0 to 1.3.

use formats::{Cause, Context, Lenient, Sheet, Verdict};
use serde_json::Value;

use super::{Columns, cells};
use crate::provider::clouds;
use crate::registry::PROVIDERS;

pub const SHEET: Sheet = Sheet {
    columns: &["chargeperiodstart", "chargeperiodend", "effectivecost", "chargecategory"],
    reads: Some(&[
        "availabilityzone",
        "billingcurrency",
        "billingperiodstart",
        "chargedescription",
        "commitmentdiscountstatus",
        "consumedunit",
        "pricingunit",
        "providername",
        "regionid",
        "resourceid",
        "serviceprovidername",
        "skuid",
        "subaccountid",
        "xskudetails",
    ]),
    begin: |columns, context| COLUMNS.require_resources(columns, context),
    read,
};

const COLUMNS: Columns = Columns {
    resource: "resourceid",
    account: "subaccountid",
    region: &["regionid", "availabilityzone"],
    start: "chargeperiodstart",
    end: "chargeperiodend",
    billing_start: "billingperiodstart",
    currency: "billingcurrency",
    unit: &["pricingunit", "consumedunit"],
    item: &["skuid", "chargedescription", "pricingunit"],
    details: "xskudetails",
};

/// `BilledCost` would be zero for a VM that a commitment covers.
fn read(row: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let is = |column, word: &str| cells::text(row, column).eq_ignore_ascii_case(word);
    let provider = cells::first(row, &["serviceprovidername", "providername"]).to_lowercase();
    if provider.is_empty() && is("chargecategory", "Usage") {
        return Err(row.unexpected("providername", "a provider such as AWS"));
    }
    let cloud = clouds(PROVIDERS).find(|(_, cloud)| cloud.names_in_bills().iter().any(|name| provider.contains(name)));
    match cloud.filter(|_| is("chargecategory", "Usage") && !is("commitmentdiscountstatus", "Unused")) {
        Some(cloud) => COLUMNS.read(row, cloud, &["effectivecost"], context),
        None => Ok(Verdict::Unrelated),
    }
}
