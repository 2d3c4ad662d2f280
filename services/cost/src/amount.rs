//! Sums of money. Currencies are never converted, and so never added to each other.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::tariff::Rate;

pub const HOURS_IN_A_MONTH: f64 = 730.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = CostBasis)]
pub enum Basis {
    /// From `[prices]`.
    Configured,
    /// From the VM's own rows in a bill.
    Billed,
    /// From the built-in list prices.
    Estimated,
    Mixed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Amount {
    pub amount: f64,
    pub currency: String,
    pub basis: Basis,
}

/// What one VM or resource, or several together, cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub per_hour: f64,
    /// Of 730 hours.
    pub per_month: f64,
    pub currency: String,
    pub basis: Basis,
    /// How many of the VMs have no price, and are left out.
    pub unpriced_vms: u64,
    /// The same, of the resources.
    pub unpriced_resources: u64,
    /// For a month, of the VMs that are priced in other currencies, and are left out.
    pub other_currencies: Vec<Amount>,
}

/// Adds up amounts, by currency.
#[derive(Clone, Default)]
pub struct Sum(BTreeMap<String, (f64, Basis)>);

impl Sum {
    pub fn add(&mut self, Amount { amount, currency, basis }: Amount) {
        let (sum, so_far) = self.0.entry(currency).or_insert((0.0, basis));
        *sum += amount;
        if *so_far != basis {
            *so_far = Basis::Mixed;
        }
    }

    /// The largest first, to six decimal places.
    pub fn amounts(self) -> Vec<Amount> {
        let amount = |(currency, (amount, basis))| Amount { amount: rounded(amount), currency, basis };
        let mut amounts: Vec<Amount> = self.0.into_iter().map(amount).collect();
        amounts.sort_by(|one, other| other.amount.total_cmp(&one.amount));
        amounts
    }
}

impl FromIterator<Amount> for Sum {
    fn from_iter<I: IntoIterator<Item = Amount>>(amounts: I) -> Self {
        let mut sum = Self::default();
        amounts.into_iter().for_each(|amount| sum.add(amount));
        sum
    }
}

impl Cost {
    /// Of so many VMs at each rate. `None` if none has a price.
    pub fn of(vms: impl IntoIterator<Item = (Option<Rate>, u64)>) -> Option<Self> {
        let (mut sum, mut unpriced_vms) = (Sum::default(), 0);
        for (rate, number) in vms.into_iter().filter(|&(_, number)| number > 0) {
            match rate {
                Some(rate) => sum.add(rate.over(HOURS_IN_A_MONTH * number as f64)),
                None => unpriced_vms += number,
            }
        }
        Self::of_sum(sum, unpriced_vms, 0)
    }

    /// The same, of resources.
    pub fn of_resources(resources: impl IntoIterator<Item = (Option<Rate>, u64)>) -> Option<Self> {
        Self::of(resources).map(|cost| Self { unpriced_resources: cost.unpriced_vms, unpriced_vms: 0, ..cost })
    }

