//! Checks that the store, which was folded step by step, equals a fresh fold of the log.

use futures::TryStreamExt;
use ledger::Time;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::sql::{self, Cell};
use crate::{Result, Store};

/// The other tables record how events arrived, which a fresh fold need not repeat.
const CONTENTS: [(&str, &str); 8] = [
    ("subjects", "SELECT * FROM subjects ORDER BY subject"),
    ("reads", "SELECT * FROM reads ORDER BY scope, kind, completeness, at, event, batch"),
    ("notes", "SELECT * FROM notes ORDER BY topic, digest"),
    ("watches", "SELECT * FROM watches ORDER BY watched, until, subject"),
    ("vm_spans", "SELECT * FROM vm_spans ORDER BY subject, since"),
    ("balance", "SELECT * FROM balance WHERE length(changes) > 1 ORDER BY period"),
    ("claim_spans", "SELECT * FROM claim_spans ORDER BY subject, since"),
    ("finding_spans", "SELECT * FROM finding_spans ORDER BY id, since"),
];

pub struct Verification {
    /// How many rows were found equal.
    pub rows: u64,
    /// The first difference in each table that has one.
    pub differences: Vec<String>,
}

impl Store {
    pub async fn verify(&self) -> Result<Verification> {
        self.catch_up().await?;
        let mut stored = self.pool.begin().await?;
        let fresh = self.scratch(Time::NEVER).await?;
        fresh.catch_up_to(sql::position(&mut stored).await?).await?;

        let mut verification = Verification { rows: 0, differences: Vec::new() };
        for (table, contents) in CONTENTS {
            let (rows, difference) = compare(&mut stored, &mut *fresh.pool.acquire().await?, contents).await?;
            verification.rows += rows;
            verification.differences.extend(difference.map(|key| format!("{table} differs at {key}")));
        }
        fresh.close().await;
        Ok(verification)
    }
}

/// How many rows agree, and the first column of the first that does not.
async fn compare(
    one: &mut SqliteConnection,
    other: &mut SqliteConnection,
    contents: &'static str,
) -> Result<(u64, Option<String>)> {
    let (mut ones, mut others) = (sqlx::query(contents).fetch(one), sqlx::query(contents).fetch(other));
    let mut equal = 0;
    loop {
        let (one, other) = (ones.try_next().await?.map(cells), others.try_next().await?.map(cells));
        if one != other || one.is_none() {
            let key = one.or(other).and_then(|cells| cells.into_iter().next()).map(|key| match key {
                Cell::Text(Some(text)) => text,
                key => format!("{key:?}"),
            });
            return Ok((equal, key));
        }
        equal += 1;
    }
}

fn cells(row: SqliteRow) -> Vec<Cell> {
    let cell = |index| {
        row.try_get(index)
            .map(Cell::Text)
            .or_else(|_| row.try_get(index).map(Cell::Integer))
            .or_else(|_| row.try_get(index).map(Cell::Bytes))
    };
    (0..row.len()).filter_map(|index| cell(index).ok()).collect()
}
