//! The bytes of what the tables hold whole.

use std::collections::BTreeSet;

use engine::index::Key;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Room for most values, so that their buffers need not grow.
const USUAL_SIZE: usize = 256;

/// Each number is stored as its distance from the one before, which mostly takes one byte.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<i64>", into = "Vec<i64>")]
pub struct NumberSet(pub BTreeSet<i64>);

impl From<NumberSet> for Vec<i64> {
    fn from(NumberSet(numbers): NumberSet) -> Self {
        numbers.into_iter().scan(0, |last, number| Some(number - std::mem::replace(last, number))).collect()
    }
}

impl From<Vec<i64>> for NumberSet {
    fn from(gaps: Vec<i64>) -> Self {
        let add = |last: &mut i64, gap| {
            *last = last.saturating_add(gap);
            Some(*last)
        };
        Self(gaps.into_iter().scan(0, add).collect())
    }
}

pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::with_capacity(USUAL_SIZE)).map_err(Error::damaged)
}

/// It replaces what the buffer has.
pub fn encode_into(value: &impl Serialize, buffer: &mut Vec<u8>) -> Result<()> {
    buffer.clear();
    postcard::to_io(value, buffer).map(drop).map_err(Error::damaged)
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(Error::damaged)
}

/// Of values that were encoded one after the other.
pub fn decode_all<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let value;
        (value, bytes) = postcard::take_from_bytes(bytes).map_err(Error::damaged)?;
        values.push(value);
    }
    Ok(values)
}

pub fn key_of(value: &(impl Serialize + ?Sized)) -> Result<Key> {
    encode(value).map(|bytes| Key::of_bytes(&bytes))
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    lz4_flex::compress_prepend_size(bytes)
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    lz4_flex::decompress_size_prepended(bytes).map_err(Error::damaged)
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::damaged)
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(Error::damaged)
}
