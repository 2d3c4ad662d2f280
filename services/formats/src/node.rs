//! A record's tree has two forms: one that owns its text, and one that borrows it from the input, for the records that come
//! by the million. Readers can be written for both.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Number, Value};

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

/// How a parser makes one.
pub trait Build<'de>: Sized {
    type Members: Default + Extend<(Self::Key, Self)>;
    type Key: From<Cow<'de, str>>;

    /// Of a null, a boolean or a number.
    fn scalar(value: Value) -> Self;
    fn text(text: Cow<'de, str>) -> Self;
    fn array(items: Vec<Self>) -> Self;
    fn object(members: Self::Members) -> Self;
}

pub enum BorrowedValue<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    Array(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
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

impl<'de> Build<'de> for Value {
    type Members = Map<String, Self>;
    type Key = String;

    fn scalar(value: Value) -> Self {
        value
    }

    fn text(text: Cow<'de, str>) -> Self {
        text.into()
    }

    fn array(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn object(members: Self::Members) -> Self {
        Self::Object(members)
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
        let members = if let Self::Object(members) = self { members.as_slice() } else { &[] };
        members.iter().map(|(key, value)| (&**key, value))
    }

    fn null<'a>() -> &'a Self {
        &Self::Null
    }
}

impl<'de> Build<'de> for BorrowedValue<'de> {
    type Members = Vec<(Self::Key, Self)>;
    type Key = Cow<'de, str>;

    fn scalar(value: Value) -> Self {
        match value {
            Value::Bool(value) => Self::Bool(value),
            Value::Number(number) => Self::Number(number),
            _ => Self::Null,
        }
    }

    fn text(text: Cow<'de, str>) -> Self {
        Self::Text(text)
    }

    fn array(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn object(members: Self::Members) -> Self {
        Self::Object(members)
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