    /// Of VMs that each have their own.
    pub fn total<'a>(vms: impl IntoIterator<Item = &'a Option<Self>>) -> Option<Self> {
        Self::total_with(vms, [])
    }

    /// The same, with resources.
    pub fn total_with<'a>(
        vms: impl IntoIterator<Item = &'a Option<Self>>,
        resources: impl IntoIterator<Item = &'a Option<Self>>,
    ) -> Option<Self> {
        let (mut sum, mut unpriced_vms, mut unpriced_resources) = (Sum::default(), 0, 0);
        let vms = vms.into_iter().map(|cost| (cost, true));
        for (cost, is_vm) in vms.chain(resources.into_iter().map(|cost| (cost, false))) {
            match cost {
                Some(cost) => {
                    sum.add(cost.rate().over(HOURS_IN_A_MONTH));
                    cost.other_currencies.iter().for_each(|other| sum.add(other.clone()));
                    unpriced_vms += cost.unpriced_vms;
                    unpriced_resources += cost.unpriced_resources;
                }
                None if is_vm => unpriced_vms += 1,
                None => unpriced_resources += 1,
            }
        }
        Self::of_sum(sum, unpriced_vms, unpriced_resources)
    }

    fn of_sum(monthly: Sum, unpriced_vms: u64, unpriced_resources: u64) -> Option<Self> {
        let mut amounts = monthly.amounts().into_iter();
        let Amount { amount: per_month, currency, basis } = amounts.next()?;
        let (per_hour, other_currencies) = (rounded(per_month / HOURS_IN_A_MONTH), amounts.collect());
        Some(Self { per_hour, per_month, currency, basis, unpriced_vms, unpriced_resources, other_currencies })
    }

    /// For a total that has taken in only the rate of one of its parts.
    pub fn count_unpriced_of(&mut self, part: &Self) {
        self.unpriced_vms += part.unpriced_vms;
        self.unpriced_resources += part.unpriced_resources;
    }

    pub fn rate(&self) -> Rate {
        Rate::new(self.per_month / HOURS_IN_A_MONTH, &self.currency, self.basis)
    }

    /// What to sort by. An unknown cost is less than any other.
    pub fn rank(cost: &Option<Self>) -> i64 {
        cost.as_ref().map_or(i64::MIN, |cost| (cost.per_month * 1e4) as i64)
    }

    /// For a column: `70.08 USD`, with a plus sign if that leaves anything out.
    pub fn monthly(&self) -> String {
        money(self.per_month, &self.currency) + if self.is_whole() { "" } else { " +" }
    }

    /// Whether its figure takes in all its VMs.
    pub fn is_whole(&self) -> bool {
        self.unpriced_vms == 0 && self.unpriced_resources == 0 && self.other_currencies.is_empty()
    }
}

/// Such as `1,401.60 USD a month (estimated), and 2 VMs with no price`.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", money(self.per_month, &self.currency))?;
        self.other_currencies
            .iter()
            .try_for_each(|other| write!(f, " and {}", money(other.amount, &other.currency)))?;
        let is_alike = self.other_currencies.iter().all(|other| other.basis == self.basis);
        write!(f, " a month ({})", if is_alike { self.basis } else { Basis::Mixed })?;
        match text::counts([(self.unpriced_vms as usize, "VM"), (self.unpriced_resources as usize, "resource")]) {
            Some(unpriced) => write!(f, ", and {unpriced} with no price"),
            None => Ok(()),
        }
    }
}

/// Such as `1,401.60 USD`.
pub fn money(amount: f64, currency: &str) -> String {
    let mut digits = format!("{:.2}", amount.abs());
    for position in (1..digits.len().saturating_sub(3)).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{}{digits} {currency}", if amount <= -0.005 { "-" } else { "" })
}

fn rounded(amount: f64) -> f64 {
    (amount * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let amounts = [0.004, 999.0, 1000.0, -123_456.789, 1_234_567.0].map(|amount| money(amount, "USD"));
        assert_eq!(amounts, ["0.00 USD", "999.00 USD", "1,000.00 USD", "-123,456.79 USD", "1,234,567.00 USD"]);
    }

    #[test]
    fn a_total_keeps_currencies_apart_and_says_what_it_leaves_out() {
        let rate = |hourly, currency, basis| Some(Rate::new(hourly, currency, basis));
        let (listed, billed) = (rate(0.1, "USD", Basis::Estimated), rate(1.0, "USD", Basis::Billed));
        for (vms, total) in [
            (vec![(listed.clone(), 2)], Some("146.00 USD a month (estimated)")),
            (
                vec![(listed.clone(), 1), (billed, 1), (None, 2)],
                Some("803.00 USD a month (mixed), and 2 VMs with no price"),
            ),
            (vec![(listed, 1), (rate(1.0, "EUR", Basis::Billed), 1)], Some("730.00 EUR and 73.00 USD a month (mixed)")),
            (vec![(None, 3)], None),
        ] {
            assert_eq!(Cost::of(vms).map(|cost| cost.to_string()).as_deref(), total);
        }
    }
}
