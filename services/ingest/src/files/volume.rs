//! Bounds what one import says about one subject, since all of a subject's events are in memory while it is folded.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

use bytesize::ByteSize;
use formats::{Cause, Limits};
use model::{event, footprint};
use proto::Event;

/// Subjects share counters, so that millions of them take no more room. It takes terabytes to fill one by chance.
const COUNTERS: u64 = 1 << 18;

pub struct Volumes {
    bytes: Vec<AtomicU64>,
    hasher: RandomState,
    most: ByteSize,
}

impl Volumes {
    pub fn new(limits: &Limits) -> Self {
        Self {
            bytes: (0..COUNTERS).map(|_| AtomicU64::new(0)).collect(),
            hasher: RandomState::new(),
            most: limits.history_size,
        }
    }

    pub fn add(&self, event: &Event) -> Result<(), Cause> {
        // Listings repeat a sighting, and the store keeps it once.
        if event::is_shared(event) {
            return Ok(());
        }
        let size = footprint::of_event(event) as u64;
        let counter = &self.bytes[(self.hasher.hash_one(&event.subject) % COUNTERS) as usize];
        if counter.fetch_add(size, Ordering::Relaxed) + size > self.most.as_u64() {
            return Err(Cause::LongHistory { subject: event.subject.clone(), most: self.most });
        }
        Ok(())
    }
}
