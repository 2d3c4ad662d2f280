//! Writes the entries of the engine's indexes, and invalidates whoever reads them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use engine::Entity;
use engine::index::Key;
use model::{Span, Time};
use serde::{Deserialize, Serialize};

use super::dirty::{Dirty, invalidate_all_readers, invalidate_readers};
use super::row_counts::{self, RowCounts};
use crate::database::{Row, Transaction};
use crate::sorter::{Sorter, SpillFolder, ordered};
use crate::sql::{Cell, Sql};
use crate::tables::entities::{self, EntityId, NewIds};
use crate::tables::outputs::{BodyRef, EntryChange};
use crate::{Error, Result, encoding};

const MEMORY: usize = 8 << 20;
const ENTRIES_AT_ONCE: usize = 4096;

/// Those of one stage.
pub struct IndexChanges {
    ids: RowCounts<2>,
    /// The keys from which ids have been withdrawn. One that is written again with another time changes no row.
    withdrawn: RowCounts<1>,
    entries: Sorter,
    /// Not yet in the sorter. Thousands of claims can write the same entry.
    recent: HashMap<Key, ChangedEntry>,
}

#[derive(Serialize, Deserialize)]
struct ChangedEntry {
    key: Key,
    entry: BodyRef,
    /// How many more writers it has, by when each was first heard of.
    writers: BTreeMap<Time, i64>,
    /// `None` if it has only lost some.
    body: Option<serde_bytes::ByteBuf>,
}

impl IndexChanges {
    pub fn new(folder: &SpillFolder) -> Self {
        Self {
            ids: RowCounts::new(folder),
            withdrawn: RowCounts::new(folder),
            entries: Sorter::new(folder, MEMORY),
            recent: HashMap::new(),
        }
    }

    pub fn add(
        &mut self,
        EntityId(writer): EntityId,
        EntryChange { entry, first_recorded_at, body }: EntryChange,
    ) -> Result<()> {
        let (key, more_writers) = (entry.key, if body.is_some() { 1 } else { -1 });
        let Some(entry) = entry.body else {
            if body.is_none() {
                self.withdrawn.add([key.0], 1)?;
            }
            return self.ids.add([key.0, writer], more_writers);
        };
        let changed = self.recent.entry(entry.digest).or_insert(ChangedEntry {
            key,
            entry,
            writers: BTreeMap::new(),
            body: None,
        });
        changed.merge([(first_recorded_at, more_writers)], body.map(Into::into));
        if self.recent.len() > ENTRIES_AT_ONCE { self.sort_recent() } else { Ok(()) }
    }

    fn sort_recent(&mut self) -> Result<()> {
        for (_, changed) in self.recent.drain() {
            self.entries.insert(ordered(changed.primary_key()).as_flattened(), &encoding::encode(&changed)?)?;
        }
        Ok(())
    }

    pub async fn write(&mut self, transaction: &Transaction, dirty: &mut Dirty, new_ids: &mut NewIds) -> Result<()> {
        let mut ids = self.ids.take().await?;
        while let Some(counts) = ids.chunk()? {
            row_counts::write(transaction, "index_ids", "key, entity", &counts).await?;
            let written = counts.iter().filter(|&&(_, more_writers)| more_writers > 0);
            invalidate_readers(transaction, dirty, written.map(|&([key, _], _)| (Key(key), Span::ALWAYS)).collect())
                .await?;
        }

        invalidate_all_readers(transaction, dirty, self.withdrawn.take().await?).await?;

        self.sort_recent()?;
        let mut entries = self.entries.take().await?;
        while let Some(chunk) = entries.chunk(ENTRIES_AT_ONCE, |_, changes| ChangedEntry::sum(changes))? {
            let changed = count_writers(transaction, chunk).await?;
            invalidate_readers(
                transaction,
                dirty,
                changed.iter().map(|(changed, _)| (changed.key, changed.entry.span())).collect(),
            )
            .await?;
            let readers = changed.iter().filter_map(|(changed, _)| changed.entry.reader.clone()).collect();
            invalidate_named(transaction, readers, dirty, new_ids).await?;
            write_entries(transaction, changed).await?;
        }
        Ok(())
    }
}

impl ChangedEntry {
    fn sum(changes: &[u8]) -> Result<Self> {
        let sum = encoding::decode_all::<Self>(changes)?.into_iter().reduce(|mut sum, other| {
            sum.merge(other.writers, other.body);
            sum
        });
        sum.ok_or_else(|| Error::damaged("an entry has no change"))
    }

