//! Reads JSON as sources really write it: any field may be missing or null, and one API has several spellings.

use std::collections::BTreeMap;

use model::Time;

use crate::node::{Node, Shape};
use crate::refusal::Cause;

pub trait Lenient: Node {
    /// The value at a dotted path, whatever the letter case of its keys; else null.
    fn at(&self, path: &str) -> &Self {
        let (mut node, mut rest) = (self, path);
        while !rest.is_empty() {
            let key;
            (key, rest) = split_path(rest);
            node = member(node, key).unwrap_or(Self::null());
        }
        node
    }

    fn has(&self, path: &str) -> bool {
        !matches!(self.at(path).shape(), Shape::Null)
    }

    /// Empty unless it is a string.
    fn text(&self, path: &str) -> &str {
        if let Shape::Text(text) = self.at(path).shape() { text } else { "" }
    }

    /// The first of these that is a string with something in it.
    fn first_text(&self, paths: &[&str]) -> &str {
        paths.iter().map(|path| self.text(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// A string, or a number or boolean that should have been one.
    fn scalar(&self, path: &str) -> String {
        match self.at(path).shape() {
            Shape::Text(text) => text.into(),
            Shape::Number(number) => number.to_string(),
            Shape::Bool(value) => value.to_string(),
            _ => String::new(),
        }
    }

    /// A whole number, also one that was saved as text or with a point.
    fn number(&self, path: &str) -> Option<u64> {
        self.scalar(path).trim_end_matches(".0").parse().ok()
    }

    /// An array, one wrapped in `items` or `item`, or a lone value that stands for an array of one.
    fn list(&self, path: &str) -> &[Self] {
        let value = self.at(path);
        let wrapped = |key| value.members().rfind(|&(name, _)| name == key);
        match (value.shape(), wrapped("items").or_else(|| wrapped("item"))) {
            (Shape::Array(items), _) => items,
            (_, Some((_, items))) => items.list(""),
            (Shape::Null | Shape::Text(""), _) => &[],
            (Shape::Object, _) if value.members().next().is_none() => &[],
            _ => std::slice::from_ref(value),
        }
    }

    /// An object of scalars.
    fn map(&self, path: &str) -> BTreeMap<String, String> {
        self.at(path).members().map(|(key, value)| (key.into(), value.scalar(""))).collect()
    }

    /// Text, or seconds or milliseconds since 1970. A language's zero time is no time.
    fn time(&self, path: &str) -> Option<Time> {
        /// As seconds this is the year 5138, and as milliseconds 1973.
        const MILLISECONDS_FROM: f64 = 1e11;
        let time = match self.at(path).shape() {
            Shape::Text(text) => Time::parse(text)?,
            Shape::Number(number) => {
                let number = number.as_f64()?;
                Time::from_millis(if number < MILLISECONDS_FROM { number * 1000.0 } else { number } as i64)
            }
            _ => return None,
        };
        (Time::from_millis(0)..Time::LATEST).contains(&time).then_some(time)
    }

    fn required_time(&self, field: &'static str) -> Result<Time, Cause> {
        self.time(field).ok_or_else(|| self.unexpected(field, "a time such as 2026-02-10T08:00:00Z"))
    }

    fn unexpected(&self, field: &'static str, expected: &'static str) -> Cause {
        let found = match self.at(field).shape() {
            Shape::Null => "missing".into(),
            Shape::Object => "an object".into(),
            Shape::Array(_) => "an array".into(),
            _ => serde_json::to_string(self.at(field)).unwrap_or_default().chars().take(80).collect(),
        };
        Cause::Field { field, found, expected }
    }
}

impl<N: Node> Lenient for N {}

/// Its first key, and the rest.
#[inline]
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    // Paths are short, so this is quicker than `split_once`.
    path.bytes().position(|byte| byte == b'.').map_or((path, ""), |dot| (&path[..dot], &path[dot + 1..]))
}

/// A record has few keys, and most differ in length, so this is quicker than a map's own search.
fn member<'a, N: Node>(object: &'a N, key: &str) -> Option<&'a N> {
    let initial = |text: &str| text.bytes().next().map(|letter| letter.to_ascii_lowercase());
    let mut in_another_case = None;
    for (name, value) in
        object.members().rev().filter(|(name, _)| name.len() == key.len() && initial(name) == initial(key))
    {
        if name == key {
            return Some(value);
        }
        if name.eq_ignore_ascii_case(key) {
            in_another_case = Some(value);
        }
    }
    in_another_case
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_has_many_spellings() {
        for (set, length) in [
            (json!({"items": [1, 2]}), 2),
            (json!({"item": [1, 2]}), 2),
            (json!({"items": {"id": 1}}), 1),
            (json!({"item": "i-1"}), 1),
            (json!([1, 2]), 2),
            (json!({}), 0),
            (json!(""), 0),
            (json!(null), 0),
        ] {
            assert_eq!(json!({ "Set": set }).list("set").len(), length, "{set}");
        }
    }

    #[test]
    fn a_number_is_seconds_or_milliseconds() {
        let expected = Time::parse("2021-11-22T10:00:15Z");
        for time in [json!(1_637_575_215), json!(1_637_575_215_000_u64), json!(1.637_575_215e12)] {
            assert_eq!(time.time(""), expected);
        }
        assert_eq!(json!("0001-01-01T00:00:00Z").time(""), None);
    }
}
