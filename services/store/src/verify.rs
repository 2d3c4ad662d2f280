//! Checks that the store, which was folded step by step, equals a fresh fold of the log.

use futures::TryStreamExt;
use model::Time;

use crate::database::{Row, Transaction};
use crate::progress::Progress;
use crate::sql::{Cell, Sql};
use crate::{Result, Store};

/// The other tables record how events arrived, which a fresh fold need not repeat.
const CONTENTS: [(&str, &str); 13] = [
    ("entities", "SELECT * FROM entities ORDER BY name"),
    (
        "listings",
        "SELECT scope, kind, completeness, at, event, batch, manifest, waiting FROM listings ORDER BY 1, 2, 3, 4, 5, 6",
    ),
    ("pollers", "SELECT * FROM pollers ORDER BY poller"),
    ("refusals", "SELECT * FROM refusals ORDER BY id"),
    ("sign_outs", "SELECT * FROM sign_outs ORDER BY session"),
    ("listing_times", "SELECT * FROM listing_times ORDER BY series, period"),
    ("index_entries", "SELECT * FROM index_entries ORDER BY key, until, digest"),
    ("dependencies", "SELECT * FROM dependencies ORDER BY key, until, entity"),
    ("vm_spans", "SELECT * FROM vm_spans ORDER BY subject, since"),
    ("balance", "SELECT * FROM balance WHERE length(changes) > 1 ORDER BY period"),
    ("claim_spans", "SELECT * FROM claim_spans ORDER BY subject, since"),
    ("finding_spans", "SELECT * FROM finding_spans ORDER BY id, since"),
    ("storm_members", "SELECT * FROM storm_members ORDER BY vm, storm, since"),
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
        let mut stored = self.database.begin_reading().await?;
        let fresh = self.scratch(self.configs.of(&self.progress().await?)?, Time::MAX).await?;
        fresh.catch_up_to(&Progress::load(&mut stored).await?.checkpoint.next).await?;

        let mut verification = Verification { rows: 0, differences: Vec::new() };
        for (table, contents) in CONTENTS {
            let (rows, difference) = compare(&mut stored, &mut fresh.database.begin_reading().await?, contents).await?;
            verification.rows += rows;
            verification.differences.extend(difference.map(|key| format!("{table} differs at {key}")));
        }
        fresh.close().await;
        Ok(verification)
    }
}

/// How many rows agree, and the first column of the first that does not.
async fn compare(
    one: &mut Transaction,
    other: &mut Transaction,
    contents: &'static str,
) -> Result<(u64, Option<String>)> {
    let (mut ones, mut others) = (one.stream(Sql::new(contents))?, other.stream(Sql::new(contents))?);
    let cells = |row: Option<Row>| row.map(|row| row.cells()).transpose();
    let mut equal = 0;
    loop {
        let (one, other) = (cells(ones.try_next().await?)?, cells(others.try_next().await?)?);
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