    fn merge(&mut self, writers: impl IntoIterator<Item = (Time, i64)>, body: Option<serde_bytes::ByteBuf>) {
        for (first_recorded_at, more) in writers {
            *self.writers.entry(first_recorded_at).or_default() += more;
        }
        self.body = self.body.take().or(body);
    }

    fn primary_key(&self) -> [i64; 3] {
        [self.key.0, self.entry.span().until.millis(), self.entry.digest.0]
    }
}

/// Returns the entries whose first writer has changed, in the order given, each with when that was first heard of.
async fn count_writers(
    transaction: &Transaction,
    chunk: Vec<ChangedEntry>,
) -> Result<Vec<(ChangedEntry, Option<Time>)>> {
    let shared = || chunk.iter().filter(|changed| changed.entry.is_shared);
    let counts = shared().flat_map(|changed| {
        changed.writers.iter().map(|(&at, &more)| [changed.entry.digest.into(), at.into(), more.into()])
    });
    let add_up =
        " ON CONFLICT (digest, first_recorded_at) DO UPDATE SET writers = index_writers.writers + excluded.writers";
    Sql::insert("index_writers", counts.collect()).text(add_up).run(transaction).await?;
    let lessened = shared().flat_map(|changed| {
        changed.writers.iter().filter(|&(_, &more)| more <= 0).map(|(&at, _)| [changed.entry.digest.into(), at.into()])
    });
    Sql::delete("index_writers", "digest, first_recorded_at", lessened.collect())
        .text(" AND writers = 0")
        .run(transaction)
        .await?;

    let select = Sql::new(
        "SELECT column3 AS digest, (SELECT min(first_recorded_at) FROM index_writers WHERE digest = column3) AS is_first,
            (SELECT first_recorded_at FROM index_entries WHERE key = column1 AND until = column2 AND digest = column3) AS was_first FROM ",
    );
    let read = |row: &Row| Ok((row.key("digest")?, [row.nullable_time("was_first")?, row.nullable_time("is_first")?]));
    let keys = shared().map(|changed| changed.primary_key().map(Cell::from)).collect();
    let firsts: HashMap<Key, _> = select.with_table(keys).map(transaction, read).await?.into_iter().collect();

    let with_first = |changed: ChangedEntry| match firsts.get(&changed.entry.digest) {
        Some(&[was, is]) => (was != is).then_some((changed, is)),
        // It has one writer at most, so there is nothing to count.
        None => {
            let first = changed.writers.iter().find(|&(_, &more)| more > 0).map(|(&at, _)| at);
            Some((changed, first))
        }
    };
    Ok(chunk.into_iter().filter_map(with_first).collect())
}

async fn write_entries(transaction: &Transaction, changed: Vec<(ChangedEntry, Option<Time>)>) -> Result<()> {
    let (mut written, mut unwritten) = (Vec::new(), Vec::new());
    for (changed, first) in changed {
        let [key, until, digest] = changed.primary_key().map(Cell::from);
        match first {
            Some(first) => written.push([
                key,
                until,
                digest,
                changed.entry.span().from.into(),
                first.into(),
                changed.body.unwrap_or_default().into_vec().into(),
            ]),
            None => unwritten.push([key, until, digest]),
        }
    }
    Sql::delete("index_entries", "key, until, digest", unwritten).run(transaction).await?;
    let redate = " ON CONFLICT (key, until, digest) DO UPDATE SET first_recorded_at = excluded.first_recorded_at";
    Sql::insert("index_entries", written).text(redate).run(transaction).await
}

/// Some may not have been heard of before.
async fn invalidate_named(
    transaction: &Transaction,
    readers: BTreeSet<Entity>,
    dirty: &mut Dirty,
    new_ids: &mut NewIds,
) -> Result<()> {
    let stored = entities::ids(transaction, readers.iter().map(Entity::to_string).collect()).await?;
    let mut new_rows = Vec::new();
    for reader in readers {
        let name = reader.to_string();
        let id = stored.get(&name).copied().unwrap_or_else(|| {
            let id = new_ids.take();
            new_rows.push(entities::row(id, name, Vec::new()));
            id
        });
        dirty.invalidate_by_id(id, &reader);
    }
    Sql::insert("entities", new_rows).run(transaction).await
}
