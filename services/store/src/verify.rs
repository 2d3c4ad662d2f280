//! Checks that the store equals a fresh fold of the log: one that takes it all at once, and one that takes it in steps.

use std::collections::HashMap;

use engine::index::Key;
use futures::TryStreamExt;
use log::Frontier;

use crate::database::{Row, Transaction};
use crate::progress::Progress;
use crate::sql::{Cell, Sql};
use crate::tables::balance::PeriodChanges;
use crate::tables::facets::FacetsId;
use crate::tables::{search, search_filter, vm_changes};
use crate::{Error, Result, Store, encoding};

/// About how many the fold in steps takes.
const STEPS: u64 = 8;

/// Ids depend on the order of arrival, so each query has names and digests in their place. The tables that are left out
/// record how events arrived, which a fresh fold need not repeat.
const CONTENTS: [(&str, &str); 20] = [
    ("entities", "SELECT name, events FROM entities WHERE length(events) > 0 ORDER BY is_vm, name"),
    (
        "outputs",
        "SELECT name, first_recorded_at, settled_after, outputs FROM entities JOIN outputs USING (entity) ORDER BY is_vm, name",
    ),
    (
        "listings",
        "SELECT series, at, event, batch, recorded_at, manifest, is_applied FROM listings ORDER BY 1, 2, 3, 4, 5",
    ),
    ("listing_times", "SELECT * FROM listing_times ORDER BY series, period"),
    ("retractions", "SELECT name, retracted_at FROM retractions ORDER BY batch"),
    ("pollers", "SELECT * FROM pollers ORDER BY poller"),
    ("refusals", "SELECT * FROM refusals ORDER BY id, at, is_refused"),
    ("sign_outs", "SELECT * FROM sign_outs ORDER BY session"),
    ("charges", "SELECT * FROM charges ORDER BY resource, day, part"),
    ("notices", "SELECT * FROM notices ORDER BY destination, cause, queued_at"),
    ("index_ids", "SELECT name, key FROM index_ids JOIN entities USING (entity) ORDER BY key, name"),
    ("index_entries", "SELECT * FROM index_entries ORDER BY key, until, digest"),
    ("index_writers", "SELECT * FROM index_writers ORDER BY digest, first_recorded_at"),
    (
        "dependencies",
        "SELECT name, key, since, until FROM dependencies JOIN entities USING (entity) ORDER BY key, until, name",
    ),
    (
        "vm_spans",
        "SELECT name, since, until, digest, ended_at, launch_group
         FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets) ORDER BY is_vm, name, since",
    ),
    (
        "claim_spans",
        "SELECT name, since, until, digest, kind, claim_name, vm, details
         FROM entities JOIN claim_spans USING (entity) JOIN facets USING (facets) ORDER BY is_vm, name, since",
    ),
    (
        "resource_spans",
        "SELECT name, since, until, digest, resource_name, region, resource_type, size_gib, in_use, own_standing, created_at, kept_until
         FROM entities JOIN resource_spans USING (entity) JOIN facets USING (facets) ORDER BY is_vm, name, since",
    ),
    (
        "rule_failures",
        "SELECT name, rule, since, until, digest, problem
         FROM entities JOIN rule_failures USING (entity) JOIN facets USING (facets) ORDER BY is_vm, name, rule, since",
    ),
    (
        "finding_spans",
        "SELECT name, finding, since, until, digest, kind, began_at, opened_at, closed_at, condition
         FROM entities JOIN finding_spans USING (entity) JOIN facets USING (facets) ORDER BY finding, since",
    ),
    (
        "storm_members",
        "SELECT vm, storm, since, until, opened_at, closed_at, launched_at FROM storm_members ORDER BY 1, 2, 3, 7",
    ),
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
        let progress = Progress::load(&stored).await?;
        let (target, config) = (&progress.checkpoint.next, self.configs.of(&progress)?);
        let events_in_a_step = self.log.count(&Frontier::default(), target).await?.div_ceil(STEPS);

        let mut verification = Verification { rows: 0, differences: Vec::new() };
        for most_events in [usize::MAX, events_in_a_step as usize] {
            let fresh = self.scratch(config.clone()).await?;
            fresh.fold_in_steps(target, most_events).await?;
            verification = compare(&mut stored, &mut fresh.database.begin_reading().await?).await?;
            fresh.close().await;
            if !verification.differences.is_empty() {
                break;
            }
        }
        Ok(verification)
    }

    async fn fold_in_steps(&self, target: &Frontier, most_events: usize) -> Result<()> {
        let (lease, mut reader) = (self.database.claim().await?.ok_or(Error::Fenced)?, self.reader().await?);
        while !reader.checkpoint().next.covers(target) {
            self.commit_step(&lease, &mut reader, target, most_events).await?;
        }
        Ok(())
    }
}

