use serde::{Deserialize, Serialize};

use crate::Time;

/// When the ledger learned of something. Before `first` it knew nothing of it, and from `last` on all that it knows now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub first: Time,
    pub last: Time,
}

impl Recorded {
    pub const EMPTY: Self = Self { first: Time::MAX, last: Time::MIN };

    pub fn at(time: Time) -> Self {
        Self { first: time, last: time }
    }

    /// Of both things together.
    pub fn join(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

impl Default for Recorded {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl FromIterator<Self> for Recorded {
    fn from_iter<T: IntoIterator<Item = Self>>(all: T) -> Self {
        all.into_iter().fold(Self::EMPTY, Self::join)
    }
}
