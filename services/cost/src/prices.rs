//! What an hour of a VM costs, by the user's word.

use std::collections::BTreeMap;

use model::ResourceKind;
use serde::Deserialize;

use crate::amount::Basis;
use crate::list_prices;
use crate::resource_prices::{self, ResourceSort};
use crate::tariff::Rate;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, PriceEntry>")]
pub struct Prices {
    currency: Option<String>,
    hourly: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the price of an hour, such as 0.096")]
enum PriceEntry {
    Price(f64),
    Text(String),
    /// What TOML makes of `m5.large` without quotes.
    Dotted(BTreeMap<String, PriceEntry>),
}

impl Prices {
    /// That of the user's prices.
    pub fn currency(&self) -> &str {
        self.currency.as_deref().unwrap_or(list_prices::CURRENCY)
    }

    /// What a type costs, where no bill is asked.
    pub fn rate(&self, provider: &str, instance_type: Option<&str>) -> Option<Rate> {
        let listed =
            || Some(Rate::new(list_prices::hourly(provider, instance_type?)?, list_prices::CURRENCY, Basis::Estimated));
        self.configured(provider, instance_type).or_else(listed)
    }

    /// The same, of a resource. The user's price of a disk is for each GiB.
    pub fn resource_rate(&self, resource: ResourceSort) -> Option<Rate> {
        let ResourceSort { provider, kind, .. } = resource;
        let names = resource.resource_type.map(|name| format!("{kind}/{name}")).into_iter().chain([kind.to_string()]);
        let mut keys = names.flat_map(|name| [format!("{provider}:{name}"), name]);
        let Some(hourly) = keys.find_map(|key| self.hourly.get(&key)) else {
            return Some(Rate::new(resource_prices::hourly(resource)?, list_prices::CURRENCY, Basis::Estimated));
        };
        let units = if kind == ResourceKind::Disk { resource.size_gib? } else { 1 };
        Some(Rate::new(hourly * f64::from(units), self.currency(), Basis::Configured))
    }

    /// The first that is given: for the type on this provider, for the type, or for all of the provider's VMs.
    fn configured(&self, provider: &str, instance_type: Option<&str>) -> Option<Rate> {
        let of_type = |name| self.hourly.get(&format!("{provider}:{name}")).or(self.hourly.get(name));
        let hourly = instance_type.and_then(of_type).or(self.hourly.get(provider))?;
        Some(Rate::new(*hourly, self.currency(), Basis::Configured))
    }

    fn add(&mut self, key: String, entry: PriceEntry) -> Result<(), String> {
        match entry {
            PriceEntry::Text(currency) if key == "currency" => self.currency = Some(currency),
            PriceEntry::Price(price) if price.is_finite() && price >= 0.0 => drop(self.hourly.insert(key, price)),
            PriceEntry::Dotted(entries) => {
                entries.into_iter().try_for_each(|(rest, entry)| self.add(format!("{key}.{rest}"), entry))?
            }
            _ => return Err(format!("the price of {key:?} must be a number that is not negative, such as 0.096")),
        }
        Ok(())
    }
}

impl TryFrom<BTreeMap<String, PriceEntry>> for Prices {
    type Error = String;

    fn try_from(entries: BTreeMap<String, PriceEntry>) -> Result<Self, String> {
        let mut prices = Self::default();
        entries.into_iter().try_for_each(|(key, entry)| prices.add(key, entry)).map(|()| prices)
    }
}
