//! What one read of the log gives.

use proto::Event;

use crate::position::{Checkpoint, Position};

/// A batch ends once its events take this much memory, however few they are.
pub(crate) const MOST_FOOTPRINT: usize = 32 << 20;

/// The events at one position. They may lack their evidence.
pub struct Block {
    pub position: Position,
    pub events: Vec<Event>,
}

/// A message that another producer wrote, and that is no valid event.
pub struct Unreadable {
    /// Retracting this dismisses it.
    pub batch: String,
    pub recorded_at: model::Time,
    pub problem: String,
}

/// All that lies between two checkpoints.
pub struct ReadBatch {
    pub from: Checkpoint,
    pub to: Checkpoint,
    pub blocks: Vec<Block>,
    pub unreadable: Vec<Unreadable>,
}

impl ReadBatch {
    /// It has nothing.
    pub fn at(checkpoint: Checkpoint) -> Self {
        Self { from: checkpoint.clone(), to: checkpoint, blocks: Vec::new(), unreadable: Vec::new() }
    }
}
