//! Bounds the memory that one answer of a source can take, as text and when it is parsed.

use std::io;

use formats::{Cause, Limit};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::failure::Failure;

/// In bytes. A page of any source is far smaller.
pub const LARGEST: usize = 96 << 20;
const MOST_ITEMS: usize = 1_000_000;

pub fn too_large() -> Failure {
    Failure::permanent(format!("the answer is larger than {} MiB", LARGEST >> 20))
}

pub async fn read(
    input: impl AsyncRead + Unpin,
    broken: impl FnOnce(io::Error) -> Failure,
) -> Result<Vec<u8>, Failure> {
    let mut answer = Vec::new();
    input.take(LARGEST as u64 + 1).read_to_end(&mut answer).await.map_err(broken)?;
    if answer.len() > LARGEST { Err(too_large()) } else { Ok(answer) }
}

pub fn json(answer: &[u8]) -> Result<Value, Failure> {
    formats::parse_json(answer).map_err(|cause| match cause {
        Cause::PastLimit(Limit::ParsedSize(most)) => {
            Failure::permanent(format!("the answer would take over {most} of memory"))
        }
        cause => Failure::permanent(format!("the answer cannot be used: {cause}")),
    })
}

/// The fields that `T` names. The rest takes no memory.
pub fn fields<'a, T: Deserialize<'a>>(answer: &'a [u8]) -> Result<T, Failure> {
    serde_json::from_slice(answer).map_err(|error| Failure::permanent(format!("the answer cannot be used: {error}")))
}

/// The items of a list in an answer. Unlike a `Vec`, it cannot be made to take many times the answer's size.
pub struct Items<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Items<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(from)?.get();
        let count = serde_json::from_str::<Vec<IgnoredAny>>(text).map_err(D::Error::custom)?.len();
        if count > MOST_ITEMS {
            return Err(D::Error::custom(format!("a list has over {MOST_ITEMS} items")));
        }
        serde_json::from_str(text).map(Self).map_err(D::Error::custom)
    }
}
