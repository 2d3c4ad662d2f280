//! How the entries of the indexes differed.

use std::collections::HashMap;

use engine::Entity;
use engine::index::Key;
use model::Span;

use crate::database::Transaction;
use crate::fetch::Overlay;
use crate::sql::Sql;
use crate::tables::outputs::{EntryChange, digest};
use crate::{Result, encoding};

/// Those of one stage, by digest. No entry is written by two stages.
#[derive(Default)]
pub struct PastEntries(HashMap<Key, ChangedEntry>);

pub struct ChangedEntry {
    pub key: Key,
    pub span: Span,
    pub reader: Option<Entity>,
    is_shared: bool,
    more_writers: i64,
    body: Option<Vec<u8>>,
}

impl PastEntries {
    pub fn add(&mut self, writer: &Entity, EntryChange { entry, body, .. }: EntryChange) -> Result<()> {
        let key = entry.key;
        let (digest, span, reader, is_shared) = match entry.body {
            Some(entry) => (entry.digest, entry.span(), entry.reader, entry.is_shared),
            None => (digest(key, &encoding::encode(&writer.to_string())?), Span::ALWAYS, None, false),
        };
        let changed =
            self.0.entry(digest).or_insert(ChangedEntry { key, span, reader, is_shared, more_writers: 0, body: None });
        changed.more_writers += if body.is_some() { 1 } else { -1 };
        changed.body = changed.body.take().or(body);
        Ok(())
    }

    /// Returns those that have come or gone, in the order of their keys.
    pub async fn apply(mut self, transaction: &Transaction, overlay: &mut Overlay) -> Result<Vec<ChangedEntry>> {
        self.0.retain(|_, changed| changed.more_writers != 0);
        let shared = self.0.iter().filter(|(_, changed)| changed.is_shared).map(|(&digest, _)| digest);
        let select = Sql::new("SELECT digest, CAST(sum(writers) AS bigint) AS writers FROM index_writers");
        let select = select
            .with(" WHERE first_recorded_at <= ", overlay.known_at)
            .text(" AND digest")
            .with_keys(shared)
            .text(" GROUP BY digest");
        let stored: HashMap<Key, i64> = select
            .map(transaction, |row| Ok((row.key("digest")?, row.integer("writers")?)))
            .await?
            .into_iter()
            .collect();

        let mut come_or_gone = Vec::new();
        for (digest, mut changed) in self.0 {
            let writers = stored.get(&digest).copied().unwrap_or(0);
            if writers == 0 || writers + changed.more_writers == 0 {
                let entry = changed.body.take().filter(|_| changed.more_writers > 0).map(|body| (changed.span, body));
                overlay.entries.entry(changed.key).or_default().insert(digest, entry);
                come_or_gone.push(changed);
            }
        }
        come_or_gone.sort_unstable_by_key(|changed| changed.key);
        Ok(come_or_gone)
    }
}
