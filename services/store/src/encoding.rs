//! The bytes of what the tables hold whole.

use ledger::{Dossier, Subject, Watched, event};
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Room for most values, so that their buffers need not grow.
const USUAL_ENCODING: usize = 128;
const USUAL_DOSSIER: usize = 4096;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::with_capacity(USUAL_ENCODING)).map_err(Error::damaged)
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
pub fn pack(dossier: &Dossier) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_DOSSIER);
    dossier.encode_raw(&mut bytes);
    lz4_flex::compress_prepend_size(&bytes)
}

pub fn unpack(bytes: &[u8]) -> Result<Dossier> {
    Dossier::decode(lz4_flex::decompress_size_prepended(bytes).map_err(Error::damaged)?.as_slice())
        .map_err(Error::damaged)
}

/// A key of eight bytes for what would be long in an index.
pub fn hash(bytes: &[u8]) -> i64 {
    i64::from_le_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0])
}

pub fn key(watched: &Watched) -> Result<i64> {
    encode(watched).map(|bytes| hash(&bytes))
}

/// The text itself, unless it is too long for an index.
pub fn indexable(text: String) -> String {
    if text.len() > Subject::LONGEST { event::digest(&[text.as_bytes()]) } else { text }
}
