//! The bytes of a block.

use std::io;

use ledger::Time;
use prost::Message;
use proto::{Event, Events, Evidence};

use crate::Error;

/// Higher levels take much longer, and save next to nothing on events.
const COMPRESSION_LEVEL: i32 = 1;

/// Encodes events as they come, while they are still in the processor's cache.
#[derive(Default)]
pub struct Packer {
    events: usize,
    body: Vec<u8>,
    evidence: Vec<u8>,
}

/// Events that are ready to be appended. Making this is most of the work, so callers can spread it over threads.
pub struct Packed {
    pub events: usize,
    pub(crate) body: Vec<u8>,
    pub(crate) evidence: Vec<u8>,
}

impl Packer {
    /// Returns how many it then has.
    pub fn push(&mut self, mut event: Event) -> usize {
        let evidence = event.evidence.take().unwrap_or_default();
        prost::encoding::encode_varint(evidence.encoded_len() as u64, &mut self.evidence);
        evidence.encode_raw(&mut self.evidence);
        // As one more of the `events` in an `Events`.
        prost::encoding::message::encode(1, &event, &mut self.body);
        self.events += 1;
        self.events
    }

    /// Leaves it empty.
    pub fn pack(&mut self) -> Result<Packed, Error> {
        let [body, evidence] =
            [&mut self.body, &mut self.evidence].map(|bytes| compress(bytes).inspect(|_| bytes.clear()));
        let (body, evidence) = (body.map_err(Error::Pack)?, evidence.map_err(Error::Pack)?);
        Ok(Packed { events: std::mem::take(&mut self.events), body, evidence })
    }
}

impl Packed {
    pub fn new(events: Vec<Event>) -> Result<Self, Error> {
        let mut packer = Packer::default();
        for event in events {
            packer.push(event);
        }
        packer.pack()
    }
}

pub fn unpack(body: &[u8], recorded_at: Time) -> io::Result<Vec<Event>> {
    let Events { mut events } = Events::decode(zstd::decode_all(body)?.as_slice())?;
    events.iter_mut().for_each(|event| event.recorded_at = Some(recorded_at.into()));
    Ok(events)
}

pub fn attach(evidence: &[u8], events: &mut [Event]) -> io::Result<()> {
    let evidence = zstd::decode_all(evidence)?;
    let mut rest = evidence.as_slice();
    for event in events {
        event.evidence = Some(Evidence::decode_length_delimited(&mut rest)?).filter(|it| *it != Evidence::default());
    }
    Ok(())
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}
