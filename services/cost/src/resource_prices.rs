//! The built-in list prices of resources. `docs/cost.md` says where they are from.

use model::ResourceKind;

use crate::amount::HOURS_IN_A_MONTH;

/// What a resource's price goes by.
#[derive(Clone, Copy)]
pub struct ResourceSort<'a> {
    pub provider: &'a str,
    pub kind: ResourceKind,
    pub resource_type: Option<&'a str>,
    pub size_gib: Option<u32>,
    pub in_use: Option<bool>,
}

pub fn hourly(resource: ResourceSort) -> Option<f64> {
    include_str!("../resource-prices.csv")
        .lines()
        .find_map(|row| monthly(row, resource))
        .map(|price| price / HOURS_IN_A_MONTH)
}

/// `None` unless the row is for such a resource. An empty cell fits any.
fn monthly(row: &str, resource: ResourceSort) -> Option<f64> {
    let [provider, kind, resource_type, in_use, smallest, largest, each, per_gib] =
        row.split(',').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let has_size = || Some((smallest.parse().ok()?..=largest.parse().ok()?).contains(&resource.size_gib?));
    let fits = provider == resource.provider
        && kind.parse() == Ok(resource.kind)
        && (resource_type.is_empty() || resource.resource_type == Some(resource_type))
        && (in_use.is_empty() || in_use.parse().ok() == resource.in_use)
        && (smallest.is_empty() || has_size() == Some(true));
    let by_size = || Some(per_gib.parse::<f64>().ok()? * f64::from(resource.size_gib?));
    if fits { each.parse().ok().or_else(by_size) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_goes_by_type_size_and_use() {
        use ResourceKind::{Address, Disk};
        for (provider, kind, resource_type, size_gib, in_use, monthly) in [
            ("aws", Disk, "gp3", Some(100), None, Some(8.0)),
            ("aws", Disk, "gp3", None, None, None),
            ("aws", Disk, "gp9", Some(100), None, None),
            ("azure", Disk, "Premium_LRS", Some(127), None, Some(19.71)),
            ("azure", Disk, "Premium_LRS", Some(129), None, None),
            ("gcp", Address, "EXTERNAL", None, Some(false), Some(7.3)),
            ("gcp", Address, "EXTERNAL", None, Some(true), Some(3.65)),
        ] {
            let found = hourly(ResourceSort { provider, kind, resource_type: Some(resource_type), size_gib, in_use });
            assert_eq!(
                found.map(|hourly| (hourly * HOURS_IN_A_MONTH * 100.0).round() / 100.0),
                monthly,
                "{provider} {resource_type}"
            );
        }
    }
}
