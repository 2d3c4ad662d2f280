use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

/// A VM's tags, or a record's labels. A copy shares what it has in common with the original, since a VM's history has
/// one for each event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags(OrdMap<Arc<str>, Arc<str>>);

impl Tags {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| &**value)
    }

    /// People write `Team` as often as `team`.
    pub fn get_in_any_case(&self, key: &str) -> Option<&str> {
        self.get(key).or_else(|| Some(self.iter().find(|(own, _)| own.eq_ignore_ascii_case(key))?.1))
    }

    /// In order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    /// The rest of each key that begins like this, with its value.
    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let onward = self.0.range::<_, str>((Included(prefix), Unbounded));
        onward.map_while(move |(key, value)| Some((key.strip_prefix(prefix)?, &**value)))
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        *self = self.iter().filter(|(key, _)| is_kept(key)).collect();
    }

    /// Each key that differs in `after`, with its value there. `None` is a tag that has gone.
    pub fn changes_to<'a>(&'a self, after: &'a Self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        self.0.diff(&after.0).map(|difference| match difference {
            DiffItem::Add(key, value) | DiffItem::Update { new: (key, value), .. } => (&**key, Some(&**value)),
            DiffItem::Remove(key, _) => (&**key, None),
        })
    }
}

impl<K: AsRef<str>, V: AsRef<str>> Extend<(K, V)> for Tags {
    fn extend<T: IntoIterator<Item = (K, V)>>(&mut self, tags: T) {
        for (key, value) in tags {
            self.0.insert(key.as_ref().into(), value.as_ref().into());
        }
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Tags {
    fn from_iter<T: IntoIterator<Item = (K, V)>>(tags: T) -> Self {
        let mut all = Self::default();
        all.extend(tags);
        all
    }
}
