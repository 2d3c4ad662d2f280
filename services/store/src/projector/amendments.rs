//! What a step has for each subject, sorted by subject.

use model::{Subject, Time};
use serde::{Deserialize, Serialize};

use crate::sorter::{Sorter, SpillFolder};
use crate::tables::events::DeltaChange;
use crate::{Result, encoding};

/// For each of the two sorters.
const MEMORY: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
pub enum Amendment<'a> {
    /// Or a sighting.
    Event {
        #[serde(borrow, with = "serde_bytes")]
        encoded: &'a [u8],
        position: i64,
        recorded_at: Time,
    },
    Delta(DeltaChange),
}

/// VMs are filed last, so that each can go into the pipeline while it is at hand.
pub struct Amendments {
    pub of_vms: Sorter,
    pub of_others: Sorter,
    /// Of the last one, and kept for its room.
    encoded: Vec<u8>,
}

impl Amendments {
    pub fn new(folder: &SpillFolder) -> Self {
        Self { of_vms: Sorter::new(folder, MEMORY), of_others: Sorter::new(folder, MEMORY), encoded: Vec::new() }
    }

    pub fn add(&mut self, subject: Subject, amendment: &Amendment) -> Result<()> {
        let sorter = if subject.vm().is_some() { &mut self.of_vms } else { &mut self.of_others };
        encoding::encode_into(amendment, &mut self.encoded)?;
        sorter.insert(String::from(subject).as_bytes(), &self.encoded)
    }
}
