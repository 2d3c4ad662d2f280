//! Compares where VMs are. An account, a region or a network that is unknown differs from none.

use proto::Place;
use serde::{Deserialize, Serialize};

/// A [`Place`] as notes carry it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    account: String,
    region: String,
    network: String,
}

impl Site {
    pub fn of(place: &Place) -> Self {
        let Place { account, region, network } = place.clone();
        Self { account, region, network }
    }

    pub fn place(&self) -> Place {
        let Self { account, region, network } = self.clone();
        Place { account, region, network }
    }
}

/// Whether `value` is known, some of `others` are, and none of them is `value`.
pub fn differs<'a>(value: &str, others: impl IntoIterator<Item = &'a String>) -> bool {
    let known: Vec<_> = others.into_iter().filter(|other| !other.is_empty()).collect();
    !value.is_empty() && !known.is_empty() && known.iter().all(|other| *other != value)
}

/// Whether it is in another account or region than all of the places.
pub fn is_elsewhere(places: &[Place], place: &Place) -> bool {
    differs(&place.account, places.iter().map(|other| &other.account))
        || differs(&place.region, places.iter().map(|other| &other.region))
}

/// Whether the two may be in one network.
pub fn is_beside(one: &Place, other: &Place) -> bool {
    !is_elsewhere(std::slice::from_ref(one), other) && !differs(&one.network, [&other.network])
}
