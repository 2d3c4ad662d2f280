//! A record's tree has two forms: one that owns its text, and one that borrows it from the input, for the records that come
//! by the million. Readers can be written for both.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

pub trait Node: Serialize + Sized {
    fn shape(&self) -> Shape<'_, Self>;

    /// Those of an object. If two have one key, the later counts.
    fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)>;

    fn null<'a>() -> &'a Self;
}

pub enum Shape<'a, N> {
    Null,
    Bool(bool),
    Number(&'a Number),
    Text(&'a str),
    Array(&'a [N]),
    Object,
}

/// Its lists are in an arena, as is any text that had escapes.
pub enum BorrowedValue<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(&'a str),
    Array(&'a [Self]),
    Object(&'a [(&'a str, Self)]),
}

impl Node for Value {
    fn shape(&self) -> Shape<'_, Self> {
        match self {
            Self::Null => Shape::Null,
            Self::Bool(value) => Shape::Bool(*value),
            Self::Number(number) => Shape::Number(number),
            Self::String(text) => Shape::Text(text),
            Self::Array(items) => Shape::Array(items),
            Self::Object(_) => Shape::Object,
        }
    }

    fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn null<'a>() -> &'a Self {
        &Self::Null
    }
}

impl Node for BorrowedValue<'_> {
    fn shape(&self) -> Shape<'_, Self> {
        match self {
            Self::Null => Shape::Null,
            Self::Bool(value) => Shape::Bool(*value),
            Self::Number(number) => Shape::Number(number),
            Self::Text(text) => Shape::Text(text),
            Self::Array(items) => Shape::Array(items),
            Self::Object(_) => Shape::Object,
        }
    }

    fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let members = if let Self::Object(members) = self { *members } else { &[] };
        members.iter().map(|(key, value)| (*key, value))
    }

    fn null<'a>() -> &'a Self {
        &Self::Null
    }
}

/// It is written as the owned form would be, with the keys in order.
impl Serialize for BorrowedValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) if members.is_sorted_by(|(one, _), (other, _)| one < other) => {
                serializer.collect_map(self.members())
            }
            Self::Object(_) => BTreeMap::from_iter(self.members()).serialize(serializer),
        }
    }
}
