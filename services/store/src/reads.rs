//! Looks up a series' reads, and their members.

use std::collections::HashMap;

use ledger::Time;
use ledger::listing::{Members, Series};
use prost::Message;
use proto::{Change, Event, Manifest};

use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Error, Result};

/// The manifests of the listings that a series has at one time. They are read as one; none means no read.
pub type Step = Vec<String>;

pub fn read_of(row: &Row) -> Result<(Series, Time)> {
    let grade = row.integer(2)?.try_into().map_err(Error::damaged)?;
    Ok((Series::of_grade(&row.text(0)?, &row.text(1)?, grade), row.time(3)?))
}

pub async fn neighbour(
    transaction: &mut Transaction,
    series: &Series,
    side: &'static str,
    at: Time,
    nearest: &'static str,
) -> Result<Option<Time>> {
    let reads =
        Sql::new("SELECT at FROM reads").in_series(series).text(" AND waiting = 0").with(side, at).text(nearest);
    Ok(reads.map(transaction, |row| row.time(0)).await?.pop())
}

pub async fn step_before(transaction: &mut Transaction, series: &Series, at: Time) -> Result<Step> {
    let before = neighbour(transaction, series, " AND at < ", at, " ORDER BY at DESC LIMIT 1").await?;
    step(transaction, series, before).await
}

pub async fn step(transaction: &mut Transaction, series: &Series, at: Option<Time>) -> Result<Step> {
    let Some(at) = at else { return Ok(Step::new()) };
    let manifests = Sql::new("SELECT DISTINCT manifest FROM reads").in_series(series).with(" AND at = ", at);
    manifests.text(" AND waiting = 0 ORDER BY manifest").map(transaction, |row| row.text(0)).await
}

pub async fn is_whole(transaction: &mut Transaction, series: &Series, at: Time, manifest: &String) -> Result<bool> {
    if step_before(transaction, series, at).await?.contains(manifest) {
        return Ok(true);
    }
    let Some(members) = members_of(transaction, manifest).await? else { return Ok(false) };
    let sightings = members.values().map(|id| id.as_str().into()).collect();
    let counts = transaction.for_keys("SELECT count(*) FROM shared WHERE id", sightings).await?;
    Ok(counts.iter().map(|row| row.integer(0)).sum::<Result<i64>>()? == members.len() as i64)
}

pub async fn members(transaction: &mut Transaction, step: &Step) -> Result<Members> {
    let mut members = Members::new();
    for manifest in step {
        members.append(
            &mut members_of(transaction, manifest).await?.ok_or_else(|| Error::damaged("a manifest is missing"))?,
        );
    }
    Ok(members)
}

/// `None` if the manifest, or one of its parts, has not arrived.
async fn members_of(transaction: &mut Transaction, id: &str) -> Result<Option<Members>> {
    let manifest =
        |event: Event| if let Some(Change::Manifest(manifest)) = event.change { Some(manifest) } else { None };
    let Some(Manifest { mut members, parts }) =
        shared(transaction, vec![id.into()]).await?.remove(id).and_then(manifest)
    else {
        return Ok(None);
    };
    let mut found = shared(transaction, parts.iter().map(|part| part.as_str().into()).collect()).await?;
    for part in &parts {
        let Some(part) = found.remove(part).and_then(manifest) else { return Ok(None) };
        members.extend(part.members);
    }
    Ok(Some(members.into_iter().map(|member| (member.subject.into(), member.sighting)).collect()))
}

pub async fn shared(transaction: &mut Transaction, ids: Vec<Cell>) -> Result<HashMap<String, Event>> {
    let rows = transaction.for_keys("SELECT id, event FROM shared WHERE id", ids).await?;
    rows.iter().map(|row| Ok((row.text(0)?, Event::decode(row.bytes(1)?).map_err(Error::damaged)?))).collect()
}
