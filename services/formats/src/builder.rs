//! How a parser makes each form of a record's tree.

use std::borrow::Cow;

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use serde_json::{Map, Value};

use crate::node::BorrowedValue;

/// Room for the members of most objects, so that their lists need not move.
const USUAL_MEMBERS: usize = 8;

pub trait Builder<'de>: Copy {
    type Node;
    type Items: Extend<Self::Node>;
    type Members;

    /// Of a null, a boolean or a number.
    fn scalar(self, value: Value) -> Self::Node;
    fn text(self, text: Cow<'de, str>) -> Self::Node;

    fn begin_array(self) -> Self::Items;
    fn end_array(self, items: Self::Items) -> Self::Node;

    fn begin_object(self) -> Self::Members;
    fn add_member(self, members: &mut Self::Members, key: Cow<'de, str>, value: Self::Node);
    fn end_object(self, members: Self::Members) -> Self::Node;
}

#[derive(Clone, Copy)]
pub struct Owned;

#[derive(Clone, Copy)]
pub struct InArena<'a>(pub &'a Bump);

impl<'de> Builder<'de> for Owned {
    type Node = Value;
    type Items = Vec<Value>;
    type Members = Map<String, Value>;

    fn scalar(self, value: Value) -> Value {
        value
    }

    fn text(self, text: Cow<'de, str>) -> Value {
        text.into()
    }

    fn begin_array(self) -> Self::Items {
        Vec::new()
    }

    fn end_array(self, items: Self::Items) -> Value {
        Value::Array(items)
    }

    fn begin_object(self) -> Self::Members {
        Map::new()
    }

    fn add_member(self, members: &mut Self::Members, key: Cow<'de, str>, value: Value) {
        members.insert(key.into(), value);
    }

    fn end_object(self, members: Self::Members) -> Value {
        Value::Object(members)
    }
}

impl<'a> InArena<'a> {
    fn keep(self, text: Cow<'a, str>) -> &'a str {
        match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.0.alloc_str(&text),
        }
    }
}

impl<'a> Builder<'a> for InArena<'a> {
    type Node = BorrowedValue<'a>;
    type Items = ArenaVec<'a, Self::Node>;
    type Members = ArenaVec<'a, (&'a str, Self::Node)>;

    fn scalar(self, value: Value) -> Self::Node {
        match value {
            Value::Bool(value) => BorrowedValue::Bool(value),
            Value::Number(number) => BorrowedValue::Number(number),
            _ => BorrowedValue::Null,
        }
    }

    fn text(self, text: Cow<'a, str>) -> Self::Node {
        BorrowedValue::Text(self.keep(text))
    }

    fn begin_array(self) -> Self::Items {
        ArenaVec::new_in(self.0)
    }

    fn end_array(self, items: Self::Items) -> Self::Node {
        BorrowedValue::Array(items.into_bump_slice())
    }

    fn begin_object(self) -> Self::Members {
        ArenaVec::with_capacity_in(USUAL_MEMBERS, self.0)
    }

    fn add_member(self, members: &mut Self::Members, key: Cow<'a, str>, value: Self::Node) {
        members.push((self.keep(key), value));
    }

    fn end_object(self, members: Self::Members) -> Self::Node {
        BorrowedValue::Object(members.into_bump_slice())
    }
}
