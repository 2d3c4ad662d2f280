use cost::{Amount, Basis, Rate, Sum, money};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WasteRow {
    /// What its VMs have in common, such as a team. Null for the VMs that have none, and in the total.
    pub name: Option<String>,
    pub vms: u64,
    pub vm_hours: f64,
    /// The part of `vm_hours` that rests on suspected findings.
    pub suspected_vm_hours: f64,
    /// The part of `vm_hours` that is of findings which are acknowledged, or of VMs which are kept.
    pub acknowledged_vm_hours: f64,
    /// The part of `vm_hours` that has no price.
    pub unpriced_vm_hours: f64,
    /// Null unless every hour has a price in `currency`. A stopped VM's hours cost only its disks.
    pub cost: Option<f64>,
    /// Of the hours that have a price in `currency`; null if none has.
    pub known_cost: Option<f64>,
    pub currency: String,
    /// Of `known_cost`.
    pub basis: Option<Basis>,
    /// Of the hours that are priced in other currencies.
    pub other_currencies: Vec<Amount>,
}

/// A VM's time as an orphan, for as long as nothing that decides its price changed.
pub struct WastedTime {
    pub hours: f64,
    pub is_suspected: bool,
    pub is_acknowledged: bool,
    pub cost: Option<Amount>,
}

pub struct WastefulVm {
    /// What it is grouped by.
    pub name: Option<String>,
    pub times: Vec<WastedTime>,
}

impl WastefulVm {
    /// A disk that it had at the end counts for all its hours.
    pub fn add_disk(&mut self, rate: &Rate) {
        let hours: f64 = self.times.iter().map(|time| time.hours).sum();
        if hours > 0.0 {
            self.times.push(WastedTime {
                hours: 0.0,
                is_suspected: false,
                is_acknowledged: false,
                cost: Some(rate.over(hours)),
            });
        }
    }
}

impl WasteRow {
    pub(super) fn of(name: Option<String>, vms: &[WastefulVm], currency: &str) -> Self {
        let times = || vms.iter().flat_map(|vm| &vm.times);
        let hours =
            |counts: fn(&&WastedTime) -> bool| rounded(times().filter(counts).fold(0.0, |sum, time| sum + time.hours));
        let mut other_currencies = times().filter_map(|time| time.cost.clone()).collect::<Sum>().amounts();
        let known = other_currencies.extract_if(.., |amount| amount.currency == currency).next();
        let known_cost = known.as_ref().map(|known| rounded(known.amount));
        Self {
            name,
            vms: vms.len() as u64,
            vm_hours: hours(|_| true),
            suspected_vm_hours: hours(|time| time.is_suspected),
            acknowledged_vm_hours: hours(|time| time.is_acknowledged),
            unpriced_vm_hours: hours(|time| time.cost.is_none()),
            cost: known_cost.filter(|_| other_currencies.is_empty() && times().all(|time| time.cost.is_some())),
            known_cost,
            currency: currency.into(),
            basis: known.map(|known| known.basis),
            other_currencies,
        }
    }

    /// Such as `12.40 USD`, `at least 3.10 USD and 2.00 EUR`, or `unknown`.
    pub fn price_tag(&self) -> String {
        let others = self.other_currencies.iter().map(|other| money(other.amount, &other.currency));
        let amounts: Vec<String> =
            self.known_cost.map(|cost| money(cost, &self.currency)).into_iter().chain(others).collect();
        match amounts.join(" and ") {
            amounts if amounts.is_empty() => "unknown".into(),
            amounts if self.unpriced_vm_hours > 0.0 => format!("at least {amounts}"),
            amounts => amounts,
        }
    }
}

/// To four decimal places.
fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_given_only_for_the_hours_that_have_a_price_in_its_currency() {
        let time = |currency: Option<&str>| {
            let cost = currency.map(|currency| Amount { amount: 1.0, currency: currency.into(), basis: Basis::Billed });
            WastedTime { hours: 2.0, is_suspected: false, is_acknowledged: false, cost }
        };
        for (currencies, cost, price_tag) in [
            (vec![Some("USD"), Some("USD")], Some(2.0), "2.00 USD"),
            (vec![Some("USD"), None], None, "at least 1.00 USD"),
            (vec![Some("EUR"), Some("USD")], None, "1.00 USD and 1.00 EUR"),
            (vec![None], None, "unknown"),
        ] {
            let row = WasteRow::of(
                None,
                &[WastefulVm { name: None, times: currencies.into_iter().map(time).collect() }],
                "USD",
            );
            assert_eq!((row.cost, &*row.price_tag()), (cost, price_tag));
        }
    }
}
