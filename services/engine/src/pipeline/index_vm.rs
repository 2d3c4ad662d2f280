//! The entries by which claims find a VM.

use std::collections::BTreeSet;

use model::{ResourceKind, VmId};
use proto::Attachment;

use crate::fold::Life;
use crate::index::{Alias, CLUSTER_FACTS, ClusterFact, IndexEntry, VMS_BY_ALIAS, VMS_BY_ATTACHMENT, VMS_BY_CLAIM_NAME};

pub fn entries(id: &VmId, lives: &[Life]) -> Vec<IndexEntry> {
    let mut entries = Vec::new();
    for life in lives {
        let claim_names: BTreeSet<&str> = life.origins().filter_map(|origin| origin.claim_name.as_deref()).collect();
        entries.extend(claim_names.into_iter().map(|name| VMS_BY_CLAIM_NAME.entry(name, id)));
        entries.extend(life.aliases().into_iter().map(|alias| VMS_BY_ALIAS.entry(&Alias::of(alias), id)));

        entries.extend(lasting_attachments(life).into_iter().map(|own| VMS_BY_ATTACHMENT.entry(&Alias::of(own), id)));
        let origin = &life.versions.last().origin;
        if let (Some(cluster), Some(scope)) = (&origin.cluster, &origin.controller_scope) {
            entries.push(CLUSTER_FACTS.entry(cluster, &ClusterFact::ListedIn(scope.clone())));
        }
    }
    entries
}

/// Nearly every VM has an interface that goes with it, and an entry for each would cost more than it tells.
fn lasting_attachments(life: &Life) -> BTreeSet<&str> {
    let may_last = |attachment: &&Attachment| {
        attachment.delete_on_termination != Some(true)
            || ResourceKind::of_attachment(attachment) == Some(ResourceKind::Disk)
    };
    let all = life.versions.values().flat_map(|version| version.attachments.iter());
    all.filter(may_last).map(|attachment| attachment.id.as_str()).collect()
}
