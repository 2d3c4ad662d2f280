//! The entries by which claims find a VM.

use std::collections::BTreeSet;

use model::VmId;

use crate::fold::Life;
use crate::index::{Alias, CLUSTER_FACTS, ClusterFact, IndexEntry, VMS_BY_ALIAS, VMS_BY_CLAIM_NAME};

pub fn entries(id: &VmId, lives: &[Life]) -> Vec<IndexEntry> {
    let mut entries = Vec::new();
    for life in lives {
        let claim_names: BTreeSet<&str> = life.origins().filter_map(|origin| origin.claim_name.as_deref()).collect();
        entries.extend(claim_names.into_iter().map(|name| VMS_BY_CLAIM_NAME.entry(name, id)));
        entries.extend(life.aliases().into_iter().map(|alias| VMS_BY_ALIAS.entry(&Alias::of(alias), id)));

        let origin = &life.versions.last().origin;
        if let (Some(cluster), Some(scope)) = (&origin.cluster, &origin.controller_scope) {
            entries.push(CLUSTER_FACTS.entry(cluster, &ClusterFact::ListedIn(scope.clone())));
        }
    }
    entries
}
