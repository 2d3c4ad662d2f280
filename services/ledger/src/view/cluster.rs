//! Clusters as users name them: by a tag, or by the label that they gave at import.

use proto::Place;

use crate::fold::{Case, Claim, Cluster, Retirement, clusters_of_scope, is_beside, titles_of_scope};
use crate::{Inquiry, Known, Subject, Time};

/// A cluster whose end can be stated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retirable {
    pub subject: Subject,
    /// Empty where unknown, as is the region.
    pub account: String,
    pub region: String,
}

/// The names of the tagged clusters that a scope's reads have turned out to be of.
pub fn clusters_read_as(inquiry: &Inquiry, scope: &str) -> Known<Vec<String>> {
    Ok(titles_of_scope(inquiry, scope)?.into_iter().collect())
}

/// The cluster that has this tag, wherever it has been seen to hold VMs.
pub fn retirable_by_tag(inquiry: &Inquiry, tag: &str) -> Known<Vec<Retirable>> {
    let cluster = Cluster::load(inquiry, tag)?;
    Ok(cluster.scopes().into_iter().flat_map(|scope| retirable(&cluster, scope)).collect())
}

/// The clusters that a scope's reads are of; else the scope itself.
pub fn retirable_by_scope(inquiry: &Inquiry, scope: &str) -> Known<Vec<Retirable>> {
    let mut found = Vec::new();
    for tag in clusters_of_scope(inquiry, scope)? {
        found.extend(retirable(&Cluster::load(inquiry, tag)?, scope));
    }
    if found.is_empty() {
        found.push(Retirable { subject: Subject::scope(scope), account: String::new(), region: String::new() });
    }
    Ok(found)
}

fn retirable(cluster: &Cluster, scope: &str) -> Vec<Retirable> {
    let places = cluster.places(scope).into_iter().chain([Place::default()]);
    places
        .map(|Place { account, region, .. }| Retirable { subject: Subject::cluster(&cluster.name), account, region })
        .collect()
}

/// Whether a VM's tags or claims have ever named the cluster.
pub fn has_been_of(inquiry: &Inquiry, vm: &Subject, cluster: &str) -> Known<bool> {
    let names_it = |case: &Case| case.changes().into_iter().any(|at| case.cluster(at) == Some(cluster));
    Ok(Case::lives(inquiry, vm)?.iter().any(names_it))
}

/// Whether the scope's cluster had ended by `at`, and has not been read since.
pub fn is_retired(inquiry: &Inquiry, scope: &str, last_read: Time, at: Time) -> Known<bool> {
    let mut ends: Vec<Retirement> =
        inquiry.dossier(&Subject::scope(scope))?.events().map(|event| Retirement::new(inquiry, event)).collect();
    let mut are_unlisted = Vec::new();
    for name in clusters_of_scope(inquiry, scope)? {
        let cluster = Cluster::load(inquiry, name)?;
        ends.extend(cluster.ends_of([scope].into()));
        are_unlisted.push(cluster.dropped(inquiry, last_read, || Ok(None))?.is_some_and(|end| end.at <= at));
    }
    let is_unlisted = are_unlisted.into_iter().min().unwrap_or(false);
    Ok(is_unlisted || ends.into_iter().any(|end| end.at <= at && last_read <= end.readable_until()))
}

/// When a claim was last read, if it is one of the cluster's.
pub fn last_read_of(inquiry: &Inquiry, cluster: &Retirable, claim: &Subject) -> Known<Option<Time>> {
    let Some(claim) = Claim::load(inquiry, claim)? else { return Ok(None) };
    let place = Place { account: cluster.account.clone(), region: cluster.region.clone(), network: String::new() };
    let is_there = |own: &Cluster| {
        let places: Vec<Place> = claim.scopes().into_iter().flat_map(|scope| own.places(scope)).collect();
        places.is_empty() || places.iter().any(|other| is_beside(other, &place))
    };
    let is_of_it = claim.scopes().into_iter().any(|scope| Subject::scope(scope) == cluster.subject)
        || claim.clusters(inquiry)?.iter().any(|own| Subject::cluster(&own.name) == cluster.subject && is_there(own));
    if is_of_it { claim.last_seen(inquiry, Time::NEVER) } else { Ok(None) }
}

/// Whether any read tells of the tagged cluster, or its end has been stated.
pub fn is_accounted_for(inquiry: &Inquiry, name: &str) -> Known<bool> {
    Cluster::load(inquiry, name).map(|cluster| !cluster.scopes().is_empty() || !cluster.retirements.is_empty())
}
