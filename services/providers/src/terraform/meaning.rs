//! What a state's objects mean to the ledger.

use model::classify::{ClaimMeaning, Owner, Reclaim, Role};
use model::{ClusterId, Place};
use proto::Resource;

use super::ids::{ACCOUNT, CLAIM, LINEAGE, MODULE, REGION, VM_NAME};
use crate::kubernetes;
use crate::provider::Providers;

pub const TERRAFORM: Owner =
    Owner { claims: Some(CLAIM), is_declarative: true, cluster_kind: "Source", ..Owner::named("Terraform") };

pub fn of(record: &Resource, providers: Providers) -> ClaimMeaning {
    let label = |key: &str| record.labels.get(key).cloned();
    let within =
        [("State", record.namespace.clone())].into_iter().chain(label(MODULE).map(|name| ("Module", name))).collect();
    if let Some(uses) = &record.uses {
        // What leaves a state and is still there was meant to stay.
        let role =
            Role::ResourceHolder { handles: uses.handles.clone(), awaits: Vec::new(), reclaim: Some(Reclaim::Retain) };
        return ClaimMeaning { within, ..ClaimMeaning::new(role, CLAIM.listed_as) };
    }
    ClaimMeaning {
        vm: kubernetes::pointer(&record.provider_id, &record.site, providers),
        known_as: Vec::from_iter(label(VM_NAME)),
        cluster: Some(ClusterId::new(&record.cluster_id)),
        tagged_as: label(LINEAGE),
        within,
        place: Some(Place { account: label(ACCOUNT), region: label(REGION), network: None }),
        // Nothing tells which of two states is the one to keep a VM.
        is_at_work: true,
        is_detachable: true,
        ..ClaimMeaning::new(Role::Owner(TERRAFORM), CLAIM.listed_as)
    }
}
