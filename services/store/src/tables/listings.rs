//! Looks up a series' listings.

use engine::index::Key;
use model::listing::{Completeness, ListingTime, Series};
use model::{Scope, Time};

use super::event_id::EventId;
use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Error, Result};

/// A listing as one batch carried it.
pub struct ListingRow {
    pub at: Time,
    pub batch: Key,
    pub manifest: EventId,
    pub watched_since: Option<Time>,
    pub recorded_at: Time,
    pub is_whole: bool,
    /// The deltas reflect it.
    pub is_applied: bool,
}

/// Those that a series has at one time are read as one.
#[derive(Clone, PartialEq)]
pub struct MergedListing {
    pub time: ListingTime,
    /// In order.
    pub manifests: Vec<EventId>,
}

/// Whether a listing's manifest and sightings have all arrived, as 0 or 1.
pub const IS_WHOLE: &str = "coalesce((SELECT is_whole FROM manifests WHERE manifests.manifest = listings.manifest), 0)";

pub fn series_row(series: &Series) -> [Cell; 5] {
    let Series { scope, kind, is_undated, completeness } = series;
    let completeness = i64::from(i32::from(proto::Completeness::from(*completeness)));
    [
        Key::of_listings(series).into(),
        scope.as_str().into(),
        kind.as_str().into(),
        completeness.into(),
        (*is_undated).into(),
    ]
}

/// Of a row of `series`.
pub fn series(row: &Row) -> Result<Series> {
    let completeness =
        i32::try_from(row.integer("completeness")?).ok().and_then(|number| proto::Completeness::try_from(number).ok());
    Ok(Series {
        scope: Scope::new(row.text("scope")?),
        kind: row.text("kind")?,
        is_undated: row.flag("is_undated")?,
        completeness: Completeness::from(
            completeness.ok_or_else(|| Error::damaged("a listing's completeness is unknown"))?,
        ),
    })
}

/// Begins a query of the series' listings that are applied.
pub fn applied(select: &'static str, series: &Series) -> Sql {
    Sql::new(select).with(" FROM listings WHERE is_applied = 1 AND series = ", Key::of_listings(series))
}

pub async fn time_before(transaction: &Transaction, series: &Series, at: Time) -> Result<Option<Time>> {
    let last = applied("SELECT at", series).with(" AND at < ", at).text(" ORDER BY at DESC LIMIT 1");
    last.one(transaction, |row| row.time("at")).await
}

/// In order of time: those from `first` to `last`, and on each side those of the nearest time that has one applied.
pub async fn around(transaction: &Transaction, series: &Series, first: Time, last: Time) -> Result<Vec<ListingRow>> {
    let next = applied("SELECT at", series).with(" AND at > ", last).text(" ORDER BY at LIMIT 1");
    let to = next.one(transaction, |row| row.time("at")).await?.unwrap_or(last);
    let from = time_before(transaction, series, first).await?.unwrap_or(first);

    let select = Sql::new("SELECT at, batch, manifest, watched_since, recorded_at, is_applied, ").text(IS_WHOLE);
    let select = select.with(" AS is_whole FROM listings WHERE series = ", Key::of_listings(series));
    let read = |row: &Row| {
        Ok(ListingRow {
            at: row.time("at")?,
            batch: row.key("batch")?,
            manifest: EventId::of(row, "manifest")?,
            watched_since: row.time("watched_since")?.finite(),
            recorded_at: row.time("recorded_at")?,
            is_whole: row.flag("is_whole")?,
            is_applied: row.flag("is_applied")?,
        })
    };
    select.with(" AND at >= ", from).with(" AND at <= ", to).text(" ORDER BY at").map(transaction, read).await
}

/// One for each time at which any of the rows `counts`.
pub fn merge(rows: &[ListingRow], counts: impl Fn(&ListingRow) -> bool) -> Vec<MergedListing> {
    let merged = |same_time: &[ListingRow]| {
        let counted = || same_time.iter().filter(|row| counts(row));
        let recorded_at = counted().map(|row| row.recorded_at).min()?;
        let watched_since = counted().filter_map(|row| row.watched_since).min();
        let mut manifests: Vec<EventId> = counted().map(|row| row.manifest.clone()).collect();
        manifests.sort();
        manifests.dedup();
        Some(MergedListing { time: ListingTime { at: same_time[0].at, watched_since, recorded_at }, manifests })
    };
    rows.chunk_by(|one, other| one.at == other.at).filter_map(merged).collect()
}
