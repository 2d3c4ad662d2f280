//! Who ended a VM: its owner, its provider, or somebody else.

use model::Time;
use proto::Actor;

use super::claim::Claim;
use super::clock::SKEW;
use super::holdings::Holdings;
use super::linked_vm::LinkedVm;
use crate::fold::End;
use crate::index::Basis;
use crate::load::Loader;

/// An outsider ended a VM that an owner claim held, and wanted to go on holding.
pub struct OutsideEnd {
    pub end: End,
    pub claim: Claim,
}

impl LinkedVm {
    /// Whether its owner asked for its end, or made the call.
    pub fn was_ended_by_its_owner(&self) -> bool {
        let Some(end) = &self.life.end else { return false };
        let mut owners = self.bindings.iter().filter(|binding| binding.is_ownership());
        let was_released =
            owners.any(|binding| binding.claim.at(end.at).leaving_since().is_some_and(|at| at <= end.at + SKEW));
        was_released || self.life.end_actor().is_some_and(|actor| self.is_its_owners(actor, end.at.previous()))
    }

    fn is_its_owners(&self, actor: &Actor, at: Time) -> bool {
        let of_claims = self.bindings.iter().filter_map(|binding| binding.claim.owner());
        let mut agents = of_claims.chain(self.life.at(at).origin.owner).filter_map(|owner| owner.user_agent);
        let ender = self.config.classifier.launcher(actor).name;
        let is_same_service = |launch: &Actor| !launch.invoked_by.is_empty() && launch.invoked_by == actor.invoked_by;
        agents.any(|own| actor.user_agent.to_lowercase().contains(own))
            || (ender.is_some() && ender == self.life.launcher_name())
            || self.life.launch_actor().is_some_and(is_same_service)
    }
}

impl OutsideEnd {
    /// A launcher that is not known is no difference, so only a person is taken for an outsider then.
    pub async fn load(loader: &Loader, vm: &LinkedVm) -> Option<Self> {
        let (end, ender) = (vm.life.end.as_ref()?, loader.classifier().launcher(vm.life.end_actor()?));
        let at = end.at.previous();
        let binding =
            vm.bindings_at(at).find(|binding| binding.claim.is_owner() && binding.basis != Basis::Likeness)?;
        if ender.is_provider
            || binding.claim.is_declarative()
            || binding.claim.meaning().is_adoptive
            || vm.was_ended_by_its_owner()
        {
            return None;
        }

        let mut launchers = Vec::from_iter(vm.life.launcher_name());
        if let Some(cluster) = vm.cluster(at) {
            let holdings = Holdings::load(loader, cluster, &vm.life.place).await;
            launchers.extend(
                holdings.profiles(binding.claim.owner()?).iter().filter_map(|profile| profile.launcher.clone()),
            );
        }
        let is_outsider = if launchers.is_empty() { ender.is_no_controller } else { !launchers.contains(&ender.name?) };
        is_outsider.then(|| Self { end: end.clone(), claim: binding.claim.clone() })
    }
}