async fn compare(one: &mut Transaction, other: &mut Transaction) -> Result<Verification> {
    let mut verification = Verification { rows: 0, differences: Vec::new() };
    for (table, contents) in CONTENTS {
        let (rows, difference) = compare_rows(one, other, contents).await?;
        verification.rows += rows;
        verification.differences.extend(difference.map(|key| format!("{table} differs at {key}")));
    }
    if balance_checksum(one).await? != balance_checksum(other).await? {
        verification.differences.push("balance differs".into());
    }
    if vm_changes_checksum(one).await? != vm_changes_checksum(other).await? {
        verification.differences.push("vm_changes differs".into());
    }
    if search_checksum(one).await? != search_checksum(other).await? {
        verification.differences.push("search_pages differs".into());
    }
    Ok(verification)
}

/// How many rows agree, and the first column of the first that does not.
async fn compare_rows(
    one: &mut Transaction,
    other: &mut Transaction,
    contents: &'static str,
) -> Result<(u64, Option<String>)> {
    let (mut ones, mut others) = (one.stream(contents), other.stream(contents));
    let cells = |row: Option<Row>| row.map(|row| row.cells()).transpose();
    let mut equal = 0;
    loop {
        let (one, other) = (cells(ones.try_next().await?)?, cells(others.try_next().await?)?);
        if one != other || one.is_none() {
            let key = one.or(other).and_then(|cells| cells.into_iter().next()).map(|key| match key {
                Cell::Text(Some(text)) => text,
                Cell::Integer(Some(number)) => number.to_string(),
                key => format!("{key:?}"),
            });
            return Ok((equal, key));
        }
        equal += 1;
    }
}

/// Its rows hold ids, so it is a sum over what they say, in whatever order.
async fn balance_checksum(transaction: &Transaction) -> Result<i64> {
    let digests = Sql::new("SELECT facets, digest FROM facets")
        .map(transaction, |row| Ok((FacetsId::of(row)?, row.key("digest")?)));
    let (digests, mut sum): (HashMap<FacetsId, Key>, i64) = (digests.await?.into_iter().collect(), 0);
    Sql::new("SELECT period, changes FROM balance")
        .for_each(transaction, |row| {
            for ((offset, facets), by) in encoding::decode::<PeriodChanges>(row.bytes("changes")?)? {
                sum =
                    sum.wrapping_add(encoding::key_of(&(row.integer("period")?, offset, digests.get(&facets), by))?.0);
            }
            Ok(())
        })
        .await?;
    Ok(sum)
}

async fn vm_changes_checksum(transaction: &Transaction) -> Result<i64> {
    let names = Sql::new("SELECT entity, name FROM entities WHERE is_vm = 1")
        .map(transaction, |row| Ok((row.integer("entity")?, Key::of_bytes(row.text("name")?.as_bytes()))));
    let (names, mut sum): (HashMap<i64, Key>, i64) = (names.await?.into_iter().collect(), 0);
    Sql::new("SELECT period, entities FROM vm_changes")
        .for_each(transaction, |row| {
            for entity in vm_changes::entities(row)?.0 {
                sum = sum.wrapping_add(encoding::key_of(&(row.integer("period")?, names.get(&entity)))?.0);
            }
            Ok(())
        })
        .await?;
    Ok(sum)
}

/// Of the lines that a search would find.
async fn search_checksum(transaction: &Transaction) -> Result<i64> {
    let mut sum = 0i64;
    Sql::new("SELECT ngrams, lines FROM search_pages")
        .for_each(transaction, |row| {
            let filter = row.bytes("ngrams")?;
            let is_found = |line: &&[u8]| !line.is_empty() && search_filter::may_contain(filter, line);
            for line in search::page(row)?.split(|&byte| byte == b'\n').filter(is_found) {
                sum = sum.wrapping_add(Key::of_bytes(line).0);
            }
            Ok(())
        })
        .await?;
    Ok(sum)
}
