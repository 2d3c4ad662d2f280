//! When each series has had its listings. One row has those of some hours, so a year of polls is quick to load whole.

use std::collections::{BTreeMap, HashMap};

use engine::index::Key;
use model::Time;
use model::listing::{ListingTime, Series};

use crate::database::Transaction;
use crate::sql::Sql;
use crate::{Result, encoding};

/// In milliseconds. It is under five hours.
const PERIOD: i64 = 1 << 24;

/// The listing that a series now has at each time. With `None`, it has none then.
pub type TimeChanges = BTreeMap<Time, Option<ListingTime>>;

/// Small numbers take few bytes. So it has the milliseconds since the period began, those for which a watch had lasted, and
/// those until it was recorded.
type StoredTime = (i64, Option<i64>, i64);

fn stored(start: i64, ListingTime { at, watched_since, recorded_at }: ListingTime) -> StoredTime {
    let at = at.millis();
    (at - start, watched_since.map(|since| at - since.millis()), recorded_at.millis() - at)
}

fn read(start: i64, bytes: &[u8]) -> Result<impl Iterator<Item = ListingTime>> {
    Ok(encoding::decode::<Vec<StoredTime>>(bytes)?.into_iter().map(move |(offset, watched_for, delay)| {
        let at = start.saturating_add(offset);
        ListingTime {
            at: Time::from_millis(at),
            watched_since: watched_for.map(|millis| Time::from_millis(at.saturating_sub(millis))),
            recorded_at: Time::from_millis(at.saturating_add(delay)),
        }
    }))
}

pub async fn change(transaction: &Transaction, series: &Series, changes: &TimeChanges) -> Result<()> {
    let (key, start_of) = (Key::of_listings(series), |at: Time| at.millis() - at.millis().rem_euclid(PERIOD));
    let mut periods: BTreeMap<i64, TimeChanges> =
        changes.keys().map(|&at| (start_of(at), TimeChanges::new())).collect();
    let delete = Sql::new("DELETE FROM listing_times").with(" WHERE series = ", key).text(" AND period");
    let delete = delete.with_keys(periods.keys().copied()).text(" RETURNING period, times");
    delete
        .for_each(transaction, |row| {
            let start = row.integer("period")?;
            periods
                .insert(start, read(start, row.bytes("times")?)?.map(|listing| (listing.at, Some(listing))).collect());
            Ok(())
        })
        .await?;
    for (&at, &listing) in changes {
        periods.entry(start_of(at)).or_default().insert(at, listing);
    }

    let mut rows = Vec::new();
    for (start, times) in periods {
        let times: Vec<StoredTime> = times.into_values().flatten().map(|listing| stored(start, listing)).collect();
        if !times.is_empty() {
            rows.push([key.into(), start.into(), encoding::encode(&times)?.into()]);
        }
    }
    Sql::insert("listing_times", rows).run(transaction).await
}

/// By series, in order of time.
pub async fn load(transaction: &Transaction, series: Vec<Key>) -> Result<HashMap<Key, Vec<ListingTime>>> {
    let mut found: HashMap<Key, Vec<ListingTime>> = HashMap::new();
    let select = Sql::new("SELECT series, period, times FROM listing_times WHERE series").with_keys(series);
    select
        .text(" ORDER BY series, period")
        .for_each(transaction, |row| {
            found.entry(row.key("series")?).or_default().extend(read(row.integer("period")?, row.bytes("times")?)?);
            Ok(())
        })
        .await?;
    Ok(found)
}
