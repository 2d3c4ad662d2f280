//! What one read of the log gives.

use std::io;

use model::Time;
use prost::Message;
use proto::{Event, Events};

use crate::error::{Error, Result};
use crate::position::{Checkpoint, Position};

/// A batch ends once its events take this much memory, however few they are.
pub(crate) const MOST_FOOTPRINT: usize = 32 << 20;

/// The events at one position. They may lack their evidence.
pub struct Block {
    pub position: Position,
    pub events: Vec<Event>,
}

/// The same, for a reader that decodes each event only where it needs that. They lack their evidence.
pub struct EncodedBlock {
    pub position: Position,
    /// Of those that have no time of their own.
    pub recorded_at: Time,
    /// An `Events`.
    pub(crate) bodies: Vec<u8>,
}

impl EncodedBlock {
    pub fn events(&self) -> impl Iterator<Item = Result<&[u8]>> {
        let mut rest = self.bodies.as_slice();
        std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| next_event(&mut rest).map_err(|cause| Error::damaged(self.position, cause)))
        })
    }
}

fn next_event<'a>(rest: &mut &'a [u8]) -> io::Result<&'a [u8]> {
    prost::encoding::decode_key(rest)?;
    let length = prost::decode_length_delimiter(&mut *rest)?;
    rest.split_off(..length).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

impl From<Block> for EncodedBlock {
    fn from(Block { position, mut events }: Block) -> Self {
        events.iter_mut().for_each(|event| event.evidence = None);
        Self { position, recorded_at: Time::MIN, bodies: Events { events }.encode_to_vec() }
    }
}

/// A message that another producer wrote, and that is no valid event.
pub struct Unreadable {
    /// Retracting this dismisses it.
    pub batch: String,
    pub recorded_at: Time,
    pub problem: String,
}

/// All that lies between two checkpoints.
pub struct ReadBatch<B = Block> {
    pub from: Checkpoint,
    pub to: Checkpoint,
    pub blocks: Vec<B>,
    pub unreadable: Vec<Unreadable>,
}

impl<B> ReadBatch<B> {
    /// It has nothing.
    pub fn at(checkpoint: Checkpoint) -> Self {
        Self { from: checkpoint.clone(), to: checkpoint, blocks: Vec::new(), unreadable: Vec::new() }
    }
}
