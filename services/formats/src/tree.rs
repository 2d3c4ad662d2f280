//! Builds a record's tree within a budget, and without the parts that nobody reads. Building is most of the cost.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::limits::Limits;
use crate::memory::{self, Budget, OBJECT, VALUE};
use crate::refusal::Cause;

/// A whole document, within the memory that one record may take by default.
pub fn parse_json(document: &[u8]) -> Result<Value, Cause> {
    Tree::whole(&Budget::without_waiting(&Limits::default())).of_json(document)
}

#[derive(Clone, Copy)]
pub struct Tree<'a> {
    budget: &'a Budget,
    /// The members with such keys are left out, at any depth.
    is_unread: fn(&str) -> bool,
}

#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Tree<'a> {
    pub fn whole(budget: &'a Budget) -> Self {
        Self { budget, is_unread: |_| false }
    }

    pub fn without(self, is_unread: fn(&str) -> bool) -> Self {
        Self { is_unread, ..self }
    }

    pub fn of_json(self, bytes: &[u8]) -> Result<Value, Cause> {
        let malformed = |problem: &dyn ToString| Cause::Malformed { syntax: "JSON", problem: problem.to_string() };
        let mut parser = serde_json::Deserializer::from_str(str::from_utf8(bytes).map_err(|error| malformed(&error))?);
        let parsed = self.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
        self.budget.check()?;
        parsed.map_err(|error| if error.is_eof() { Cause::CutOff } else { malformed(&error) })
    }

    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        self.budget.spend(bytes).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Tree<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.spend(VALUE)?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Tree<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        self.spend(OBJECT)?;
        let mut object = Map::new();
        while let Some(FieldName(key)) = members.next_key()? {
            if (self.is_unread)(&key) {
                members.next_value::<IgnoredAny>()?;
            } else {
                self.spend(VALUE + memory::of_text(&key))?;
                object.insert(key.into_owned(), members.next_value_seed(self)?);
            }
        }
        Ok(Value::Object(object))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        self.spend(VALUE)?;
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        self.spend(memory::of_text(text)).map(|()| text.into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}
