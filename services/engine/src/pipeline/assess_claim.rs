//! The rows of an orchestrator's record.

use model::{At, ClaimId, Intervals, segments};

use super::findings::Episodes;
use super::rows::{ClaimRow, Facets, Rows};
use crate::entity::Entity;
use crate::index::RANKED_FINDINGS;
use crate::link::{Claim, ClaimFacts, HeldVm, held_vms};
use crate::load::{LinkConfig, Loader};
use crate::policy::ProjectionConfig;
use crate::rules::{AnyFacts, Kind};

pub async fn assess(loader: &Loader, config: &ProjectionConfig, id: &ClaimId) -> Rows {
    let mut rows = Rows::default();
    let Some(claim) = Claim::load(loader, id).await.filter(|claim| claim.is_holder() || claim.is_cluster()) else {
        return rows;
    };
    let held = held_vms(loader, &claim.linked.links).await;
    let facts = ClaimFacts::load(loader, claim, config.grace(Kind::StuckTaint)).await;
    let claim = &facts.claim;

    let states = segments(claim.span(), |now| {
        if !claim.is_holder() {
            return None;
        }
        let facets = facets(&config.link, claim, &held, now);
        let link = claim.linked.links.iter().find(|link| now.is_within(link.span));
        Some((ClaimRow::of(claim, now, link.map(|link| &link.vm), facets.cluster.clone()), facets))
    });
    rows.claims.extend(states.into_iter().map(|(span, (row, facets))| (span, row, facets)));

    for mut episodes in Episodes::of(AnyFacts::Claim(&facts), config) {
        if episodes.kind.rule().rank.is_some() {
            episodes.give_way_to(&findings_of_its_vms(loader, claim).await);
        }
        rows.findings.extend(episodes.rows(&Entity::Claim(id.clone()), |now| facets(&config.link, claim, &held, now)));
    }
    rows
}

/// Each with its rank, for as long as the claim is on that VM.
async fn findings_of_its_vms(loader: &Loader, claim: &Claim) -> Vec<(u8, Intervals)> {
    let mut ranked = Vec::new();
    for link in &claim.linked.links {
        for finding in loader.entries(&RANKED_FINDINGS, &link.vm).await {
            if finding.life == link.life {
                ranked.push((finding.rank, finding.open.intersect(link.span)));
            }
        }
    }
    ranked
}

fn facets(config: &LinkConfig, claim: &Claim, held: &[HeldVm], at: impl At) -> Facets {
    let life = held.iter().find(|vm| at.is_within(vm.link.span)).map(|vm| &vm.life);
    let version = life.map(|life| life.at(at));
    let names_its_cluster = claim.meaning().cluster.is_some() || claim.meaning().cluster_name.is_some();
    let tagged = match version {
        Some(version) if !names_its_cluster => {
            version.origin.cluster_name.as_deref().or(version.origin.cluster.as_deref())
        }
        _ => None,
    };
    Facets {
        provider: life.map(|life| life.id.provider().into()),
        account: life.and_then(|life| life.place.account.clone()),
        cluster: tagged.or(claim.linked.cluster_name.as_deref()).map(String::from),
        team: version.and_then(|version| config.team(&version.tags)).or_else(|| config.team(&claim.labels())),
    }
}
