//! What many events say in the same words is stored once, under its hash.

use std::sync::Arc;

use engine::index::Key;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::database::Transaction;
use crate::sql::Sql;
use crate::{Error, Result, encoding};

#[derive(Clone, Default)]
pub struct Terms(pub HashMap<Key, Arc<[u8]>>);

impl Terms {
    pub fn add(&mut self, value: &impl Serialize) -> Result<Key> {
        Ok(self.add_bytes(&encoding::encode(value)?))
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Key {
        let key = Key::of_bytes(bytes);
        self.0.entry(key).or_insert_with(|| bytes.into());
        key
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: Key) -> Result<T> {
        encoding::decode(self.bytes(key)?)
    }

    pub fn bytes(&self, key: Key) -> Result<&[u8]> {
        Ok(self.0.get(&key).ok_or_else(|| Error::damaged("a term is missing"))?)
    }

    pub async fn load(transaction: &Transaction, keys: Vec<Key>) -> Result<Self> {
        let select = Sql::new("SELECT term, body FROM terms WHERE term").with_keys(keys);
        Ok(Self(
            select
                .map(transaction, |row| Ok((row.key("term")?, row.bytes("body")?.into())))
                .await?
                .into_iter()
                .collect(),
        ))
    }

    pub async fn save(self, transaction: &Transaction) -> Result<()> {
        let mut terms = Vec::from_iter(self.0);
        terms.sort_unstable_by_key(|&(key, _)| key);
        let rows = terms.into_iter().map(|(key, body)| [key.into(), body.to_vec().into()]).collect();
        Sql::insert("terms", rows).text(" ON CONFLICT DO NOTHING").run(transaction).await
    }
}
