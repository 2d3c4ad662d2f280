//! Records that a cluster is gone for good.

mod candidate;

use std::collections::BTreeSet;

use engine::link::{Claim, Cluster, LinkedVm, clusters_of_scope};
use engine::load::Loader;
use model::validity::CLOCK_SKEW;
use model::{ClaimId, ClusterId, Intervals, Place, Scope, Span, Subject, Time};
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use store::ClusterSample;
use text::duration;
use utoipa::{IntoParams, ToSchema};

use crate::error::Error;
use crate::params::{View, When};
use crate::record::user_event;
use crate::service::{QueryContext, Service};
use candidate::{Candidate, choose};

const CLAIMS_AT_ONCE: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetireParams {
    /// The cluster or model, by its name or id, or by the name given at import
    pub cluster: String,
    /// When it ended; else now
    #[param(value_type = Option<String>)]
    pub at: Option<When>,
    /// Its account, if several clusters have the name
    pub account: Option<String>,
    /// Its region, if several clusters have the name
    pub region: Option<String>,
    /// Retire it even though it was lately read with live claims
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Retirement)]
pub struct RetirementReceipt {
    pub cluster: String,
    pub account: Option<String>,
    pub region: Option<String>,
    pub at: Time,
    /// Retracting it takes this back.
    pub batch: Option<String>,
    /// When it was last read with a live claim. A read after `at` withdraws its end.
    pub last_read_at: Option<Time>,
}

impl Service {
    /// A name that fits several clusters is refused, as is a cluster that is still read.
    pub async fn retire(&self, params: RetireParams, by: Option<String>) -> Result<RetirementReceipt, Error> {
        let RetireParams { cluster: name, at, account, region, force } = params;
        let at = at.unwrap_or_else(When::now).0;
        if at > ingest::now() + CLOCK_SKEW {
            return Err(Error::invalid(format!("{at} is in the future; retire a cluster once it is gone")));
        }
        self.store.catch_up().await?;
        let mut reader = self.read(&View::default()).await?;
        let named = Place { account, region, network: None };
        let cluster = choose(candidates(&mut reader, &name).await?, &name, &named)?;
        let last_read_at = last_read(&mut reader, &cluster).await?;
        if let Some(age) = last_read_at.map(|read_at| reader.filter.now.since(read_at))
            && age <= self.stale_after
            && !force
        {
            return Err(Error::conflict(format!(
                "{name:?} was read with live claims {} ago, and retiring it would make orphans of their VMs. \
                 If it has gone since, give --force",
                duration(age)
            )));
        }
        drop(reader);

        let (account, region) = (named.account.or(cluster.place.account), named.region.or(cluster.place.region));
        let place = Place { account: account.clone(), region: region.clone(), network: None };
        let event = user_event(by, cluster.subject, at, Change::Retired(proto::Retired {}));
        let batch = self.record(vec![Event { place: Some(place.into()), ..event }]).await?;
        Ok(RetirementReceipt { cluster: name, account, region, at, batch, last_read_at })
    }
}

/// The clusters that have this name as their tag or their label, wherever each has been seen.
async fn candidates(reader: &mut QueryContext, name: &str) -> Result<BTreeSet<Candidate>, Error> {
    let listings = reader.snapshot.last_listings(Time::LATEST).await?;
    let mut scopes: Vec<Scope> = listings.into_iter().map(|listing| listing.series.scope).collect();
    scopes.retain(|scope| is_labelled(scope, name));
    let samples = reader.snapshot.cluster_samples(name).await?;
    let tag = ClusterId::new(name);

    let mut all = BTreeSet::new();
    all.extend(reader.snapshot.load_each(samples, by_its_vm).await?.into_iter().flatten());
    all.extend(reader.snapshot.load(|loader| by_tag(loader, tag)).await?);
    all.extend(reader.snapshot.load_each(scopes, by_scope).await?.into_iter().flatten());
    if all.is_empty() {
        let places = reader.snapshot.places_of_resources(name).await?;
        all.extend(places.iter().map(|place| Candidate::new(Subject::Cluster(ClusterId::new(name)), place)));
    }
    Ok(all)
}

/// A model's scope has its controller's name before its own.
fn is_labelled(scope: &Scope, name: &str) -> bool {
    let is_of_a_cluster = providers::scopes_labelled(scope.label()).contains(scope);
    is_of_a_cluster && (scope.label() == name || scope.ends_with(&format!("/{name}")))
}

/// `None` if the VM was only shown under the label of whatever held it, as it is until it is tagged.
async fn by_its_vm(loader: Loader, ClusterSample { cluster, vm }: ClusterSample) -> Option<Candidate> {
    let lives = LinkedVm::load_all(&loader, &vm).await;
    let was_of_it = |vm: &LinkedVm| !Intervals::when(Span::ALWAYS, |now| vm.cluster(now) == Some(&cluster)).is_empty();
    let place = &lives.last()?.life.place;
    lives.iter().any(was_of_it).then(|| Candidate::new(Subject::Cluster(cluster.clone()), place))
}

async fn by_tag(loader: Loader, tag: ClusterId) -> Vec<Candidate> {
    let cluster = Cluster::load(&loader, &tag).await;
    cluster.scopes().iter().flat_map(|scope| in_each_place(&cluster, scope)).collect()
}

/// The clusters that a scope's listings are of; else the scope itself.
async fn by_scope(loader: Loader, scope: Scope) -> Vec<Candidate> {
    let mut found = Vec::new();
    for tag in clusters_of_scope(&loader, &scope).await {
        found.extend(in_each_place(&Cluster::load(&loader, &tag).await, &scope));
    }
    if found.is_empty() {
        found.push(Candidate::new(Subject::Scope(scope), &Place::default()));
    }
    found
}

fn in_each_place(cluster: &Cluster, scope: &Scope) -> Vec<Candidate> {
    let places = cluster.places(scope).into_iter().chain([Place::default()]);
    places.map(|place| Candidate::new(Subject::Cluster(cluster.id.clone()), &place)).collect()
}

/// The last read of any claim of the cluster that has not ended.
async fn last_read(reader: &mut QueryContext, cluster: &Candidate) -> Result<Option<Time>, Error> {
    let (mut latest, mut after) = (None, None);
    loop {
        let claims = reader.snapshot.claims(&reader.filter, after, CLAIMS_AT_ONCE).await?;
        let Some(last) = claims.last() else { return Ok(latest) };
        after = Some((last.name.clone(), last.id.to_string()));
        let reads =
            reader.snapshot.load_each(claims, |loader, claim| last_read_if_of(loader, claim.id, cluster.clone()));
        latest = reads.await?.into_iter().fold(latest, Option::max);
    }
}

async fn last_read_if_of(loader: Loader, id: ClaimId, candidate: Candidate) -> Option<Time> {
    let claim = Claim::load(&loader, &id).await?;
    let is_of_it = match &candidate.subject {
        Subject::Cluster(tag) if claim.linked.clusters.contains(tag) => {
            let cluster = Cluster::load(&loader, tag).await;
            let places: Vec<Place> = claim.scopes().iter().flat_map(|scope| cluster.places(scope)).collect();
            places.is_empty() || places.iter().any(|place| place.may_share_network_with(&candidate.place))
        }
        Subject::Scope(scope) => claim.scopes().contains(scope),
        _ => false,
    };
    if is_of_it { claim.last_seen(Time::MAX) } else { None }
}
