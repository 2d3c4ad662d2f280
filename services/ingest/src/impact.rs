//! What an import's listings have ended. A list that was filtered, or that is of another place, shows by ending too much.

use std::collections::{BTreeMap, HashMap};

use ledger::listing::{self, CLUSTERS, Series};
use ledger::{Time, event, view};
use proto::{Change, Event};
use store::Snapshot;

/// Only a complete listing ends anything.
pub struct CompleteListing {
    event: String,
    series: Series,
    at: Time,
    members: usize,
}

impl CompleteListing {
    pub fn of(event: &Event) -> Option<Self> {
        let Some(Change::Listing(listing)) = &event.change else { return None };
        let (series, members) = (Series::from(listing), listing.members as usize);
        series.is_complete().then(|| Self { event: event.id.clone(), series, at: event::time(event), members })
    }
}

#[derive(Default)]
pub struct Impact {
    /// VMs and claims.
    pub ended: u64,
    pub warnings: Vec<String>,
}

pub async fn of(snapshot: &mut Snapshot, batch: &str, listings: &[CompleteListing]) -> store::Result<Impact> {
    let ended_by = count_ends(snapshot, listings).await?;
    let mut impact = Impact::default();
    for listing in listings {
        let ended = ended_by.get(listing.event.as_str()).copied().unwrap_or(0);
        impact.ended += ended as u64;
        if let Some(warning) = warning(snapshot, listing, ended).await? {
            impact.warnings.push(format!("{warning}, take it back: vmledger retract {batch}"));
        }
    }
    Ok(impact)
}

/// By the id of the listing that showed them.
async fn count_ends(snapshot: &mut Snapshot, listings: &[CompleteListing]) -> store::Result<HashMap<String, usize>> {
    let mut by_time: BTreeMap<Time, Vec<&str>> = BTreeMap::new();
    for listing in listings {
        by_time.entry(listing.at).or_default().push(&listing.event);
    }
    let mut counts = HashMap::new();
    for (at, events) in by_time {
        let subjects = snapshot.ending_at(at).await?;
        let enders = snapshot.ask_each(&subjects, |inquiry, subject| view::ended_by(inquiry, subject, &events)).await?;
        for event in enders.into_iter().flatten() {
            *counts.entry(event.to_owned()).or_default() += 1;
        }
    }
    Ok(counts)
}

async fn warning(snapshot: &mut Snapshot, listing: &CompleteListing, ended: usize) -> store::Result<Option<String>> {
    let CompleteListing { series, at, members, .. } = listing;
    let is_vague = (formats::VOCABULARY.is_vague_scope)(&series.scope);
    if ended == 0 && !is_vague {
        return Ok(None);
    }
    let before = snapshot.members_before(series, *at).await?;
    if is_vague && listing::is_discontinuous(series, &before, &snapshot.members_before(series, at.next()).await?) {
        return Ok(Some(format!(
            "{series} shares nothing with the one before, so it ends none of that one's members. If it is of another region or \
             MAAS, import it again with that in --scope or --site. First"
        )));
    }
    // Without an earlier listing, what it ended was known from events.
    let known = if before.is_empty() { ended + members } else { before.len().max(ended) };
    // A cluster's end also ends its machines, which were never this listing's members.
    let is_most = 2 * ended > known && series.kind != CLUSTERS;
    Ok(is_most.then(|| format!("{series} ended {ended} of {known}. If it was filtered, or is of another place")))
}
