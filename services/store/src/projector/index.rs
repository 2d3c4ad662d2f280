//! Writes the entries of the engine's indexes, and invalidates whoever reads them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use engine::index::Key;
use model::Intervals;

use super::outputs::EntryRef;
use super::write_batch::WriteBatch;
use crate::Result;
use crate::database::Transaction;
use crate::sql::Cell;

const INSERT: &str = "INSERT INTO index_entries (key, until, digest, since, writers, body)";

#[derive(Default)]
pub struct IndexChanges(BTreeMap<EntryRef, EntryChange>);

#[derive(Default)]
struct EntryChange {
    more_writers: i64,
    body: Vec<u8>,
}

impl IndexChanges {
    /// One entity now writes the `new` entries in place of the `old`.
    pub fn replace(&mut self, old: &BTreeSet<EntryRef>, new: BTreeMap<EntryRef, Vec<u8>>) {
        for withdrawn in old.iter().filter(|entry| !new.contains_key(entry)) {
            self.0.entry(withdrawn.clone()).or_default().more_writers -= 1;
        }
        for (entry, body) in new.into_iter().filter(|(entry, _)| !old.contains(entry)) {
            let change = self.0.entry(entry).or_default();
            change.more_writers += 1;
            change.body = body;
        }
    }

    pub async fn write(self, batch: &mut WriteBatch<'_>) -> Result<()> {
        let mut changed: BTreeMap<Key, Intervals> = BTreeMap::new();
        let mut unwritten = Vec::new();
        for (entry, writers) in self.count_writers(batch.transaction).await? {
            changed.entry(entry.key).or_default().extend([entry.span()]);
            if writers == 0 {
                unwritten.push([entry.key.into(), entry.span().until.into(), entry.digest.into()]);
            }
            if let Some(reader) = entry.reader {
                batch.dirty.invalidate(reader);
            }
        }
        let remove = "DELETE FROM index_entries WHERE (key, until, digest) IN (SELECT column1, column2, column3 FROM (";
        batch.transaction.for_rows(remove, unwritten, ") AS old)").await?;
        batch.invalidate_readers(changed).await
    }

    /// Returns the entries that have got their first writer or lost their last, and how many each now has.
    async fn count_writers(self, transaction: &mut Transaction) -> Result<Vec<(EntryRef, i64)>> {
        let (mut own_rows, mut shared_rows) = (Vec::new(), Vec::new());
        let (mut come_or_gone, mut shared) = (Vec::new(), HashMap::new());
        for (entry, change) in self.0.into_iter().filter(|(_, change)| change.more_writers != 0) {
            let more_writers = change.more_writers;
            // Reading a count back costs more than writing the entry, and that of one which names its writer is known.
            if !entry.names_its_writer {
                shared_rows.push(row(&entry, change));
                shared.insert((entry.key, entry.digest), (entry, more_writers));
            } else if more_writers > 0 {
                own_rows.push(row(&entry, change));
                come_or_gone.push((entry, 1));
            } else {
                come_or_gone.push((entry, 0));
            }
        }
        transaction.for_rows(INSERT, own_rows, "").await?;
        let add_up =
            " ON CONFLICT (key, until, digest) DO UPDATE SET writers = index_entries.writers + excluded.writers
            RETURNING key, digest, writers";
        for row in transaction.for_rows(INSERT, shared_rows, add_up).await? {
            let writers = row.integer("writers")?;
            if let Some((entry, more_writers)) = shared.remove(&(row.key("key")?, row.key("digest")?))
                && (writers == more_writers || writers == 0)
            {
                come_or_gone.push((entry, writers));
            }
        }
        Ok(come_or_gone)
    }
}

fn row(entry: &EntryRef, EntryChange { more_writers, body }: EntryChange) -> [Cell; 6] {
    let span = entry.span();
    [entry.key.into(), span.until.into(), entry.digest.into(), span.from.into(), more_writers.into(), body.into()]
}
