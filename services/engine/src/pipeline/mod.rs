//! The fixed order in which entities are worked out. A stage reads only events, and what the stages before it have written.
//!
//! So one pass through the stages brings everything up to date, whatever has changed and in whatever order it came.

mod assess_claim;
mod assess_group;
mod assess_resource;
mod assess_vm;
mod findings;
mod index_vm;
mod link_claim;
mod rows;
mod stage;
mod user_rules;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use model::{Recorded, Span, VmId};

use crate::entity::Entity;
use crate::index::{CLAIM_HOLDINGS, CLAIMS_BY_VM, DAILY_HOLDINGS, HOLDINGS, IndexEntry};
use crate::link::{LinkedVm, join_holdings, unended_lives};
use crate::load::{Dependencies, Loader, Lookup};
use crate::policy::ProjectionConfig;
pub use rows::{
    ChangePeriod, ClaimRow, Facets, FindingRow, ResourceRow, Rows, RuleFailureRow, StormMemberRow, TaintRow, VmRow,
};
pub use stage::{DirtyEntities, Stage};

/// What one stage has worked out for one entity.
pub struct Assessment {
    pub rows: Rows,
    pub entries: Vec<IndexEntry>,
    pub dependencies: Dependencies,
    pub recorded: Recorded,
}

impl Assessment {
    fn new(loader: &Loader, entity: &Entity, rows: Rows, entries: Vec<IndexEntry>) -> Self {
        Self { rows, entries, dependencies: loader.dependencies_of(entity), recorded: loader.recorded_of(entity) }
    }
}

pub fn run<'a>(
    loader: &'a Loader,
    config: &'a ProjectionConfig,
    stage: Stage,
    entity: &'a Entity,
) -> BoxFuture<'a, Assessment> {
    async move {
        let mut rows = Rows::default();
        let entries = match (stage, entity) {
            (Stage::IndexVms, Entity::Vm(id)) => index_vm::entries(id, &unended_lives(loader, id).await),
            (Stage::IdentifyClusters, Entity::Claim(id)) => link_claim::identify_clusters(loader, id).await,
            (Stage::PostponeRetirements, Entity::Claim(id)) => link_claim::postpone_retirements(loader, id).await,
            (Stage::LinkClaims, Entity::Claim(id)) => link_claim::link(loader, id).await,
            (Stage::JoinDailyHoldings, Entity::ClusterDay(day)) => {
                let joined = join_holdings(loader.entries(&CLAIM_HOLDINGS, day).await);
                joined.iter().map(|holding| DAILY_HOLDINGS.entry(&day.cluster, holding)).collect()
            }
            (Stage::JoinHoldings, Entity::Cluster(cluster)) => {
                let joined = join_holdings(loader.entries(&DAILY_HOLDINGS, cluster).await);
                joined.iter().map(|holding| HOLDINGS.entry(cluster, holding)).collect()
            }
            (Stage::AssessVms, Entity::Vm(id)) => {
                assess_vm::assess(loader, config, id, LinkedVm::load_all(loader, id).await, &mut rows).await
            }
            (Stage::AssessClaims, Entity::Claim(id)) => {
                rows = assess_claim::assess(loader, config, id).await;
                Vec::new()
            }
            (Stage::AssessResources, Entity::Resource(id)) => {
                assess_resource::assess(loader, config, id, &mut rows).await
            }
            (Stage::SummariseHours, Entity::GroupHour(hour)) => assess_group::summarise_hour(loader, hour).await,
            (Stage::AssessGroups, Entity::Group(group)) => {
                rows = assess_group::assess(loader, config, group).await;
                Vec::new()
            }
            _ => Vec::new(),
        };
        Assessment::new(loader, entity, rows, entries)
    }
    .boxed()
}

/// Both of a VM's stages, with one fold. If a stage between them then changes what it has read, it must be assessed again.
pub fn run_vm_stages<'a>(
    loader: &'a Loader,
    config: &'a ProjectionConfig,
    id: &'a VmId,
) -> BoxFuture<'a, [Assessment; 2]> {
    async move {
        let (entity, mut rows) = (Entity::Vm(id.clone()), Rows::default());
        let lives = unended_lives(loader, id).await;
        let indexed = Assessment::new(loader, &entity, Rows::default(), index_vm::entries(id, &lives));
        let lives = LinkedVm::link_all(loader, id, ready(lives)).await;
        let entries = assess_vm::assess(loader, config, id, lives, &mut rows).await;
        [indexed, Assessment::new(loader, &entity, rows, entries)]
    }
    .boxed()
}

/// What those stages ask for, whatever the VM's events say. It finds nothing for a VM that has never been invalidated.
pub fn first_lookup(id: &VmId) -> Lookup {
    Lookup::of(&CLAIMS_BY_VM, id, Span::ALWAYS)
}
