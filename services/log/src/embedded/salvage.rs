//! Reads the blocks of a damaged log, and says which could not be read.

use std::fmt;
use std::ops::RangeInclusive;

use model::Time;

use super::{Embedded, position};
use crate::Block;

/// Where the end cannot be found, it is taken to lie before this many unreadable blocks in a row.
const MOST_TRIES: i64 = 10_000;

pub struct Salvage<'a> {
    log: &'a Embedded,
    next: i64,
    /// `None` if the damage hides it.
    end: Option<i64>,
    last_recorded_at: Option<Time>,
    pub losses: Vec<Loss>,
}

pub enum Loss {
    /// Of this block, whose events were saved.
    Evidence(i64),
    Blocks(LostBlocks),
}

pub struct LostBlocks {
    blocks: RangeInclusive<i64>,
    /// `None` unless each of the blocks still says.
    events: Option<i64>,
    /// When the blocks on either side were recorded.
    after: Option<Time>,
    before: Option<Time>,
    is_end_known: bool,
}

impl<'a> Salvage<'a> {
    pub async fn of(log: &'a Embedded) -> Self {
        let end = log.head().await.ok().map(|head| head.of(super::PARTITION));
        Self { log, next: 0, end, last_recorded_at: None, losses: Vec::new() }
    }

    /// The next block that can be read, with its evidence if that can be too.
    pub async fn next_block(&mut self) -> Option<Block> {
        let (first, mut lost_events) = (self.next, Some(0));
        let mut found = None;
        while found.is_none() && self.next < self.end.unwrap_or(first + MOST_TRIES) {
            match self.log.row(self.next).await.and_then(|row| Ok((row.recorded_at, row.unpack()?))) {
                Ok(sound) => found = Some(sound),
                Err(_) => lost_events = lost_events.zip(self.count(self.next).await).map(|(sum, more)| sum + more),
            }
            self.next += 1;
        }

        let blocks = first..=self.next - 1 - i64::from(found.is_some());
        let before = found.as_ref().map(|(recorded_at, _)| *recorded_at);
        if !blocks.is_empty() {
            let (after, is_end_known) = (self.last_recorded_at, found.is_some() || self.end.is_some());
            self.losses.push(Loss::Blocks(LostBlocks { blocks, events: lost_events, after, before, is_end_known }));
        }
        self.last_recorded_at = before;

        let mut block = Block { position: position(self.next - 1), events: found?.1.events };
        if self.log.add_evidence(&mut block).await.is_err() {
            self.losses.push(Loss::Evidence(block.position.offset));
        }
        Some(block)
    }

    async fn count(&self, block: i64) -> Option<i64> {
        sqlx::query_scalar("SELECT events FROM blocks WHERE position = ?")
            .bind(block)
            .fetch_one(&self.log.pool)
            .await
            .ok()
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LostBlocks { blocks, events, after, before, is_end_known } = match self {
            Self::Evidence(block) => return write!(f, "the evidence of block {block}, whose events were saved"),
            Self::Blocks(gap) => gap,
        };
        match (blocks.start(), blocks.end()) {
            (first, _) if !is_end_known => write!(f, "any blocks from {first} on")?,
            (first, last) if first == last => write!(f, "block {first}")?,
            (first, last) => write!(f, "blocks {first} to {last}")?,
        }
        events.iter().try_for_each(|&events| write!(f, ", with {}", text::count(events as usize, "event")))?;
        match (after, before) {
            (Some(after), Some(before)) => write!(f, ", recorded between {after} and {before}"),
            (Some(after), None) => write!(f, ", recorded after {after}"),
            (None, Some(before)) => write!(f, ", recorded before {before}"),
            (None, None) => Ok(()),
        }
    }
}
