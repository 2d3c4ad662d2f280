//! Turns listings into deltas on their members.
//!
//! A delta says how a subject differs from the listing before. So a listing that comes late, or is retracted, changes only
//! its own deltas and those of the listing after it, and a poll that finds nothing new changes none.

use std::collections::BTreeMap;

use model::listing::{Members, Series, differences, is_discontinuous};
use model::{Subject, Time, event};
use proto::{Event, Listing};

use super::write_batch::WriteBatch;
use crate::database::Transaction;
use crate::listings::{is_whole, listing_at, manifests_before, members, shared, time_after};
use crate::sql::{Cell, Sql, series_cells};
use crate::{Result, STEP, listing_times};

/// Keeps a listing until it is whole, and tells whether it is new.
pub async fn enqueue(transaction: &mut Transaction, event: &Event, listing: &Listing, position: i64) -> Result<bool> {
    let (series, at) = (Series::from(listing), event::time(event));
    let same = Sql::new("SELECT 1 FROM listings")
        .in_series(&series)
        .with(" AND at = ", at)
        .with(" AND event = ", event.id.as_str());
    let is_new = same.rows(transaction).await?.is_empty();
    transaction.for_rows("INSERT INTO series", vec![series_cells(&series)], " ON CONFLICT DO NOTHING").await?;
    let [scope, kind, completeness] = series_cells(&series);
    let row = [
        scope,
        kind,
        completeness,
        at.into(),
        event.id.as_str().into(),
        event.batch.as_str().into(),
        listing.manifest.as_str().into(),
        listing.members.try_into().unwrap_or(i64::MAX).into(),
        position.into(),
        true.into(),
        listing.watched_since.map_or(Time::MAX, Time::from).into(),
    ];
    let insert = "INSERT INTO listings (scope, kind, completeness, at, event, batch, manifest, members, position, waiting, watched)";
    transaction.for_rows(insert, vec![row], " ON CONFLICT DO NOTHING").await?;
    Ok(is_new)
}

/// Applies the listings whose manifests and sightings have all arrived.
pub async fn apply_whole(batch: &mut WriteBatch<'_>) -> Result<()> {
    let waiting =
        Sql::new("SELECT scope, kind, completeness, at, manifest FROM listings WHERE waiting = 1 ORDER BY at");
    for row in waiting.rows(batch.transaction).await? {
        let (series, at, manifest) = (row.series()?, row.time("at")?, row.text("manifest")?);
        if is_whole(batch.transaction, &series, at, &manifest).await? {
            let apply =
                Sql::new("UPDATE listings SET waiting = 0").in_series(&series).with(" AND manifest = ", manifest);
            change(batch, &series, at, apply).await?;
        }
    }
    Ok(())
}

pub async fn retract(batch: &mut WriteBatch<'_>, retracted: &str) -> Result<()> {
    let carried = Sql::new("SELECT scope, kind, completeness, at FROM listings").with(" WHERE batch = ", retracted);
    for row in carried.rows(batch.transaction).await? {
        let series = row.series()?;
        let delete = Sql::new("DELETE FROM listings").in_series(&series).with(" AND batch = ", retracted);
        change(batch, &series, row.time("at")?, delete).await?;
    }
    Ok(())
}

/// Runs a statement on the series' listings at one time, and brings the deltas into line.
async fn change(batch: &mut WriteBatch<'_>, series: &Series, at: Time, statement: Sql) -> Result<()> {
    let (old, _) = listing_at(batch.transaction, series, at).await?;
    statement.with(" AND at = ", at).rows(batch.transaction).await?;
    let (new, time) = listing_at(batch.transaction, series, at).await?;
    listing_times::set(batch.transaction, series, at, time).await?;
    batch.invalidate_due(series, at).await?;

    let before = manifests_before(batch.transaction, series, at).await?;
    let [old, new] = [&old, &new].map(|manifests| if manifests.is_empty() { &before } else { manifests });
    if old == new {
        return Ok(());
    }
    let earlier = members(batch.transaction, &before).await?;
    let was = members(batch.transaction, old).await?;
    let is = members(batch.transaction, new).await?;
    let scope = Subject::Scope(series.scope.clone());
    let deltas = |before, after| deltas(series, &scope, before, after);
    replace_deltas(batch, series, at, deltas(&earlier, &was), deltas(&earlier, &is)).await?;

    if let Some(next) = time_after(batch.transaction, series, at).await? {
        let (manifests, _) = listing_at(batch.transaction, series, next).await?;
        let later = members(batch.transaction, &manifests).await?;
        replace_deltas(batch, series, next, deltas(&was, &later), deltas(&is, &later)).await?;
    }
    Ok(())
}

/// Each subject's new sighting, or `None` if it has gone.
type Deltas<'a> = BTreeMap<&'a Subject, Option<&'a str>>;

fn deltas<'a>(series: &Series, scope: &'a Subject, before: &'a Members, after: &'a Members) -> Deltas<'a> {
    let mut deltas = differences(before, after);
    if is_discontinuous(series, before, after) {
        deltas.insert(scope, None);
    }
    deltas
}

async fn replace_deltas(
    batch: &mut WriteBatch<'_>,
    series: &Series,
    at: Time,
    old: Deltas<'_>,
    new: Deltas<'_>,
) -> Result<()> {
    let dropped =
        old.keys().filter(|subject| !new.contains_key(*subject)).map(|&subject| (subject.clone(), ())).collect();
    batch.amend(dropped, |events, ()| events.remove_delta(series, at)).await?;

    let changed: Vec<_> = new.into_iter().filter(|(subject, sighting)| old.get(subject) != Some(sighting)).collect();
    for chunk in changed.chunks(STEP) {
        let mut sightings =
            shared(batch.transaction, chunk.iter().filter_map(|&(_, id)| id).map(Cell::from).collect()).await?;
        let deltas =
            chunk.iter().map(|&(subject, id)| (subject.clone(), id.and_then(|id| sightings.remove(id)))).collect();
        batch.amend(deltas, |events, sighting| events.set_delta(series, at, sighting)).await?;
    }
    Ok(())
}
