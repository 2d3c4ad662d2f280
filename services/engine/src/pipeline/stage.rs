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

/// What one pass through the stages has yet to do.
#[derive(Default)]
pub struct DirtyEntities {
    /// `None` until the pass begins.
    current: Option<Stage>,
    /// Each entity waits at its next stage only.
    waiting: BTreeMap<Stage, BTreeSet<Entity>>,
}

impl DirtyEntities {
    /// Has the entity go through each of its stages that the pass has yet to come to.
    pub fn invalidate(&mut self, entity: Entity) {
        if let Some(next) = Stage::next_of(&entity, self.current) {
            self.waiting.entry(next).or_default().insert(entity);
        }
    }

    /// Some of the entities of the earliest stage that has any. `None` once the pass is over.
    pub fn take(&mut self, most: usize) -> Option<(Stage, Vec<Entity>)> {
        let mut earliest = self.waiting.first_entry()?;
        let stage = *earliest.key();
        let entities: Vec<Entity> = std::iter::from_fn(|| earliest.get_mut().pop_first()).take(most).collect();
        if earliest.get().is_empty() {
            earliest.remove();
        }
        self.current = Some(stage);
        for entity in &entities {
            self.invalidate(entity.clone());
        }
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
        while let Some((stage, _)) = dirty.take(10) {
            stages.push(stage);
            dirty.invalidate(vm.clone());
        }
        use Stage::*;
        assert_eq!(stages, [IdentifyClusters, PostponeRetirements, LinkClaims, AssessVms, AssessClaims]);
    }
}
