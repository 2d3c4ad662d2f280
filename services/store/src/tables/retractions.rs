use engine::index::Key;
use foldhash::HashMap;
use model::Time;

use crate::Result;
use crate::database::Transaction;
use crate::sql::Sql;

/// What the tables know a batch by.
pub fn batch_key(batch: &str) -> Key {
    Key::of_bytes(batch.as_bytes())
}

/// When each batch that has been retracted was. Its events stay in the store, since they were known until then.
#[derive(Default)]
pub struct Retractions(HashMap<Key, Time>);

impl Retractions {
    pub async fn load(transaction: &Transaction) -> Result<Self> {
        let select = Sql::new("SELECT batch, retracted_at FROM retractions");
        Ok(Self(
            select
                .map(transaction, |row| Ok((row.key("batch")?, row.time("retracted_at")?)))
                .await?
                .into_iter()
                .collect(),
        ))
    }

    pub fn time_of(&self, batch: Key) -> Option<Time> {
        self.0.get(&batch).copied()
    }

    /// Whether something that the batch carried counted at a time.
    pub fn stands(&self, batch: Key, recorded_at: Time, known_at: Time) -> bool {
        recorded_at <= known_at && self.time_of(batch).is_none_or(|retracted_at| known_at < retracted_at)
    }

    pub fn batches_since(&self, time: Time) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |&(_, &retracted_at)| retracted_at > time).map(|(&batch, _)| batch)
    }
}
