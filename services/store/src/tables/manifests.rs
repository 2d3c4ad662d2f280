//! The members of listings.

use std::collections::{BTreeSet, HashMap, HashSet};

use model::Subject;
use model::listing::Members;
use serde::{Deserialize, Serialize};

use super::event_id::EventId;
use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Error, Result, encoding};

const CHECKED_AT_ONCE: usize = 128;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// Each subject, and its sighting.
    members: Vec<(String, EventId)>,
    parts: Vec<EventId>,
}

/// The members of two listings, less those that they are known to have alike.
pub struct Difference {
    pub before: Members,
    pub after: Members,
    pub is_any_left_out: bool,
}

pub fn row(id: &EventId, manifest: proto::Manifest) -> Result<[Cell; 3]> {
    let manifest = Manifest {
        members: manifest.members.into_iter().map(|member| (member.subject, member.sighting.as_str().into())).collect(),
        parts: manifest.parts.iter().map(|part| part.as_str().into()).collect(),
    };
    Ok([id.into(), false.into(), encoding::compress(&encoding::encode(&manifest)?).into()])
}

fn read(row: &Row) -> Result<(EventId, Manifest)> {
    Ok((EventId::of(row, "manifest")?, encoding::decode(&encoding::decompress(row.bytes("body")?)?)?))
}

/// Marks those whose parts and sightings have now all arrived.
pub async fn mark_whole(transaction: &Transaction) -> Result<()> {
    // The parts are marked in one round, and what they are parts of in the next.
    while let (1.., 1..) = mark_once(transaction).await? {}
    Ok(())
}

/// Returns how many it has marked, and how many it has not.
async fn mark_once(transaction: &Transaction) -> Result<(usize, usize)> {
    let (mut after, mut marked, mut left) = (Vec::new(), 0, 0);
    loop {
        let select =
            Sql::new("SELECT manifest, body FROM manifests WHERE is_whole = 0").with(" AND manifest > ", after);
        let waiting = select.with(" ORDER BY manifest LIMIT ", CHECKED_AT_ONCE).map(transaction, read).await?;
        let Some((last, _)) = waiting.last() else { return Ok((marked, left)) };
        after = last.to_bytes();

        let sightings =
            waiting.iter().flat_map(|(_, manifest)| &manifest.members).map(|(_, sighting)| sighting).collect();
        let sightings = present(transaction, "SELECT id FROM shared WHERE id", sightings).await?;
        let parts = waiting.iter().flat_map(|(_, manifest)| &manifest.parts).collect();
        let parts =
            present(transaction, "SELECT manifest AS id FROM manifests WHERE is_whole = 1 AND manifest", parts).await?;
        let is_whole = |manifest: &Manifest| {
            manifest.members.iter().all(|(_, id)| sightings.contains(id))
                && manifest.parts.iter().all(|id| parts.contains(id))
        };
        let whole: Vec<&EventId> =
            waiting.iter().filter(|(_, manifest)| is_whole(manifest)).map(|(id, _)| id).collect();
        (marked, left) = (marked + whole.len(), left + waiting.len() - whole.len());
        Sql::new("UPDATE manifests SET is_whole = 1 WHERE manifest").with_keys(whole).run(transaction).await?;
    }
}

async fn present(transaction: &Transaction, select: &'static str, ids: BTreeSet<&EventId>) -> Result<HashSet<EventId>> {
    Ok(Sql::new(select).with_keys(ids).map(transaction, |row| EventId::of(row, "id")).await?.into_iter().collect())
}

/// Several manifests are read as one listing.
pub async fn members(transaction: &Transaction, manifests: &[EventId]) -> Result<Members> {
    members_of(transaction, load(transaction, manifests).await?).await
}

/// A poll that finds one change shares all its other parts with the one before, and those are not read.
pub async fn difference(transaction: &Transaction, before: &[EventId], after: &[EventId]) -> Result<Difference> {
    let (mut before, mut after) = (load(transaction, before).await?, load(transaction, after).await?);
    let mut is_any_left_out = false;
    if let ([before], [after]) = (&mut before[..], &mut after[..]) {
        let common = &HashSet::<EventId>::from_iter(before.parts.clone()) & &HashSet::from_iter(after.parts.clone());
        before.parts.retain(|part| !common.contains(part));
        after.parts.retain(|part| !common.contains(part));
        is_any_left_out = !common.is_empty();
    }
    Ok(Difference {
        before: members_of(transaction, before).await?,
        after: members_of(transaction, after).await?,
        is_any_left_out,
    })
}

async fn members_of(transaction: &Transaction, manifests: Vec<Manifest>) -> Result<Members> {
    let mut members = Members::new();
    for manifest in manifests {
        let parts = load(transaction, &manifest.parts).await?;
        let all = manifest.members.into_iter().chain(parts.into_iter().flat_map(|part| part.members));
        members.extend(all.filter_map(|(subject, sighting)| Some((Subject::parse(&subject)?, sighting.to_string()))));
    }
    Ok(members)
}

/// In the order of the ids, less repeats.
async fn load(transaction: &Transaction, ids: &[EventId]) -> Result<Vec<Manifest>> {
    let select = Sql::new("SELECT manifest, body FROM manifests WHERE manifest").with_keys(ids);
    let mut found: HashMap<EventId, Manifest> = select.map(transaction, read).await?.into_iter().collect();
    if !ids.iter().all(|id| found.contains_key(id)) {
        return Err(Error::damaged("a manifest is missing"));
    }
    Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
}
