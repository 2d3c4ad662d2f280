//! The part of a record that is kept as evidence. It names what it keeps, because whatever else may be a secret.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use crate::lenient::{Lenient, split_path};
use crate::node::Node;

pub struct Excerpt<'a, N = Value> {
    value: &'a N,
    /// Dotted paths. Those that begin alike stand together.
    paths: &'a [&'a str],
    /// The length of what leads to `value` in each of them.
    depth: usize,
}

impl<N> Clone for Excerpt<'_, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for Excerpt<'_, N> {}

impl<'a, N: Node> Excerpt<'a, N> {
    pub fn of(value: &'a N, paths: &'a [&'a str]) -> Self {
        Self { value, paths, depth: 0 }
    }

    /// This, with one more member.
    pub fn and(self, key: &'static str, value: impl Serialize) -> impl Serialize {
        Extended(self, key, value)
    }

    fn write_members<M: SerializeMap>(self, members: &mut M) -> Result<(), M::Error> {
        let mut rest = self.paths;
        while let Some(first) = rest.first() {
            let (key, _) = split_path(&first[self.depth..]);
            // A path that ends here has no others below it.
            let below = first.get(..=self.depth + key.len());
            let alike = rest[1..].iter().take_while(|path| below.is_some_and(|start| path.starts_with(start))).count();
            let paths;
            (paths, rest) = rest.split_at(1 + alike);
            let member = Self { value: self.value.at(key), paths, depth: self.depth + key.len() + 1 };
            match member.depth > paths[0].len() {
                true if member.value.has("") => members.serialize_entry(key, member.value)?,
                false if paths.iter().any(|path| member.value.has(&path[member.depth..])) => {
                    members.serialize_entry(key, &member)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<N: Node> Serialize for Excerpt<'_, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        self.write_members(&mut members)?;
        members.end()
    }
}

struct Extended<'a, N, T>(Excerpt<'a, N>, &'static str, T);

impl<N: Node, T: Serialize> Serialize for Extended<'_, N, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        self.0.write_members(&mut members)?;
        members.serialize_entry(self.1, &self.2)?;
        members.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keeps_what_it_names_and_nothing_else() {
        let record = json!({"Id": 1, "password": "x", "user": {"name": "a", "key": "x", "role": {"key": "x"}}});
        let excerpt = Excerpt::of(&record, &["id", "absent", "user.name", "user.role.name"]);
        assert_eq!(json!(excerpt.and("more", 2)), json!({"id": 1, "user": {"name": "a"}, "more": 2}));
    }
}
