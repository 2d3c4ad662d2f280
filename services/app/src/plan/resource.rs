//! The commands that would delete a resource, by all that is known of it today.

use engine::fold::{ResourceLife, ResourceVersion};
use engine::link::{LinkedResource, OwningCluster, ResourceFacts, ResourceOwner};
use engine::load::Loader;
use model::commands::{Commands, ResourceTarget, Script};
use model::listing::Series;
use model::{Cursor, Intervals, ResourceId, Time};

use super::clean_up::{CleanUp, Question};
use super::obstacle::Obstacle;
use super::scripts::{Action, check_names};

pub async fn clean_up(
    loader: &Loader,
    commands: &dyn Commands,
    question: &Question,
    id: &ResourceId,
) -> Result<CleanUp, Obstacle> {
    let Question { ref finding, at, is_over, action } = *question;
    if action == Action::Stop {
        return Err(Obstacle::NothingToStop);
    }
    let latest = LinkedResource::load_at(loader, id, Time::LATEST).await;
    let resource = latest.filter(|resource| resource.life.born <= at).ok_or(Obstacle::Reassigned)?;
    let is_used = |now: &Cursor| resource.is_claimed(now) || resource.is_in_use(now) == Some(true);
    if !Intervals::when(resource.life.span().starting(at), is_used).is_empty() {
        return Err(Obstacle::InUse);
    }
    if is_over && resource.life.end.is_none() {
        return Err(Obstacle::Outdated);
    }
    let facts = ResourceFacts::load(loader, resource).await;
    let life = &facts.resource.life;
    let (mut script, mut last_seen) = (deletion(commands, life)?, life.last_seen(at.next()));
    if let Some(cluster) = live_owner(&facts, at) {
        let listing = last_claim_listing(cluster, at);
        // A user's rule can be about a resource whose cluster is not read.
        if listing.is_some() || finding.rule.is_none() {
            last_seen = last_seen.min(listing.map(|(listed_at, _)| listed_at));
        }
        if let Some((_, series)) = listing {
            script.guards.extend(is_unclaimed(commands, life, series)?);
        }
    }
    Ok(CleanUp { script, last_seen, region: life.place.region.clone(), ..CleanUp::default() })
}

fn deletion(commands: &dyn Commands, life: &ResourceLife) -> Result<Script, Obstacle> {
    let (id, place, ResourceVersion { record, tags, .. }) = (&life.id, &life.place, life.at(Time::LATEST));
    check_names(id.provider_id().split('/').chain(place.account.as_deref()).chain(place.region.as_deref()))?;
    commands.delete_resource(&ResourceTarget { id, place, record, tags }).ok_or(Obstacle::NeedsAPerson)
}

/// The cluster that owns it, unless that has surely ended.
fn live_owner(facts: &ResourceFacts, at: Time) -> Option<&OwningCluster> {
    let interval = facts.unheld_intervals.iter().find(|interval| interval.span.contains(at))?;
    let ResourceOwner::Cluster(cluster) = &interval.owner else { return None };
    let has_ended =
        cluster.ends.iter().any(|ended| ended.end.at <= at && ended.risk.is_none() && !ended.may_have_moved);
    (!has_ended).then_some(cluster)
}

/// The last complete listing that would have shown a claim on it.
fn last_claim_listing(cluster: &OwningCluster, at: Time) -> Option<(Time, &Series)> {
    let own =
        cluster.claim_listings.iter().filter(|own| own.authority.risk.is_none() && own.listings.series().is_complete());
    let last_of = own
        .filter_map(|own| Some((own.listings.last_time(own.authority.span.before(at.next()))?, own.listings.series())));
    last_of.max_by_key(|&(listed_at, _)| listed_at)
}

fn is_unclaimed(commands: &dyn Commands, life: &ResourceLife, series: &Series) -> Result<Vec<String>, Obstacle> {
    let (version, label) = (life.at(Time::LATEST), series.scope.label());
    check_names([label])?;
    let machines = version.origin.claim_names.iter().filter(|_| version.origin.is_for_a_machine);
    let handles = version.record.addresses.iter().chain(machines).map(String::as_str).chain([life.id.last_part()]);
    Ok(handles.filter_map(|handle| commands.is_resource_unclaimed(&series.kind, label, handle)).collect())
}
