//! What the ledger has read, and what it could not see. Blind must never look clean.

mod bills;
mod gaps;
mod report;
mod silencing;
mod unfolded;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use cost::Cost;
use engine::link::{Cluster, is_retired, names_of_scope};
use engine::load::Loader;
use model::listing::VMS;
use model::{ClusterId, Span, Subject, Time};
use store::{LastListing, LastPoll, Tally};

use crate::error::Error;
use crate::params::View;
use crate::service::{QueryContext, Service};
pub use bills::recent_bills;
pub use report::{Coverage, Gap, GapKind, PollerStatus, SourceCoverage};

/// As it was at a time, unless the reader looks at an earlier one.
pub async fn coverage_at(
    service: &Service,
    mut reader: QueryContext,
    view: &View,
    at: Time,
) -> Result<Coverage, Error> {
    reader.filter.at = at.min(reader.filter.at);
    reader.filter.now = at.min(reader.filter.now);
    let tallies = reader.snapshot.tallies(&reader.filter).await?;
    coverage(service, &mut reader, view, &tallies).await
}

pub async fn coverage(
    service: &Service,
    reader: &mut QueryContext,
    view: &View,
    tallies: &[Tally],
) -> Result<Coverage, Error> {
    let mut sources = sources(reader).await?;
    let mut gaps = gaps::unlisted_vms(&sources, tallies);
    let billed = bills::unread_scopes(&recent_bills(reader, 2).await?, &sources);
    gaps.retain(|gap| billed.iter().all(|other| other.subject != gap.subject));
    gaps.extend(billed);
    gaps.extend(unread_clusters(reader, gaps::clusters_without_a_source(&sources, tallies)).await?);
    if view.is_narrowed() {
        let clusters: BTreeSet<&String> =
            tallies.iter().filter_map(|tally| tally.cluster.as_ref()).chain(&reader.filter.clusters).collect();
        sources.retain(|source| {
            tallies.iter().any(|tally| tally.scope.as_ref() == Some(&source.scope))
                || clusters.iter().any(|cluster| source.is_of(cluster))
        });
    }
    gaps.extend(gaps::of_sources(&sources, reader.filter.now, service.stale_after));
    gaps.extend(gaps::failed_rules(&reader.snapshot.rule_failures(&reader.filter).await?));

    let lag = reader.lag.events;
    let pollers = pollers(service, reader).await?;
    let troubles = [unfolded::unfolded(reader).await?, gaps::failed_pollers(&pollers)].concat();
    let mut gaps = silencing::apply(reader, gaps, &sources).await?;
    let has_no_vm_listing = sources.iter().all(|source| source.kind != VMS);
    if reader.snapshot.is_empty().await? && troubles.is_empty() && lag == 0 {
        gaps.push(Gap::new(GapKind::Empty, None, "the ledger is empty".into()));
    } else if has_no_vm_listing && gaps.iter().all(|gap| gap.kind != GapKind::NeverRead) {
        let message = "no provider's listing of these VMs has been read".into();
        gaps.push(Gap::new(GapKind::NeverRead, None, message));
    }
    gaps.extend(silencing::apply(reader, troubles, &sources).await?);
    gaps.sort_by_cached_key(|gap| (gap.kind, Reverse(Cost::rank(&gap.cost)), gap.subject.clone(), gap.message.clone()));
    gaps.dedup();
    Ok(Coverage { sources, pollers, gaps, lag })
}

async fn pollers(service: &Service, reader: &mut QueryContext) -> Result<Vec<PollerStatus>, Error> {
    let mut polls = reader.snapshot.last_polls(None).await?;
    polls.retain(|poll| poll.at <= reader.filter.at && reader.filter.now.since(poll.at) <= service.stale_after);
    let until = reader.filter.at.next();
    let status = |loader: Loader, LastPoll { poller, at, problem, .. }| async move {
        let is_forgotten = problem.is_some()
            && silencing::is_forgotten(&loader, Subject::Poller(poller.clone()), Span::new(at, until)).await;
        (!is_forgotten).then_some(PollerStatus { name: poller, polled_at: at, problem })
    };
    Ok(reader.snapshot.load_each(polls, status).await?.into_iter().flatten().collect())
}

async fn sources(reader: &mut QueryContext) -> Result<Vec<SourceCoverage>, Error> {
    let (at, now) = (reader.filter.at, reader.filter.now);
    let listings = reader.snapshot.last_listings(at).await?;
    let by_source = listings
        .chunk_by(|one, other| (&one.series.scope, &one.series.kind) == (&other.series.scope, &other.series.kind));
    let by_source = by_source.map(<[LastListing]>::to_vec).collect();
    let sources = reader.snapshot.load_each(by_source, |loader, listings| source(loader, listings, at, now)).await?;
    Ok(sources.into_iter().flatten().collect())
}

/// Takes the last listing of each series of one scope and kind, in order of time.
async fn source(loader: Loader, listings: Vec<LastListing>, at: Time, now: Time) -> Option<SourceCoverage> {
    let last_complete_at = listings.iter().find(|listing| listing.series.is_complete()).map(|listing| listing.at);
    let LastListing { series, at: last_read_at, members } = listings.last()?.clone();
    Some(SourceCoverage {
        clusters: names_of_scope(&loader, &series.scope).await.into_iter().collect(),
        retired: is_retired(&loader, &series.scope, last_read_at, at).await,
        forgotten: silencing::is_forgotten(
            &loader,
            Subject::Scope(series.scope.clone()),
            Span::new(last_read_at, at.next()),
        )
        .await,
        scope: series.scope.into(),
        kind: series.kind,
        last_read_at,
        completeness: series.completeness,
        members,
        last_complete_at,
        lag_seconds: now.since(last_read_at).as_secs(),
    })
}

/// Those of the clusters that no listing tells of under any name, and whose end has not been stated.
async fn unread_clusters(reader: &mut QueryContext, clusters: Vec<(String, u64)>) -> Result<Vec<Gap>, Error> {
    let gaps = reader.snapshot.load_each(clusters, |loader, (name, vms)| async move {
        let cluster = Cluster::load(&loader, &ClusterId::new(&name)).await;
        (cluster.scopes().is_empty() && cluster.retirements.is_empty()).then(|| gaps::unread_cluster(&name, vms))
    });
    Ok(gaps.await?.into_iter().flatten().collect())
}
