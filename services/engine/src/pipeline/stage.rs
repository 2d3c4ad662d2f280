use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::entity::Entity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Each VM is indexed by its names and addresses, and by the claim that its tags name.
    IndexVms,
    /// Each claim says which tagged cluster its scope is, by its own word or by the tags of its VM.
    IdentifyClusters,
    /// A claim that was read after its cluster's stated end puts that end off.
    PostponeRetirements,
    /// Each claim gets its links and its end, which may be that of its cluster.
    LinkClaims,
    JoinDailyHoldings,
    JoinHoldings,
    AssessVms,
    AssessClaims,
    AssessResources,
    SummariseHours,
    AssessGroups,
}

impl Stage {
    /// In order.
    pub fn all_of(entity: &Entity) -> &'static [Self] {
        match entity {
            Entity::Vm(_) => &[Self::IndexVms, Self::AssessVms],
            Entity::Claim(_) => {
                &[Self::IdentifyClusters, Self::PostponeRetirements, Self::LinkClaims, Self::AssessClaims]
            }
            Entity::Resource(_) => &[Self::AssessResources],
            Entity::ClusterDay(_) => &[Self::JoinDailyHoldings],
            Entity::Cluster(_) => &[Self::JoinHoldings],
            Entity::GroupHour(_) => &[Self::SummariseHours],
            Entity::Group(_) => &[Self::AssessGroups],
        }
    }

    /// The entity's first stage after `current`, which is `None` until a pass begins.
    pub fn next_of(entity: &Entity, current: Option<Self>) -> Option<Self> {
        Self::all_of(entity).iter().copied().find(|&stage| Some(stage) > current)
    }
}

/// What one pass through the stages has yet to do. A store that may have millions of them keeps only their ids.
pub struct DirtyEntities<Id = Entity> {
    /// `None` until the pass begins.
    current: Option<Stage>,
    /// Each entity waits at its next stage only.
    waiting: BTreeMap<Stage, BTreeSet<Id>>,
}

impl<Id> Default for DirtyEntities<Id> {
    fn default() -> Self {
        Self { current: None, waiting: BTreeMap::new() }
    }
}

impl<Id: Ord> DirtyEntities<Id> {
    /// Has the entity go through each of its stages that the pass has yet to come to.
    pub fn invalidate_by_id(&mut self, id: Id, entity: &Entity) {
        self.wait_at(Stage::next_of(entity, self.current), id);
    }

    pub fn wait_at(&mut self, stage: Option<Stage>, id: Id) {
        if let Some(stage) = stage {
            self.waiting.entry(stage).or_default().insert(id);
        }
    }

    pub fn has_any_at(&self, stage: Stage) -> bool {
        self.waiting.contains_key(&stage)
    }

    /// `None` once the pass is over.
    pub fn next_stage(&self) -> Option<Stage> {
        self.waiting.keys().next().copied()
    }

    /// Moves on to the stage, and returns those that wait at it.
    pub fn begin(&mut self, stage: Stage) -> BTreeSet<Id> {
        self.current = Some(stage);
        self.waiting.remove(&stage).unwrap_or_default()
    }
}

impl DirtyEntities {
    pub fn invalidate(&mut self, entity: Entity) {
        self.wait_at(Stage::next_of(&entity, self.current), entity);
    }

    /// Begins the next stage, and has its entities wait at their own next ones. `None` once the pass is over.
    pub fn take(&mut self) -> Option<(Stage, Vec<Entity>)> {
        let stage = self.next_stage()?;
        let entities = Vec::from_iter(self.begin(stage));
        entities.iter().cloned().for_each(|entity| self.invalidate(entity));
        Some((stage, entities))
    }
}

#[cfg(test)]
mod tests {
    use model::{ClaimId, VmId};

    use super::*;

    #[test]
    fn a_pass_never_goes_back() {
        let (vm, claim) = (Entity::Vm(VmId::new("cloud", "1").unwrap()), Entity::Claim(ClaimId::new("a")));
        let mut dirty = DirtyEntities::default();
        dirty.invalidate(claim);
        let mut stages = Vec::new();
        while let Some((stage, _)) = dirty.take() {
            stages.push(stage);
            dirty.invalidate(vm.clone());
        }
        use Stage::*;
        assert_eq!(stages, [IdentifyClusters, PostponeRetirements, LinkClaims, AssessVms, AssessClaims]);
    }
}
