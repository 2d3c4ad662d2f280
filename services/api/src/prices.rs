//! What an hour of a VM costs, by the user's word.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Entry>")]
pub struct Prices {
    pub(crate) currency: Option<String>,
    hourly: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the price of an hour, such as 0.096")]
enum Entry {
    Price(f64),
    Text(String),
    /// What TOML makes of `m5.large` without quotes.
    Dotted(BTreeMap<String, Entry>),
}

impl Prices {
    /// The first that is given: for the type on this provider, for the type, or for all of the provider's VMs.
    pub(crate) fn hourly(&self, provider: &str, instance_type: &str) -> Option<f64> {
        [&format!("{provider}:{instance_type}"), instance_type, provider]
            .iter()
            .find_map(|&key| self.hourly.get(key))
            .copied()
    }

    fn add(&mut self, key: String, entry: Entry) -> Result<(), String> {
        match entry {
            Entry::Text(currency) if key == "currency" => self.currency = Some(currency),
            Entry::Price(price) if price.is_finite() && price >= 0.0 => drop(self.hourly.insert(key, price)),
            Entry::Dotted(entries) => {
                entries.into_iter().try_for_each(|(rest, it)| self.add(format!("{key}.{rest}"), it))?
            }
            _ => return Err(format!("the price of {key:?} must be a number that is not negative, such as 0.096")),
        }
        Ok(())
    }
}

impl TryFrom<BTreeMap<String, Entry>> for Prices {
    type Error = String;

    fn try_from(entries: BTreeMap<String, Entry>) -> Result<Self, String> {
        let mut prices = Self::default();
        entries.into_iter().try_for_each(|(key, entry)| prices.add(key, entry)).map(|()| prices)
    }
}
