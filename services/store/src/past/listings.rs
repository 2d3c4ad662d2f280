//! Listings that have come late or been retracted since. The deltas of their neighbours were different then.
//!
//! Most listings simply follow the last. Leaving out their own deltas is all that they need.

use std::collections::BTreeMap;

use engine::index::Key;
use model::listing::Series;
use model::{Time, validity};

use crate::database::{Row, Transaction};
use crate::fetch::Overlay;
use crate::sql::Sql;
use crate::tables::listings::{self, IS_WHOLE};
use crate::tables::retractions::Retractions;
use crate::{Result, deltas};

/// Adds their deltas and their times to the overlay.
pub async fn revise(transaction: &Transaction, retractions: &Retractions, overlay: &mut Overlay) -> Result<()> {
    let known_at = overlay.known_at;
    for (series, mut times) in changed_since(transaction, retractions, known_at).await? {
        let Some(last_known) = last_known(transaction, &series, known_at).await? else { continue };
        times.retain(|&at| at <= last_known);
        let (Some(&first), Some(&last)) = (times.iter().min(), times.iter().max()) else { continue };

        let rows = listings::around(transaction, &series, first, last).await?;
        let now = listings::merge(&rows, |row| row.is_applied);
        let then =
            listings::merge(&rows, |row| row.is_whole && retractions.stands(row.batch, row.recorded_at, known_at));
        deltas::reconcile(transaction, &series, [&now, &then], |subject, change| {
            overlay.deltas.entry(subject).or_default().push(change);
            Ok(())
        })
        .await?;
        overlay.listing_times.insert(series, deltas::time_changes([&now, &then]));
    }
    Ok(())
}

/// By series, the times of those that have been recorded or retracted since, and that could have been known then.
async fn changed_since(
    transaction: &Transaction,
    retractions: &Retractions,
    known_at: Time,
) -> Result<Vec<(Series, Vec<Time>)>> {
    let read = |row: &Row| Ok((row.key("series")?, row.time("at")?));
    let recorded = Sql::new("SELECT series, at FROM listings").with(" WHERE recorded_at > ", known_at);
    let recorded = recorded.with(" AND at <= ", known_at + validity::CLOCK_SKEW).map(transaction, read).await?;
    let retracted =
        Sql::new("SELECT series, at FROM listings WHERE batch").with_keys(retractions.batches_since(known_at));

    let mut times: BTreeMap<Key, Vec<Time>> = BTreeMap::new();
    for (series, at) in recorded.into_iter().chain(retracted.map(transaction, read).await?) {
        times.entry(series).or_default().push(at);
    }
    let all = Sql::new("SELECT * FROM series WHERE series")
        .with_keys(times.keys().copied())
        .map(transaction, listings::series)
        .await?;
    Ok(all
        .into_iter()
        .filter_map(|series| times.remove(&Key::of_listings(&series)).map(|times| (series, times)))
        .collect())
}

async fn last_known(transaction: &Transaction, series: &Series, known_at: Time) -> Result<Option<Time>> {
    let select = Sql::new("SELECT at FROM listings").with(" WHERE series = ", Key::of_listings(series));
    let select = select.with(" AND at <= ", known_at + validity::CLOCK_SKEW).with(" AND recorded_at <= ", known_at);
    select
        .text(" AND ")
        .text(IS_WHOLE)
        .text(" = 1 ORDER BY at DESC LIMIT 1")
        .one(transaction, |row| row.time("at"))
        .await
}
