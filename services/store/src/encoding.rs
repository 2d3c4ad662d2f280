//! The bytes of what the tables hold whole.

use model::{EventSet, Subject, event};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Room for most values, so that their buffers need not grow.
const USUAL_VALUE: usize = 128;
const USUAL_EVENT_SET: usize = 4096;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::with_capacity(USUAL_VALUE)).map_err(Error::damaged)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(Error::damaged)
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::damaged)
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(Error::damaged)
}

/// A subject's events repeat each other's actors and places.
pub fn pack(events: &EventSet) -> Result<Vec<u8>> {
    let bytes = postcard::to_extend(events, Vec::with_capacity(USUAL_EVENT_SET)).map_err(Error::damaged)?;
    Ok(lz4_flex::compress_prepend_size(&bytes))
}

pub fn unpack(bytes: &[u8]) -> Result<EventSet> {
    decode(&lz4_flex::decompress_size_prepended(bytes).map_err(Error::damaged)?)
}

/// The text itself, unless it is too long for an index.
pub fn indexable(text: String) -> String {
    if text.len() > Subject::LONGEST { event::digest(&[text.as_bytes()]) } else { text }
}
