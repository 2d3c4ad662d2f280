//! Some controllers list their clusters. Such a list names a cluster that tags know only by an id, and tells when it is gone.

use std::collections::BTreeSet;

use super::presence::{End, Presence};
use crate::listing::Series;
use crate::{Inquiry, Known, Subject, Time, event};

/// What the lists say of one cluster.
pub struct Roster<'w>(Presence<'w>);

impl<'w> Roster<'w> {
    pub fn load(inquiry: &Inquiry<'w>, cluster: &str) -> Known<Self> {
        Ok(Self(Presence::new(inquiry.dossier(&Subject::listed_cluster(cluster))?)))
    }

    /// The scopes that must all have dropped the cluster before it is gone: those that its VMs' tags name, else all that
    /// have listed it. So must the last to have begun listing it, since it may have moved there.
    pub fn keepers<'a>(&'a self, named: BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        let mut scopes = if named.is_empty() { self.0.scopes().collect() } else { named };
        scopes.extend(self.0.last_scope());
        scopes
    }

    /// Whether it was being moved to another controller when it was last listed.
    pub fn is_paused(&self) -> bool {
        self.0.last_sighting().and_then(event::resource).is_some_and(|entry| entry.paused)
    }

    /// The first read of the series that lacks the cluster, although it existed at `born`, and after its last sign.
    pub fn dropped(
        &self,
        inquiry: &Inquiry,
        series: &Series,
        born: Time,
        other_sign: impl Fn() -> Known<Option<Time>>,
    ) -> Known<Option<End>> {
        self.0.missed_in(inquiry, series, born, other_sign)
    }
}

/// What to call a cluster. A `name` comes only with a cluster that goes by an id, and a list's name is better.
pub fn title(inquiry: &Inquiry, cluster: &str, name: Option<&str>) -> Known<String> {
    let Some(name) = name else { return Ok(cluster.into()) };
    let roster = Roster::load(inquiry, cluster)?;
    Ok(roster.0.last_sighting().and_then(event::resource).map_or(name, |entry| &entry.name).into())
}
