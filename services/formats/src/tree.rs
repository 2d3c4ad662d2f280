//! Builds a record's tree within a budget, and without the parts that nobody reads. Building is most of the cost.

use std::borrow::Cow;
use std::fmt;

use bumpalo::Bump;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::builder::{Builder, InArena, Owned};
use crate::limits::Limits;
use crate::memory::{self, Budget, OBJECT, VALUE};
use crate::refusal::Cause;

/// A whole document, within the memory that one record may take by default.
pub fn parse_json(document: &[u8]) -> Result<Value, Cause> {
    Tree::whole(&Budget::without_waiting(&Limits::default())).of_json(document)
}

#[derive(Clone, Copy)]
pub struct Tree<'a, B> {
    budget: &'a Budget,
    /// The members with such keys are left out, at any depth.
    is_unread: fn(&str) -> bool,
    builder: B,
}

#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Tree<'a, Owned> {
    pub fn whole(budget: &'a Budget) -> Self {
        Self { budget, is_unread: |_| false, builder: Owned }
    }
}

impl<'a> Tree<'a, InArena<'a>> {
    pub fn borrowed(budget: &'a Budget, arena: &'a Bump, is_unread: fn(&str) -> bool) -> Self {
        Self { budget, is_unread, builder: InArena(arena) }
    }
}

impl<B> Tree<'_, B> {
    pub fn of_json<'de>(self, bytes: &'de [u8]) -> Result<B::Node, Cause>
    where
        B: Builder<'de>,
    {
        let malformed = |problem: &dyn ToString| Cause::Malformed { syntax: "JSON", problem: problem.to_string() };
        let mut parser = serde_json::Deserializer::from_str(str::from_utf8(bytes).map_err(|error| malformed(&error))?);
        let parsed = self.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
        self.budget.check()?;
        parsed.map_err(|error| if error.is_eof() { Cause::CutOff } else { malformed(&error) })
    }

    fn spend<E: Error>(&self, bytes: usize) -> Result<(), E> {
        self.budget.spend(bytes).map_err(E::custom)
    }
}

impl<'de, B: Builder<'de>> DeserializeSeed<'de> for Tree<'_, B> {
    type Value = B::Node;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<B::Node, D::Error> {
        self.spend(VALUE)?;
        parser.deserialize_any(self)
    }
}

impl<'de, B: Builder<'de>> Visitor<'de> for Tree<'_, B> {
    type Value = B::Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<B::Node, A::Error> {
        self.spend(OBJECT)?;
        let mut object = self.builder.begin_object();
        while let Some(FieldName(key)) = members.next_key()? {
            if (self.is_unread)(&key) {
                members.next_value::<IgnoredAny>()?;
            } else {
                self.spend(VALUE + memory::of_text(&key))?;
                self.builder.add_member(&mut object, key, members.next_value_seed(self)?);
            }
        }
        Ok(self.builder.end_object(object))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<B::Node, A::Error> {
        self.spend(VALUE)?;
        let mut array = self.builder.begin_array();
        while let Some(item) = items.next_element_seed(self)? {
            array.extend([item]);
        }
        Ok(self.builder.end_array(array))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<B::Node, E> {
        self.spend(memory::of_text(text)).map(|()| self.builder.text(text.to_owned().into()))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<B::Node, E> {
        self.spend(memory::of_text(text)).map(|()| self.builder.text(text.into()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<B::Node, E> {
        Ok(self.builder.scalar(value.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<B::Node, E> {
        Ok(self.builder.scalar(number.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<B::Node, E> {
        Ok(self.builder.scalar(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<B::Node, E> {
        Ok(self.builder.scalar(number.into()))
    }

    fn visit_unit<E>(self) -> Result<B::Node, E> {
        Ok(self.builder.scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<B::Node, E> {
        Ok(self.builder.scalar(Value::Null))
    }
}
