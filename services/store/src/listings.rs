//! Looks up a series' listings, and their members.

use std::collections::HashMap;

use model::listing::{ListingTime, Members, Series};
use model::{Subject, Time};
use prost::Message;
use proto::{Change, Event, Manifest};

use crate::database::Transaction;
use crate::sql::{Cell, Sql};
use crate::{Error, Result};

/// Those of the listings that a series has at one time. They are read as one listing; without any, there is none.
pub type Manifests = Vec<String>;

fn applied(select: &'static str, series: &Series) -> Sql {
    Sql::new(select).in_series(series).text(" AND waiting = 0")
}

pub async fn time_after(transaction: &mut Transaction, series: &Series, at: Time) -> Result<Option<Time>> {
    let next = applied("SELECT at FROM listings", series).with(" AND at > ", at).text(" ORDER BY at LIMIT 1");
    Ok(next.map(transaction, |row| row.time("at")).await?.pop())
}

pub async fn manifests_before(transaction: &mut Transaction, series: &Series, at: Time) -> Result<Manifests> {
    let last = applied("SELECT at FROM listings", series).with(" AND at < ", at).text(" ORDER BY at DESC LIMIT 1");
    match last.map(transaction, |row| row.time("at")).await?.pop() {
        Some(before) => Ok(listing_at(transaction, series, before).await?.0),
        None => Ok(Manifests::new()),
    }
}

pub async fn listing_at(
    transaction: &mut Transaction,
    series: &Series,
    at: Time,
) -> Result<(Manifests, Option<ListingTime>)> {
    let select =
        applied("SELECT manifest, watched FROM listings", series).with(" AND at = ", at).text(" ORDER BY manifest");
    let rows = select.map(transaction, |row| Ok((row.text("manifest")?, row.time("watched")?))).await?;
    let (mut manifests, watched): (Manifests, Vec<Time>) = rows.into_iter().unzip();
    manifests.dedup();
    Ok((manifests, watched.into_iter().min().map(|since| ListingTime { at, watched_since: since.finite() })))
}

pub async fn is_whole(transaction: &mut Transaction, series: &Series, at: Time, manifest: &String) -> Result<bool> {
    if manifests_before(transaction, series, at).await?.contains(manifest) {
        return Ok(true);
    }
    let Some(members) = members_of(transaction, manifest).await? else { return Ok(false) };
    let sightings = members.values().map(|id| id.as_str().into()).collect();
    let counts = transaction.for_keys("SELECT count(*) AS found FROM shared WHERE id", sightings).await?;
    Ok(counts.iter().map(|row| row.count("found")).sum::<Result<u64>>()? == members.len() as u64)
}

pub async fn members(transaction: &mut Transaction, manifests: &Manifests) -> Result<Members> {
    let mut members = Members::new();
    for manifest in manifests {
        members
            .extend(members_of(transaction, manifest).await?.ok_or_else(|| Error::damaged("a manifest is missing"))?);
    }
    Ok(members)
}

/// `None` if the manifest, or one of its parts, has not arrived.
async fn members_of(transaction: &mut Transaction, id: &str) -> Result<Option<Members>> {
    let manifest =
        |event: Event| if let Some(Change::Manifest(manifest)) = event.change { Some(manifest) } else { None };
    let root = shared(transaction, vec![id.into()]).await?.remove(id).and_then(manifest);
    let Some(Manifest { mut members, parts }) = root else { return Ok(None) };
    let mut found = shared(transaction, parts.iter().map(|part| part.as_str().into()).collect()).await?;
    for part in &parts {
        let Some(part) = found.remove(part).and_then(manifest) else { return Ok(None) };
        members.extend(part.members);
    }
    Ok(Some(
        members.into_iter().filter_map(|member| Some((Subject::parse(&member.subject)?, member.sighting))).collect(),
    ))
}

pub async fn shared(transaction: &mut Transaction, ids: Vec<Cell>) -> Result<HashMap<String, Event>> {
    let rows = transaction.for_keys("SELECT id, event FROM shared WHERE id", ids).await?;
    rows.iter().map(|row| Ok((row.text("id")?, Event::decode(row.bytes("event")?).map_err(Error::damaged)?))).collect()
}
