//! Counts the VMs and claims that there were at any time, without looking at any of them.
//!
//! Each span adds one to the count of its facets when it begins, and takes it off when it ends. Those changes are summed
//! over ever longer periods, so any moment is reached from the beginning of time in a few dozen strides.

use std::collections::BTreeMap;

use model::{Span, Time};

use super::facets::FacetsId;
use super::periods::Level;
use crate::database::Transaction;
use crate::sorter::summed;
use crate::sql::Sql;
use crate::threads::map_in_parallel;
use crate::{Result, encoding};

/// A window with more periods than this is read at a coarser level. That is still finer than a chart can show.
const MOST_PERIODS: usize = 1024;

#[derive(Clone, Copy)]
pub struct CountChange {
    pub at: Time,
    pub facets: FacetsId,
    pub by: i64,
}

/// By the milliseconds since the period began, and by facets. Above the finest level, all are at its beginning.
pub type PeriodChanges = Vec<((i64, FacetsId), i64)>;

pub async fn add(transaction: &Transaction, changes: Vec<CountChange>) -> Result<()> {
    let mut periods: BTreeMap<i64, PeriodChanges> = BTreeMap::new();
    for level in Level::ALL {
        for together in changes.chunk_by(|one, other| level.period_of(one.at) == level.period_of(other.at)) {
            let period = level.period_of(together[0].at);
            let start = level.span_of(period).from;
            let offset = |at: Time| if level == Level::FINEST { at.millis() - start.millis() } else { 0 };
            let own = together.iter().map(|change| ((offset(change.at), change.facets), change.by));
            periods.entry(period).or_default().extend(own);
        }
    }
    let stored = Sql::new("SELECT period, changes FROM balance WHERE period").with_keys(periods.keys().copied());
    stored
        .for_each(transaction, |row| {
            let changes: PeriodChanges = encoding::decode(row.bytes("changes")?)?;
            periods.entry(row.integer("period")?).or_default().extend(changes);
            Ok(())
        })
        .await?;

    let (mut rows, mut emptied) = (Vec::new(), Vec::new());
    let sums = map_in_parallel(Vec::from_iter(periods), |(period, changes)| Ok((period, summed(changes)))).await?;
    for (period, changes) in sums {
        match changes {
            changes if changes.is_empty() => emptied.push(period),
            changes => rows.push([period.into(), encoding::encode(&changes)?.into()]),
        }
    }
    Sql::new("DELETE FROM balance WHERE period").with_keys(emptied).run(transaction).await?;
    Sql::insert("balance", rows)
        .text(" ON CONFLICT (period) DO UPDATE SET changes = excluded.changes")
        .run(transaction)
        .await
}

/// The counts at the start of the window, as changes then, and the changes within it.
pub async fn within(transaction: &Transaction, window: Span) -> Result<Vec<CountChange>> {
    let earlier = read(transaction, Level::COARSEST, Span::new(Time::MIN, window.from.next())).await?;
    let counts = summed(earlier.into_iter().map(|change| (change.facets, change.by)).collect());
    let mut changes: Vec<CountChange> =
        counts.into_iter().map(|(facets, by)| CountChange { at: window.from, facets, by }).collect();

    let rest = window.starting(window.from.next());
    if !rest.is_empty() {
        changes.extend(read(transaction, fitting_level(transaction, rest).await?, rest).await?);
    }
    Ok(changes)
}

async fn fitting_level(transaction: &Transaction, window: Span) -> Result<Level> {
    for level in Level::ALL {
        let periods = level.periods_in(window);
        let beyond = Sql::new("SELECT 1 FROM balance")
            .with(" WHERE period >= ", periods.start)
            .with(" AND period < ", periods.end);
        if !beyond.with(" LIMIT 1 OFFSET ", MOST_PERIODS).has_rows(transaction).await? {
            return Ok(level);
        }
    }
    Ok(Level::COARSEST)
}

/// A period's sum counts from its last instant.
async fn read(transaction: &Transaction, coarsest: Level, span: Span) -> Result<Vec<CountChange>> {
    let cover = coarsest.cover(span);
    let mut select = Sql::new("SELECT CAST(0 AS bigint) AS piece, period, changes FROM balance WHERE 1 = 0");
    for (piece, &(level, span)) in cover.iter().enumerate() {
        let periods = level.periods_in(span);
        select = select
            .with(" UNION ALL SELECT ", piece)
            .with(", period, changes FROM balance WHERE period >= ", periods.start);
        select = select.with(" AND period < ", periods.end);
    }
    let mut changes = Vec::new();
    select
        .for_each(transaction, |row| {
            let (level, piece) = cover[row.count("piece")? as usize];
            let period = level.span_of(row.integer("period")?);
            for ((offset, facets), by) in encoding::decode::<PeriodChanges>(row.bytes("changes")?)? {
                let at = if level == Level::FINEST {
                    Time::from_millis(period.from.millis() + offset)
                } else {
                    period.until.previous()
                };
                changes.extend(piece.contains(at).then_some(CountChange { at, facets, by }));
            }
            Ok(())
        })
        .await?;
    Ok(changes)
}
