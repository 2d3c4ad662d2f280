//! Reads JSON as sources really write it: any field may be missing or null, and one API has several spellings.

use std::collections::BTreeMap;

use model::Time;
use serde_json::Value;

use crate::refusal::Cause;

pub trait Lenient {
    /// The value at a dotted path, whatever the letter case of its keys; else null.
    fn at(&self, path: &str) -> &Value;

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    /// Empty unless it is a string.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// The first of these that is a string with something in it.
    fn first_text(&self, paths: &[&str]) -> &str {
        paths.iter().map(|path| self.text(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// A string, or a number or boolean that should have been one.
    fn scalar(&self, path: &str) -> String {
        match self.at(path) {
            Value::String(text) => text.clone(),
            value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
            _ => String::new(),
        }
    }

    /// A whole number, also one that was saved as text or with a point.
    fn number(&self, path: &str) -> Option<u64> {
        self.scalar(path).trim_end_matches(".0").parse().ok()
    }

    /// An array, one wrapped in `items` or `item`, or a lone value that stands for an array of one.
    fn list(&self, path: &str) -> &[Value] {
        match self.at(path) {
            Value::Array(items) => items,
            Value::Object(fields) if fields.is_empty() => &[],
            Value::Object(fields) if fields.contains_key("items") => fields["items"].list(""),
            Value::Object(fields) if fields.contains_key("item") => fields["item"].list(""),
            Value::Null => &[],
            Value::String(text) if text.is_empty() => &[],
            lone => std::slice::from_ref(lone),
        }
    }

    /// An object of scalars.
    fn map(&self, path: &str) -> BTreeMap<String, String> {
        let fields = self.at(path).as_object().into_iter().flatten();
        fields.map(|(key, value)| (key.clone(), value.scalar(""))).collect()
    }

    /// Text, or seconds or milliseconds since 1970. A language's zero time is no time.
    fn time(&self, path: &str) -> Option<Time> {
        /// As seconds this is the year 5138, and as milliseconds 1973.
        const MILLISECONDS_FROM: f64 = 1e11;
        let time = match self.at(path) {
            Value::String(text) => Time::parse(text)?,
            number => {
                let number = number.as_f64()?;
                Time::from_millis(if number < MILLISECONDS_FROM { number * 1000.0 } else { number } as i64)
            }
        };
        (Time::from_millis(0)..Time::LATEST).contains(&time).then_some(time)
    }

    fn required_time(&self, field: &'static str) -> Result<Time, Cause> {
        self.time(field).ok_or_else(|| self.unexpected(field, "a time such as 2026-02-10T08:00:00Z"))
    }

    fn unexpected(&self, field: &'static str, expected: &'static str) -> Cause {
        let found = match self.at(field) {
            Value::Null => "missing".into(),
            Value::Object(_) => "an object".into(),
            Value::Array(_) => "an array".into(),
            scalar => scalar.to_string().chars().take(80).collect(),
        };
        Cause::Field { field, found, expected }
    }
}

impl Lenient for Value {
    fn at(&self, path: &str) -> &Value {
        let Value::Object(fields) = self else { return if path.is_empty() { self } else { &Value::Null } };
        let (key, rest) = match path.bytes().position(|byte| byte == b'.') {
            _ if path.is_empty() => return self,
            Some(dot) => (&path[..dot], &path[dot + 1..]),
            None => (path, ""),
        };
        // A record has few keys, and most differ in length, so this is quicker than the map's own search.
        let mut alike = fields.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
        let found = match alike.next() {
            Some(first) if first.0 != key => alike.find(|(name, _)| *name == key).or(Some(first)),
            exact => exact,
        };
        found.map_or(&Value::Null, |(_, value)| value.at(rest))
    }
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
