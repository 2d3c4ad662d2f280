//! The bytes of a block.

use std::io::{self, Write};

use ledger::Time;
use prost::Message;
use proto::{Event, Events, Evidence};

use crate::Packed;

pub fn pack(mut events: Vec<Event>) -> io::Result<Packed> {
    let mut evidence = Vec::new();
    for event in &mut events {
        event.evidence.take().unwrap_or_default().encode_length_delimited(&mut evidence)?;
    }
    Ok(Packed {
        events: events.len(),
        body: compress(&Events { events }.encode_to_vec())?,
        evidence: compress(&evidence)?,
    })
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
    let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
    encoder.write_all(bytes)?;
    encoder.finish()
}
