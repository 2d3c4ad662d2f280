//! Builds a record's tree within a budget, and without the parts that nobody reads. Building is most of the cost.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::limits::Limits;
use crate::memory::{self, Budget, OBJECT, VALUE};
use crate::node::Build;
use crate::refusal::Cause;

/// A whole document, within the memory that one record may take by default.
pub fn parse_json(document: &[u8]) -> Result<Value, Cause> {
    Tree::whole(&Budget::without_waiting(&Limits::default())).of_json(document)
}

pub struct Tree<'a, N> {
    budget: &'a Budget,
    /// The members with such keys are left out, at any depth.
    is_unread: fn(&str) -> bool,
    node: PhantomData<N>,
}

impl<N> Clone for Tree<'_, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for Tree<'_, N> {}

#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, N> Tree<'a, N> {
    pub fn whole(budget: &'a Budget) -> Self {
        Self { budget, is_unread: |_| false, node: PhantomData }
    }

    pub fn without(self, is_unread: fn(&str) -> bool) -> Self {
        Self { is_unread, ..self }
    }

    pub fn of_json<'de>(self, bytes: &'de [u8]) -> Result<N, Cause>
    where
        N: Build<'de>,
    {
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

impl<'de, N: Build<'de>> DeserializeSeed<'de> for Tree<'_, N> {
    type Value = N;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<N, D::Error> {
        self.spend(VALUE)?;
        parser.deserialize_any(self)
    }
}

impl<'de, N: Build<'de>> Visitor<'de> for Tree<'_, N> {
    type Value = N;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<N, A::Error> {
        self.spend(OBJECT)?;
        let mut object = N::Members::default();
        while let Some(FieldName(key)) = members.next_key()? {
            if (self.is_unread)(&key) {
                members.next_value::<IgnoredAny>()?;
            } else {
                self.spend(VALUE + memory::of_text(&key))?;
                object.extend([(key.into(), members.next_value_seed(self)?)]);
            }
        }
        Ok(N::object(object))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<N, A::Error> {
        self.spend(VALUE)?;
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect::<Result<_, _>>().map(N::array)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<N, E> {
        self.spend(memory::of_text(text)).map(|()| N::text(text.to_owned().into()))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<N, E> {
        self.spend(memory::of_text(text)).map(|()| N::text(text.into()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<N, E> {
        Ok(N::scalar(value.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<N, E> {
        Ok(N::scalar(number.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<N, E> {
        Ok(N::scalar(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<N, E> {
        Ok(N::scalar(number.into()))
    }

    fn visit_unit<E>(self) -> Result<N, E> {
        Ok(N::scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<N, E> {
        Ok(N::scalar(Value::Null))
    }
}
