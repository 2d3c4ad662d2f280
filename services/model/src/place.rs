use serde::{Deserialize, Serialize};

use crate::known;

/// Where a VM or a cluster is. What is unknown differs from nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub account: Option<String>,
    pub region: Option<String>,
    pub network: Option<String>,
}

impl Place {
    /// Whether it is in another account or region than all of the others.
    pub fn is_outside(&self, others: &[Self]) -> bool {
        self.differs(others, |place| &place.account) || self.differs(others, |place| &place.region)
    }

    pub fn is_in_another_network(&self, others: &[Self]) -> bool {
        self.differs(others, |place| &place.network)
    }

    pub fn may_share_network_with(&self, other: &Self) -> bool {
        let others = std::slice::from_ref(other);
        !self.is_outside(others) && !self.is_in_another_network(others)
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Whether its own part is known, some of the others' are, and none of those is the same.
    fn differs(&self, others: &[Self], field: fn(&Self) -> &Option<String>) -> bool {
        let is_any_known = others.iter().any(|other| field(other).is_some());
        field(self).is_some() && is_any_known && others.iter().all(|other| field(other) != field(self))
    }
}

impl From<&proto::Place> for Place {
    fn from(place: &proto::Place) -> Self {
        let field = |text| known(text).map(String::from);
        Self { account: field(&place.account), region: field(&place.region), network: field(&place.network) }
    }
}

impl From<Place> for proto::Place {
    fn from(Place { account, region, network }: Place) -> Self {
        let [account, region, network] = [account, region, network].map(Option::unwrap_or_default);
        Self { account, region, network }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_on_both_sides_can_differ() {
        let place = |account: Option<&str>| Place { account: account.map(String::from), ..Place::default() };
        for (own, others, is_outside) in [
            (Some("a"), vec![Some("b")], true),
            (Some("a"), vec![Some("b"), None], true),
            (Some("a"), vec![Some("b"), Some("a")], false),
            (Some("a"), vec![None], false),
            (Some("a"), vec![], false),
            (None, vec![Some("b")], false),
        ] {
            let places: Vec<Place> = others.iter().copied().map(place).collect();
            assert_eq!(place(own).is_outside(&places), is_outside, "{own:?} and {others:?}");
        }
    }
}
