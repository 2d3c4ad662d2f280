//! Clusters as users name them: by a tag, or by the label that they gave at import.

use proto::Place;

use crate::fold::{Cluster, clusters_of_scope};
use crate::{Inquiry, Known, Subject, Time, event};

/// A cluster whose end can be stated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retirable {
    pub subject: Subject,
    /// Empty where unknown, as is the region.
    pub account: String,
    pub region: String,
}

/// The tagged clusters that a scope's reads have turned out to be of.
pub fn clusters_read_as(inquiry: &Inquiry, scope: &str) -> Known<Vec<String>> {
    Ok(clusters_of_scope(inquiry, scope)?.into_iter().map(String::from).collect())
}

/// Where the tagged cluster of this name has been seen to hold VMs, by the reads of `scope` or of any.
pub fn retirable(inquiry: &Inquiry, name: &str, scope: Option<&str>) -> Known<Vec<Retirable>> {
    let cluster = Cluster::load(inquiry, name)?;
    let scopes = cluster.scopes().into_iter().filter(|&it| scope.is_none_or(|scope| scope == it));
    let places = scopes.flat_map(|scope| cluster.places(scope).into_iter().chain([Place::default()]));
    Ok(places
        .map(|Place { account, region, .. }| Retirable { subject: Subject::cluster(name), account, region })
        .collect())
}

/// Whether the scope's cluster was stated to have ended by `at`, and has not been read since.
pub fn is_retired(inquiry: &Inquiry, scope: &str, last_read: Time, at: Time) -> Known<bool> {
    let mut ends: Vec<Time> = inquiry.dossier(&Subject::scope(scope))?.events().map(event::time).collect();
    for name in clusters_of_scope(inquiry, scope)? {
        ends.extend(Cluster::load(inquiry, name)?.ends_of([scope].into()).map(event::time));
    }
    Ok(ends.into_iter().any(|end| end <= at && last_read <= end + Cluster::DYING))
}

/// Whether any read tells of the tagged cluster, or its end has been stated.
pub fn is_accounted_for(inquiry: &Inquiry, name: &str) -> Known<bool> {
    Cluster::load(inquiry, name).map(|cluster| !cluster.scopes().is_empty() || !cluster.retirements.is_empty())
}
