//! When each series has had its listings. One row has those of some hours, so a year of polls is quick to load whole.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use engine::index::Key;
use model::Time;
use model::listing::{ListingTime, Series};

use crate::database::Transaction;
use crate::sql::Sql;
use crate::{Result, encoding};

/// In milliseconds. It is under five hours.
const PERIOD: i64 = 1 << 24;

/// By a listing's milliseconds since the period began, how long a watch had lasted by then. Small numbers take few bytes.
type Period = BTreeMap<i64, Option<i64>>;

/// Records the series' listing at a time. With `None`, it has none then.
pub async fn set(transaction: &mut Transaction, series: &Series, at: Time, listing: Option<ListingTime>) -> Result<()> {
    let (key, offset) = (Key::of_listings(series), at.millis().rem_euclid(PERIOD));
    let start = at.millis() - offset;
    let in_row = |sql: Sql| sql.with(" WHERE series = ", key).with(" AND period = ", start);
    let stored = in_row(Sql::new("SELECT times FROM listing_times"))
        .map(transaction, |row| encoding::decode(row.bytes("times")?));
    let mut period: Period = stored.await?.pop().unwrap_or_default();
    match listing {
        Some(listing) => period.insert(offset, listing.watched_since.map(|since| at.millis() - since.millis())),
        None => period.remove(&offset),
    };

    if period.is_empty() {
        return in_row(Sql::new("DELETE FROM listing_times")).rows(transaction).await.map(drop);
    }
    let row = [key.into(), start.into(), encoding::encode(&period)?.into()];
    let replace = " ON CONFLICT (series, period) DO UPDATE SET times = excluded.times";
    transaction.for_rows("INSERT INTO listing_times (series, period, times)", vec![row], replace).await.map(drop)
}

pub async fn load(transaction: &mut Transaction, all: Vec<Series>) -> Result<HashMap<Series, Arc<[ListingTime]>>> {
    let keys = all.iter().map(|series| Key::of_listings(series).into()).collect();
    let mut by_key: HashMap<Key, Vec<ListingTime>> = HashMap::new();
    for row in transaction.for_keys("SELECT series, period, times FROM listing_times WHERE series", keys).await? {
        let start = row.integer("period")?;
        // A map is encoded as a list of pairs is.
        let period: Vec<(i64, Option<i64>)> = encoding::decode(row.bytes("times")?)?;
        by_key.entry(row.key("series")?).or_default().extend(period.into_iter().map(|(offset, watched_for)| {
            ListingTime {
                at: Time::from_millis(start.saturating_add(offset)),
                watched_since: watched_for
                    .map(|millis| Time::from_millis(start.saturating_add(offset).saturating_sub(millis))),
            }
        }));
    }
    let with_times = |series: Series| {
        let mut times = by_key.remove(&Key::of_listings(&series))?;
        times.sort_by_key(|listing| listing.at);
        Some((series, times.into()))
    };
    Ok(all.into_iter().filter_map(with_times).collect())
}
