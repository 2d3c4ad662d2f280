use std::fmt;

use serde::{Deserialize, Serialize};

use crate::database::Row;
use crate::sql::Cell;
use crate::{Result, encoding};

/// Most ids are 32 hexadecimal digits, and are kept in half as many bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EventId {
    Digest([u8; 16]),
    Text(String),
}

impl EventId {
    pub fn of(row: &Row, column: &str) -> Result<Self> {
        encoding::decode(row.bytes(column)?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("an id is plain data")
    }
}

impl From<&str> for EventId {
    fn from(id: &str) -> Self {
        let is_digest = id.len() == 32 && id.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        match is_digest.then(|| u128::from_str_radix(id, 16)) {
            Some(Ok(digest)) => Self::Digest(digest.to_be_bytes()),
            _ => Self::Text(id.into()),
        }
    }
}

impl From<&EventId> for Cell {
    fn from(id: &EventId) -> Self {
        id.to_bytes().into()
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Digest(digest) => write!(f, "{:032x}", u128::from_be_bytes(*digest)),
            Self::Text(id) => f.write_str(id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_id_comes_back_as_it_was() {
        for id in ["", "e1", &"0".repeat(32), &"0f".repeat(16), &"0F".repeat(16), &format!("+{}", "f".repeat(31))] {
            assert_eq!(EventId::from(id).to_string(), id);
        }
    }
}
