//! A block's two columns of compressed events.

use std::io;

use model::Time;
use prost::Message;
use proto::{Event, Evidence};
use zstd::zstd_safe::CParameter;

use crate::EncodedBatch;

/// Higher levels take much longer, and save next to nothing on events.
const COMPRESSION_LEVEL: i32 = 1;
/// Twice that level's table, so that an actor is still remembered when it comes again.
const HASH_LOG: u32 = 15;

/// The events, and their evidence.
pub fn pack(encoded: &EncodedBatch) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.set_parameter(CParameter::HashLog(HASH_LOG))?;
    Ok((compressor.compress(&encoded.bodies)?, compressor.compress(&encoded.evidence)?))
}

pub fn unpack(body: &[u8], recorded_at: Time) -> io::Result<Vec<Event>> {
    let mut events = EncodedBatch::decode(&zstd::decode_all(body)?)?;
    for event in &mut events {
        event.recorded_at.get_or_insert(recorded_at.into());
    }
    Ok(events)
}

pub fn attach(evidence: &[u8], events: &mut [Event]) -> io::Result<()> {
    let evidence = zstd::decode_all(evidence)?;
    let mut rest = evidence.as_slice();
    for event in events {
        event.evidence =
            Some(Evidence::decode_length_delimited(&mut rest)?).filter(|evidence| *evidence != Evidence::default());
    }
    Ok(())
}
