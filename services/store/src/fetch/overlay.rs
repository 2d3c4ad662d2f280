//! How the store differed at an earlier time, beyond lacking what has been recorded since.

use std::collections::{BTreeMap, HashMap};

use engine::index::Key;
use model::listing::{ListingTime, Series};
use model::{Span, Subject, Time};

use crate::tables::events::DeltaChange;
use crate::tables::listing_times::TimeChanges;

/// By digest, the span and body of one key's entries. `None` hides the one that is stored.
pub type EntryChanges = HashMap<Key, Option<(Span, Vec<u8>)>>;

/// The default is of the store as it is.
pub struct Overlay {
    pub known_at: Time,
    pub deltas: HashMap<Subject, Vec<DeltaChange>>,
    pub listing_times: HashMap<Series, TimeChanges>,
    pub entries: HashMap<Key, EntryChanges>,
}

impl Default for Overlay {
    fn default() -> Self {
        Self { known_at: Time::MAX, deltas: HashMap::new(), listing_times: HashMap::new(), entries: HashMap::new() }
    }
}

impl Overlay {
    pub(super) fn listing_times(&self, series: &Series, mut stored: Vec<ListingTime>) -> Vec<ListingTime> {
        stored.retain(|listing| listing.recorded_at <= self.known_at);
        let Some(changes) = self.listing_times.get(series) else { return stored };
        let mut by_time: BTreeMap<Time, _> = stored.into_iter().map(|listing| (listing.at, Some(listing))).collect();
        by_time.extend(changes);
        by_time.into_values().flatten().collect()
    }
}
