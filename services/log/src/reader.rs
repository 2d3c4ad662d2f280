//! Reads the log in order of arrival, a stretch at a time.

use proto::Event;

use crate::kafka::Lanes;
use crate::{Bookmark, Frontier, Log, Position, Result};

/// A stretch ends once its events take this much memory, however few they are.
pub(crate) const MOST_FOOTPRINT: usize = 32 << 20;

pub struct Reader {
    log: Log,
    bookmark: Bookmark,
    lanes: Option<Lanes>,
}

/// The events at one position. They may lack their evidence.
pub struct Block {
    pub position: Position,
    pub events: Vec<Event>,
}

/// A message that another producer wrote, and that is no valid event.
pub struct Unreadable {
    /// Retracting this dismisses it.
    pub batch: String,
    pub recorded_at: ledger::Time,
    pub problem: String,
}

/// All that lies between two bookmarks.
pub struct Stretch {
    pub from: Bookmark,
    pub to: Bookmark,
    pub blocks: Vec<Block>,
    pub unreadable: Vec<Unreadable>,
}

impl Stretch {
    /// It has nothing.
    pub fn at(bookmark: Bookmark) -> Self {
        Self { from: bookmark.clone(), to: bookmark, blocks: Vec::new(), unreadable: Vec::new() }
    }
}

impl Reader {
    pub(crate) fn new(log: Log, bookmark: Bookmark) -> Self {
        Self { log, bookmark, lanes: None }
    }

    pub fn bookmark(&self) -> &Bookmark {
        &self.bookmark
    }

    /// Goes forward in the position's partition, unless it has come that far.
    pub fn skip_to(&mut self, position: Position) {
        self.bookmark.next.advance(position.partition, position.offset);
    }

    /// Stops once it has `enough` events. `None` if it has come as far as `up_to`, which must not be beyond the head.
    pub async fn read(&mut self, up_to: &Frontier, enough: usize) -> Result<Option<Stretch>> {
        if self.bookmark.next.covers(up_to) {
            return Ok(None);
        }
        let stretch = match &self.log {
            Log::Embedded(log) => log.read(self.bookmark.clone(), up_to, enough).await?,
            Log::Kafka(log) => {
                // After an error, or if this is cancelled, the next read starts with new lanes.
                let mut lanes = self.lanes.take().map_or_else(|| log.lanes(), Ok)?;
                let (from, up_to) = (self.bookmark.clone(), up_to.clone());
                let reading = move || lanes.read(from, &up_to, enough).map(|stretch| (stretch, lanes));
                let (stretch, lanes) = tokio::task::spawn_blocking(reading).await??;
                self.lanes = Some(lanes);
                stretch
            }
        };
        self.bookmark = stretch.to.clone();
        Ok(Some(stretch))
    }
}

impl Drop for Reader {
    /// Closing a consumer blocks.
    fn drop(&mut self) {
        if let (Some(lanes), Ok(runtime)) = (self.lanes.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| drop(lanes));
        }
    }
}
