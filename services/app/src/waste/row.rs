use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WasteRow {
    /// The team, cluster or account. Null for the VMs that have none, and in the total.
    pub name: Option<String>,
    pub vms: u64,
    pub vm_hours: f64,
    /// The part of `vm_hours` that rests on suspected findings.
    pub suspected_vm_hours: f64,
    /// The part of `vm_hours` that has no price.
    pub unpriced_vm_hours: f64,
    /// Null unless every hour has a price. A stopped VM's hours cost nothing.
    pub cost: Option<f64>,
    /// Of the hours that have a price; null if none has.
    pub known_cost: Option<f64>,
}

/// A VM's time as an orphan, for as long as nothing that decides its price changed.
pub struct WastedTime {
    pub hours: f64,
    pub is_stopped: bool,
    pub is_suspected: bool,
    pub hourly_price: Option<f64>,
}

pub struct WastefulVm {
    /// Its team, cluster or account.
    pub name: Option<String>,
    pub times: Vec<WastedTime>,
}

impl WastedTime {
    fn cost(&self) -> Option<f64> {
        self.hourly_price.map(|price| if self.is_stopped { 0.0 } else { self.hours * price })
    }
}

impl WasteRow {
    pub(super) fn of(name: Option<String>, vms: &[WastefulVm]) -> Self {
        let times = || vms.iter().flat_map(|vm| &vm.times);
        let hours = |counts: fn(&&WastedTime) -> bool| sum(times().filter(counts).map(|time| time.hours));
        let unpriced = hours(|time| time.hourly_price.is_none());
        let known_cost = sum(times().filter_map(WastedTime::cost));
        Self {
            name,
            vms: vms.len() as u64,
            vm_hours: hours(|_| true).unwrap_or(0.0),
            suspected_vm_hours: hours(|time| time.is_suspected).unwrap_or(0.0),
            unpriced_vm_hours: unpriced.unwrap_or(0.0),
            cost: if unpriced.is_none() { known_cost } else { None },
            known_cost,
        }
    }

    /// Such as `12.40 USD`, `at least 3.10` or `unknown`.
    pub fn price_tag(&self, currency: &Option<String>) -> String {
        let amount = |cost: f64| format!("{cost:.2} {}", currency.as_deref().unwrap_or_default()).trim_end().to_owned();
        let at_least = || self.known_cost.map(|cost| format!("at least {}", amount(cost)));
        self.cost.map(amount).or_else(at_least).unwrap_or_else(|| "unknown".into())
    }
}

/// To four decimal places. `None` if there is nothing to add.
fn sum(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    numbers.reduce(|sum, number| sum + number).map(|sum| (sum * 1e4).round() / 1e4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_given_only_for_the_hours_that_have_a_price() {
        let time =
            |hourly_price, is_stopped| WastedTime { hours: 2.0, is_stopped, is_suspected: is_stopped, hourly_price };
        for (times, hours, suspected, price_tag) in [
            (vec![time(Some(0.5), false)], 2.0, 0.0, "1.00 USD"),
            (vec![time(Some(0.5), false), time(Some(0.5), true)], 4.0, 2.0, "1.00 USD"),
            (vec![time(Some(0.5), false), time(None, false)], 4.0, 0.0, "at least 1.00 USD"),
            (vec![time(None, false)], 2.0, 0.0, "unknown"),
        ] {
            let row = WasteRow::of(None, &[WastefulVm { name: None, times }]);
            assert_eq!(
                (row.vm_hours, row.suspected_vm_hours, &*row.price_tag(&Some("USD".into()))),
                (hours, suspected, price_tag)
            );
        }
    }
}
