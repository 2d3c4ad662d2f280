//! The built-in list prices. `docs/cost.md` says where they are from.

use std::collections::HashMap;
use std::sync::LazyLock;

pub const CURRENCY: &str = "USD";

pub const LIST_PRICE_BASIS: &str = "on-demand Linux list prices of mid-2026 in one US region";

/// By provider and type, in lower case.
static HOURLY: LazyLock<HashMap<String, f64>> = LazyLock::new(|| {
    let price = |line: &str| {
        let (key, price) = line.rsplit_once(',')?;
        Some((key.to_lowercase(), price.parse().ok().filter(|&price: &f64| price > 0.0)?))
    };
    include_str!("../list-prices.csv").lines().filter_map(price).collect()
});

pub fn hourly(provider: &str, instance_type: &str) -> Option<f64> {
    HOURLY.get(&format!("{provider},{instance_type}").to_lowercase()).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cloud_has_prices_under_the_names_that_its_listings_use() {
        assert_eq!(hourly("aws", "m5.large"), Some(0.096));
        assert!(hourly("azure", "standard_d2s_V3").is_some() && hourly("gcp", "e2-standard-4").is_some());
        assert_eq!(hourly("openstack", "m1.medium"), None);
    }
}
