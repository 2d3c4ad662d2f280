//! What comes of reading a file, and of putting listings together.

use std::collections::BTreeSet;

use model::validity;
use proto::{Event, Evidence};

use crate::refusal::Refusal;

#[derive(Debug, Default)]
pub struct FileReport {
    /// Whether any record was of a source that vmledger knows.
    pub is_known: bool,
    pub records: u64,
    pub skipped: u64,
    pub refusals: Vec<Refusal>,
    /// How many were refused besides those.
    pub more_refusals: u64,
    pub remarks: BTreeSet<&'static str>,
}

#[derive(Default)]
pub struct ListingsReport {
    /// In an order in which each listing follows what it refers to.
    pub events: Vec<Event>,
    /// For the user: what was taken to be what.
    pub remarks: Vec<String>,
    pub refusals: Vec<Refusal>,
}

impl ListingsReport {
    /// Takes the event if a log can hold it, and tells whether it can.
    pub fn offer(&mut self, event: Event) -> bool {
        let Err(invalid) = validity::check(&event) else {
            self.events.push(event);
            return true;
        };
        let Evidence { file, record, .. } = event.evidence.unwrap_or_default();
        self.refusals.push(Refusal { file, record: (record > 0).then_some(record), cause: invalid.into() });
        false
    }
}
