//! What an import's listings have ended. A list that was filtered, or that is of another place, shows by ending too much.

use std::collections::{BTreeMap, HashMap, HashSet};

use engine::fold::End;
use engine::link::{Claim, LinkedVm};
use engine::load::Loader;
use explain::wording::series_label;
use model::listing::{self, CLUSTERS, Series};
use model::{ObservedIn, Subject, Time, event};
use proto::{Change, Event};
use store::Snapshot;

/// Only a complete listing ends anything.
pub struct CompleteListing {
    series: Series,
    at: Time,
    members: usize,
}

impl CompleteListing {
    pub fn of(event: &Event) -> Option<Self> {
        let Some(Change::Listing(listing)) = &event.change else { return None };
        let (series, members) = (Series::from(listing), listing.members as usize);
        series.is_complete().then(|| Self { series, at: event::time(event), members })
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
        let ended = ended_by.get(&(listing.series.clone(), listing.at)).copied().unwrap_or(0);
        impact.ended += ended as u64;
        if let Some(warning) = warning(snapshot, listing, ended).await? {
            impact.warnings.push(format!("{warning}, take it back: vmledger retract {batch}"));
        }
    }
    Ok(impact)
}

/// By the series and the time of the listing that showed them.
async fn count_ends(
    snapshot: &mut Snapshot,
    listings: &[CompleteListing],
) -> store::Result<HashMap<(Series, Time), usize>> {
    let mut by_time: BTreeMap<Time, HashSet<&Series>> = BTreeMap::new();
    for listing in listings {
        by_time.entry(listing.at).or_default().insert(&listing.series);
    }
    let mut counts = HashMap::new();
    for (at, own_series) in by_time {
        let subjects = snapshot.ending_at(at).await?;
        for ends in snapshot.load_each(subjects, ends).await? {
            let ender = ends.into_iter().find_map(|end| match end.evidence.source {
                ObservedIn::Listing(series)
                    if !end.is_stated && end.evidence.at == at && own_series.contains(&series) =>
                {
                    Some(series)
                }
                _ => None,
            });
            if let Some(series) = ender {
                *counts.entry((series, at)).or_default() += 1;
            }
        }
    }
    Ok(counts)
}

/// That of a claim, or those of a VM's lives.
async fn ends(loader: Loader, subject: Subject) -> Vec<End> {
    match subject {
        Subject::Claim(id) => Claim::load(&loader, &id).await.and_then(|claim| claim.linked.end).into_iter().collect(),
        Subject::Vm(id) => LinkedVm::load_all(&loader, &id).await.into_iter().filter_map(|vm| vm.life.end).collect(),
        _ => Vec::new(),
    }
}

async fn warning(snapshot: &mut Snapshot, listing: &CompleteListing, ended: usize) -> store::Result<Option<String>> {
    let CompleteListing { series, at, members, .. } = listing;
    let is_vague = snapshot.providers().is_vague_scope(&series.scope);
    if ended == 0 && !is_vague {
        return Ok(None);
    }
    let label = series_label(series);
    let before = snapshot.members_before(series, *at).await?;
    if is_vague && listing::is_discontinuous(series, &before, &snapshot.members_before(series, at.next()).await?) {
        return Ok(Some(format!(
            "{label} shares nothing with the one before, so it ends none of that one's members. If it is of another region or \
             MAAS, import it again with that in --scope or --site. First"
        )));
    }
    // Without an earlier listing, what it ended was known from events.
    let known = if before.is_empty() { ended + members } else { before.len().max(ended) };
    // A cluster's end also ends its machines, which were never this listing's members.
    let is_most = 2 * ended > known && series.kind != CLUSTERS;
    Ok(is_most.then(|| format!("{label} ended {ended} of {known}. If it was filtered, or is of another place")))
}
