//! Bills, as FOCUS and as AWS's Cost and Usage Report.

use std::time::Duration;

use model::Time;

use super::aws::ACCOUNT;

const FOCUS_HEADER: &str = "BilledCost,BillingCurrency,BillingPeriodStart,ChargeCategory,ChargePeriodEnd,ChargePeriodStart,\
    CommitmentDiscountStatus,EffectiveCost,PricingUnit,ProviderName,RegionId,ResourceId,SubAccountId,Tags,x_SkuDetails";

const CUR_HEADER: &str = "bill/BillingPeriodStartDate,lineItem/UsageAccountId,lineItem/LineItemType,lineItem/UsageStartDate,\
    lineItem/UsageEndDate,lineItem/ResourceId,lineItem/CurrencyCode,lineItem/UnblendedCost,product/regionCode,pricing/unit,\
    reservation/EffectiveCost,savingsPlan/SavingsPlanEffectiveCost";

#[derive(Clone)]
pub struct Row {
    pub provider: &'static str,
    pub account: String,
    pub region: &'static str,
    pub resource: String,
    /// FOCUS's category, or the report's type of line.
    pub kind: &'static str,
    pub start: Time,
    pub hours: u64,
    pub cost: f64,
    pub unit: &'static str,
    pub details: &'static str,
}

impl Row {
    /// For an hour of something of AWS's.
    pub fn new(resource: &str, start: Time, cost: f64) -> Self {
        let (account, resource) = (ACCOUNT.into(), resource.into());
        Self {
            provider: "AWS",
            account,
            region: "us-west-2",
            resource,
            kind: "Usage",
            start,
            hours: 1,
            cost,
            unit: "Hours",
            details: "NULL",
        }
    }

    /// The same for each of so many hours.
    pub fn hourly(&self, hours: u64) -> Vec<Self> {
        (0..hours).map(|hour| Self { start: self.start + Duration::from_hours(hour), ..self.clone() }).collect()
    }

    fn times(&self) -> [String; 3] {
        [
            self.start.format("%Y-%m-01T00:00:00Z"),
            self.start.to_string(),
            (self.start + Duration::from_hours(self.hours)).to_string(),
        ]
    }
}

/// A commitment covers each row, so nothing is billed for it.
pub fn focus(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let (Row { provider, account, region, resource, kind, cost, unit, details, .. }, [month, start, end]) =
            (row, row.times());
        format!(
            "0,USD,{month},{kind},{end},{start},Used,{cost:E},{unit},{provider},{region},{resource},{account},\"{{\"\"a\"\": 1}}\",{details}\n"
        )
    };
    format!("{FOCUS_HEADER}\n{}", String::from_iter(rows.iter().map(line)))
}

pub fn cur(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let (Row { account, region, resource, kind, cost, unit, .. }, [month, start, end]) = (row, row.times());
        let [unblended, reserved, planned] = match *kind {
            "DiscountedUsage" => [0.0, *cost, 0.0],
            "SavingsPlanCoveredUsage" => [9.0, 0.0, *cost],
            _ => [*cost, 0.0, 0.0],
        };
        format!(
            "{month},{account},{kind},{start},{end},{resource},USD,{unblended},{region},{unit},{reserved},{planned}\n"
        )
    };
    format!("{CUR_HEADER}\n{}", String::from_iter(rows.iter().map(line)))
}
