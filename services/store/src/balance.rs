//! Counts the VMs that were alive at any time, without looking at any of them.
//!
//! Each span of an alive VM adds one to its sort when it begins, and takes it off when it ends. Those changes are summed
//! over ever longer periods, so any moment is reached from the beginning of time in a few dozen strides.

use std::collections::{BTreeMap, HashMap};

use engine::index::Key;
use engine::pipeline::Facets;
use model::{Span, Time};
use serde::Serialize;

use crate::Result;
use crate::database::Transaction;
use crate::encoding;
use crate::sql::{Cell, Sql};

/// For each level, how many of a time's last bits its periods take in: 17 minutes, 9 hours, 12 days and 13 months.
const PERIODS: [u32; 4] = [20, 25, 30, 35];
/// The level that has the shortest periods' changes one by one.
const EXACT: i64 = -1;

/// What alive VMs are counted by.
#[derive(Serialize)]
pub struct BalanceKey {
    pub facets: Facets,
    pub standing: String,
    pub scope: Option<String>,
    pub unread: Option<String>,
}

/// By time and sort. In a sum, the time is zero.
type Changes = Vec<((i64, i64), i64)>;

/// What one step changes.
#[derive(Default)]
pub struct BalanceChanges {
    changes: Changes,
    sorts: HashMap<i64, BalanceKey>,
}

impl BalanceChanges {
    pub fn add(&mut self, sort: BalanceKey, alive: Span, vms: i64) -> Result<()> {
        if !alive.is_empty() {
            let key = Key::of_bytes(&encoding::encode(&sort)?).0;
            self.sorts.entry(key).or_insert(sort);
            for (time, change) in
                [(alive.from, vms), (alive.until, -vms)].into_iter().filter(|(time, _)| *time < Time::MAX)
            {
                self.changes.push(((time.millis(), key), change));
            }
        }
        Ok(())
    }

    pub async fn write(self, transaction: &mut Transaction) -> Result<()> {
        let mut periods: BTreeMap<i64, Changes> = BTreeMap::new();
        for ((time, sort), change) in summed(self.changes) {
            let sums = PERIODS.iter().zip(0..).map(|(bits, level)| (period(level, time >> bits), 0));
            for (period, time) in sums.chain([(period(EXACT, time >> PERIODS[0]), time)]) {
                periods.entry(period).or_default().push(((time, sort), change));
            }
        }
        let keys = periods.keys().map(|&period| period.into()).collect();
        for row in transaction.for_keys("SELECT period, changes FROM balance WHERE period", keys).await? {
            periods
                .entry(row.integer("period")?)
                .or_default()
                .extend(encoding::decode::<Changes>(row.bytes("changes")?)?);
        }

        let mut rows = Vec::new();
        for (period, changes) in periods {
            rows.push([period.into(), encoding::encode(&summed(changes))?.into()]);
        }
        let replace = " ON CONFLICT (period) DO UPDATE SET changes = excluded.changes";
        transaction.for_rows("INSERT INTO balance (period, changes)", rows, replace).await?;
        transaction
            .for_rows("INSERT INTO sorts", self.sorts.into_iter().map(row).collect(), " ON CONFLICT DO NOTHING")
            .await?;
        Ok(())
    }
}

/// In order, with one change for each time and sort, and none that is zero.
fn summed(mut changes: Changes) -> Changes {
    changes.sort();
    let sum = |same: &[((i64, i64), i64)]| (same[0].0, same.iter().map(|(_, change)| change).sum());
    changes.chunk_by(|one, other| one.0 == other.0).map(sum).filter(|&(_, change)| change != 0).collect()
}

fn row((key, BalanceKey { facets, standing, scope, unread }): (i64, BalanceKey)) -> [Cell; 8] {
    let Facets { provider, account, cluster, team } = facets;
    [
        key.into(),
        provider.into(),
        account.into(),
        cluster.into(),
        team.into(),
        standing.into(),
        scope.into(),
        unread.into(),
    ]
}

/// A level's periods are consecutive numbers, and far from any other level's.
fn period(level: i64, number: i64) -> i64 {
    (level << 40) + number
}

/// How many VMs of each sort were alive.
pub async fn counts(transaction: &mut Transaction, at: Time) -> Result<HashMap<i64, i64>> {
    let time = at.millis();
    let mut sql = Sql::new("SELECT changes FROM balance").with(" WHERE period = ", period(EXACT, time >> PERIODS[0]));
    for (level, bits) in PERIODS.into_iter().enumerate() {
        let start = PERIODS.get(level + 1).map_or(Time::MIN.millis(), |longer| time >> longer << longer);
        let [from, until] = [start, time].map(|time| period(level as i64, time >> bits));
        sql = sql.with(" UNION ALL SELECT changes FROM balance WHERE period >= ", from).with(" AND period < ", until);
    }
    let mut counts = HashMap::new();
    for row in sql.rows(transaction).await? {
        let changes: Changes = encoding::decode(row.bytes("changes")?)?;
        for ((_, sort), change) in changes.into_iter().filter(|&((when, _), _)| when == 0 || when <= time) {
            *counts.entry(sort).or_default() += change;
        }
    }
    counts.retain(|_, vms| *vms != 0);
    Ok(counts)
}
