//! Places in the log. Kafka's has several partitions, with an offset for each event. The embedded log has one, with an
//! offset for each block.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// As one number, a position has its offset in this many of the last bits.
const OFFSET_BITS: u32 = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub partition: i32,
    pub offset: i64,
}

impl From<Position> for i64 {
    fn from(Position { partition, offset }: Position) -> Self {
        Self::from(partition) << OFFSET_BITS | offset
    }
}

impl From<i64> for Position {
    fn from(number: i64) -> Self {
        Self { partition: (number >> OFFSET_BITS) as i32, offset: number & ((1 << OFFSET_BITS) - 1) }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the message at offset {} of partition {}", self.offset, self.partition)
    }
}

/// A cut across the log: the next offset of each partition, where that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frontier(BTreeMap<i32, i64>);

impl Frontier {
    /// The least that has come past the position.
    pub fn past(position: Position) -> Self {
        let mut frontier = Self::default();
        frontier.pass(position);
        frontier
    }

    pub fn is_start(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.distance_to(other) == 0
    }

    pub fn has_passed(&self, position: Position) -> bool {
        self.of(position.partition) > position.offset
    }

    pub fn pass(&mut self, position: Position) {
        self.advance(position.partition, position.offset + 1);
    }

    /// Comes as far as the other, wherever that is further.
    pub fn join(&mut self, other: &Self) {
        other.iter().for_each(|(partition, next)| self.advance(partition, next));
    }

    pub(crate) fn of(&self, partition: i32) -> i64 {
        self.0.get(&partition).copied().unwrap_or_default()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (i32, i64)> {
        self.0.iter().map(|(&partition, &next)| (partition, next))
    }

    pub(crate) fn advance(&mut self, partition: i32, next: i64) {
        if next > self.of(partition) {
            self.0.insert(partition, next);
        }
    }

    /// How many offsets the other has passed, and this has not.
    pub(crate) fn distance_to(&self, other: &Self) -> u64 {
        other.iter().map(|(partition, next)| next.saturating_sub(self.of(partition)).max(0).unsigned_abs()).sum()
    }
}

/// How far a log has been read, and what tells that log from another with the same offsets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub next: Frontier,
    /// Of each partition's first message, which a topic that was made anew lacks.
    pub(crate) first: Seals,
    /// Of the last that was read, which a partition that was cut short lacks.
    pub(crate) last: Seals,
}

/// By partition, a message's offset and hash.
pub(crate) type Seals = BTreeMap<i32, (i64, u64)>;

impl From<Frontier> for Checkpoint {
    fn from(next: Frontier) -> Self {
        Self { next, ..Self::default() }
    }
}

impl Checkpoint {
    pub(crate) fn seal(&mut self, position: Position, hash: u64) {
        self.next.pass(position);
        self.first.entry(position.partition).or_insert((position.offset, hash));
        self.last.insert(position.partition, (position.offset, hash));
    }
}
