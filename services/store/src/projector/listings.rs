//! Keeps each listing, and applies it once it is whole. One that is retracted is taken back in the same way.

use std::collections::{BTreeMap, HashSet};

use engine::index::Key;
use model::listing::Series;
use model::{Span, Time, event};
use proto::{Event, Listing};

use super::amendments::{Amendment, Amendments};
use super::batches::Batches;
use super::dirty::{Dirty, invalidate_readers};
use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::tables::event_id::EventId;
use crate::tables::listing_times;
use crate::tables::listings::{self, IS_WHOLE, ListingRow};
use crate::tables::retractions::{Retractions, batch_key};
use crate::{Result, deltas};

const LISTINGS_AT_ONCE: usize = 4096;

const IS_RETRACTED: &str = "EXISTS (SELECT 1 FROM retractions WHERE retractions.batch = listings.batch)";

/// A listing's series, time and id.
type ListingKey = (Key, Time, EventId);

#[derive(Default)]
pub struct NewListings {
    series: BTreeMap<Series, Key>,
    /// With their batches.
    keys: Vec<(ListingKey, String)>,
    /// By their key, their batch and the time of their recording.
    rows: BTreeMap<(ListingKey, Key, Time), [Cell; 4]>,
}

impl NewListings {
    pub fn add(&mut self, event: &Event, listing: &Listing, position: i64) {
        let series = *self.series.entry(listing.into()).or_insert_with_key(Key::of_listings);
        let key = (series, event::time(event), event.id.as_str().into());
        let recorded_at = event.recorded_at.map_or(Time::MIN, Time::from);
        let cells = [
            (&EventId::from(listing.manifest.as_str())).into(),
            listing.members.try_into().unwrap_or(i64::MAX).into(),
            position.into(),
            listing.watched_since.map_or(Time::MAX, Time::from).into(),
        ];
        self.rows.entry((key.clone(), batch_key(&event.batch), recorded_at)).or_insert(cells);
        self.keys.push((key, event.batch.clone()));
    }

    pub async fn write(self, transaction: &Transaction, batches: &mut Batches) -> Result<()> {
        let times = self.rows.keys().map(|&((series, at, _), ..)| [series.into(), at.into()]).collect();
        let standing = Sql::new("SELECT series, at, event FROM ").with_table(times);
        let standing =
            standing.text(" CROSS JOIN listings WHERE series = column1 AND at = column2 AND NOT ").text(IS_RETRACTED);
        let read = |row: &Row| Ok((row.key("series")?, row.time("at")?, EventId::of(row, "event")?));
        let mut known: HashSet<ListingKey> = standing.map(transaction, read).await?.into_iter().collect();
        for (key, batch) in self.keys {
            batches.count(&batch, !known.insert(key));
        }

        Sql::insert("series", self.series.keys().map(listings::series_row).collect())
            .text(" ON CONFLICT DO NOTHING")
            .run(transaction)
            .await?;
        let rows = self.rows.into_iter().map(
            |(((series, at, event), batch, recorded_at), [manifest, members, position, watched_since])| {
                [
                    series.into(),
                    at.into(),
                    (&event).into(),
                    batch.into(),
                    recorded_at.into(),
                    manifest,
                    members,
                    position,
                    watched_since,
                    false.into(),
                    true.into(),
                ]
            },
        );
        Sql::insert("listings", rows.collect()).text(" ON CONFLICT DO NOTHING").run(transaction).await
    }
}

pub async fn mark_retracted(transaction: &Transaction, batches: impl Iterator<Item = Key>) -> Result<()> {
    Sql::new("UPDATE listings SET is_due = 1 WHERE batch").with_keys(batches).run(transaction).await
}

/// Applies or takes back the listings that are due, and queues what that changes for their members.
pub async fn apply(
    transaction: &Transaction,
    retractions: &Retractions,
    amendments: &mut Amendments,
    dirty: &mut Dirty,
) -> Result<()> {
    let with_due = Sql::new("SELECT * FROM series WHERE series IN (SELECT series FROM listings WHERE is_due = 1)");
    for series in with_due.map(transaction, listings::series).await? {
        while let Some(span) = next_span(transaction, &series).await? {
            let rows = listings::around(transaction, &series, span.from, span.until.previous()).await?;
            let stands = |row: &ListingRow| row.is_whole && retractions.time_of(row.batch).is_none();
            let old = listings::merge(&rows, |row| row.is_applied);
            let new = listings::merge(&rows, |row| if span.contains(row.at) { stands(row) } else { row.is_applied });
            deltas::reconcile(transaction, &series, [&old, &new], |subject, change| {
                amendments.add(subject, &Amendment::Delta(change))
            })
            .await?;

            let times = deltas::time_changes([&old, &new]);
            listing_times::change(transaction, &series, &times).await?;
            invalidate_readers(
                transaction,
                dirty,
                times.keys().map(|&at| (Key::of_listings(&series), Span::instant(at))).collect(),
            )
            .await?;

            let settle = Sql::new("UPDATE listings SET is_due = 0, is_applied = CASE WHEN ")
                .text(IS_RETRACTED)
                .text(" THEN 0 ELSE 1 END");
            let settle = ready(settle, &series).with(" AND at >= ", span.from).with(" AND at < ", span.until);
            settle.run(transaction).await?;
        }
    }
    Ok(())
}

/// From the first listing that is ready to the last, unless there are too many between them.
async fn next_span(transaction: &Transaction, series: &Series) -> Result<Option<Span>> {
    let time = |row: &Row| row.time("at");
    let ready_times = ready(Sql::new("SELECT at FROM listings"), series).with(" ORDER BY at LIMIT ", LISTINGS_AT_ONCE);
    let ready_times = ready_times.map(transaction, time).await?;
    let Some(&first) = ready_times.first() else { return Ok(None) };
    let furthest = Sql::new("SELECT at FROM listings")
        .with(" WHERE series = ", Key::of_listings(series))
        .with(" AND at >= ", first);
    let furthest = furthest.with(" ORDER BY at LIMIT 1 OFFSET ", LISTINGS_AT_ONCE).one(transaction, time).await?;
    let last = ready_times.into_iter().rfind(|&at| furthest.is_none_or(|furthest| at <= furthest));
    Ok(last.map(|last| Span::new(first, last.next())))
}

/// Those that are due, and wait for nothing.
fn ready(statement: Sql, series: &Series) -> Sql {
    let due = statement.with(" WHERE is_due = 1 AND series = ", Key::of_listings(series));
    due.text(" AND (").text(IS_WHOLE).text(" = 1 OR ").text(IS_RETRACTED).text(")")
}
