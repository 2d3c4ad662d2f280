//! What a finding's remedy would take away, and what that could harm.

use engine::fold::Life;
use engine::index::{Alias, CLAIMS_BY_ALIAS, VMS_BY_ALIAS};
use engine::link::{Binding, Claim, LinkedVm, stated_lives};
use engine::load::Loader;
use engine::rules::Remedy;
use explain::wording::claim_label;
use model::{ClaimId, Time, VmId, known};

use super::obstacle::Obstacle;

/// A finding's VM and claims, by all that is known today.
pub struct Involved {
    /// The life that the finding is about.
    pub vm: Option<LinkedVm>,
    /// The VM's id has had another life since.
    pub is_reassigned: bool,
    pub claims: Vec<Claim>,
}

pub enum Target<'a> {
    Vm(&'a LinkedVm),
    Claims(Vec<&'a Claim>),
}

impl Involved {
    /// For a finding as it was at a time.
    pub async fn load(loader: &Loader, remedy: Remedy, vm: Option<&VmId>, claim_ids: Vec<ClaimId>, at: Time) -> Self {
        let lives = match vm {
            Some(id) => LinkedVm::load_all(loader, id).await,
            None => Vec::new(),
        };
        let is_its_life = |vm: &LinkedVm| match remedy {
            Remedy::RemoveStaleClaims => vm.bindings_at(at).any(|binding| claim_ids.contains(&binding.claim.id)),
            _ => vm.life.alive().contains(at),
        };
        let life_count = lives.len();
        let vm = lives.into_iter().find(is_its_life);
        let is_reassigned = vm.as_ref().is_some_and(|vm| vm.life.number + 1 < life_count);
        Self { vm, is_reassigned, claims: Claim::load_all(loader, claim_ids).await }
    }

    pub fn target(&self, remedy: Remedy, at: Time) -> Result<Target<'_>, Obstacle> {
        let claims: Vec<&Claim> = self.claims.iter().collect();
        match (remedy, &self.vm) {
            (Remedy::Remove | Remedy::ReplaceVm, Some(vm)) => match self.other_holder(vm, at) {
                Some(claim) => Err(held_by(claim)),
                None if self.is_reassigned => Err(Obstacle::Reassigned),
                None if claims.is_empty() => Ok(Target::Vm(vm)),
                None => Ok(Target::Claims(claims)),
            },
            (Remedy::RemoveStaleClaims, Some(_)) if self.is_reassigned && self.claims.iter().any(ends_its_vm) => {
                Err(Obstacle::Reassigned)
            }
            (Remedy::RemoveStaleClaims, Some(_)) | (Remedy::ReplaceClaim, _) => Ok(Target::Claims(claims)),
            (Remedy::RemoveSpareClaims, Some(vm)) => spare_claims(vm, claims, at).map(Target::Claims),
            _ => Err(Obstacle::NeedsAPerson),
        }
    }

    /// An owner besides the finding's own that holds the VM at that time, or at any later one.
    fn other_holder<'a>(&self, vm: &'a LinkedVm, at: Time) -> Option<&'a Claim> {
        let is_other = |binding: &&Binding| match self.claims.as_slice() {
            [] => binding.is_ownership(),
            own => binding.claim.is_owner() && own.iter().all(|claim| claim.id != binding.claim.id),
        };
        vm.bindings.iter().filter(|binding| binding.span.until > at).find(is_other).map(|binding| &binding.claim)
    }

    /// A command goes by a record's name, which a newer record may have taken. A controller goes by its Node's name.
    pub async fn check_names_are_its_own(&self, loader: &Loader, claim: &Claim) -> Result<(), Obstacle> {
        if has_successor(loader, claim).await {
            return Err(Obstacle::Reassigned);
        }
        if let (Some(vm), Some(node)) = (&self.vm, known(&claim.record().node_name))
            && is_name_of_another_vm(loader, &vm.life, node).await
        {
            return Err(Obstacle::NodeTaken(node.into()));
        }
        Ok(())
    }
}

pub fn ends_its_vm(claim: &Claim) -> bool {
    claim.is_owner() && !claim.meaning().is_detachable
}

fn held_by(claim: &Claim) -> Obstacle {
    Obstacle::Held(claim_label(&claim.summary()))
}

fn spare_claims<'a>(vm: &LinkedVm, mut rivals: Vec<&'a Claim>, at: Time) -> Result<Vec<&'a Claim>, Obstacle> {
    let kept = vm.rival_to_keep(&rivals, at).ok_or(Obstacle::NeedsAPerson)?;
    rivals.retain(|claim| claim.id != kept.id);
    if rivals.iter().any(|claim| ends_its_vm(claim)) {
        Err(held_by(kept))
    } else if rivals.iter().any(|claim| claim.meaning().is_at_work) {
        Err(Obstacle::NeedsAPerson)
    } else {
        Ok(rivals)
    }
}

async fn has_successor(loader: &Loader, claim: &Claim) -> bool {
    let own = claim.record();
    let namesakes = Claim::load_all(loader, loader.entries(&CLAIMS_BY_ALIAS, &Alias::of(&own.name)).await).await;
    namesakes.iter().any(|other| {
        let is_alike = (&other.record().kind, &other.record().namespace) == (&own.kind, &own.namespace);
        is_alike && other.born > claim.born && !other.scopes().is_disjoint(claim.scopes())
    })
}

/// Whether another alive VM nearby has the name, or has a Node that does.
async fn is_name_of_another_vm(loader: &Loader, own: &Life, name: &str) -> bool {
    let alias = Alias::of(name);
    let mut vms = loader.entries(&VMS_BY_ALIAS, &alias).await;
    for claim in Claim::load_all(loader, loader.entries(&CLAIMS_BY_ALIAS, &alias).await).await {
        if claim.is_node() && claim.end().is_none() {
            vms.extend(claim.linked.links.into_iter().map(|link| link.vm));
        }
    }
    vms.retain(|vm| *vm != own.id);
    for vm in vms {
        if stated_lives(loader, &vm)
            .await
            .iter()
            .any(|life| life.end.is_none() && life.place.may_share_network_with(&own.place))
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use engine::testing::{History, at, machine, node, vm_id};

    use super::*;

    /// What the remedy would remove, for a finding of 09:00 on this VM and these Machines.
    fn target(history: History, remedy: Remedy, vm: &str, machines: &[&str]) -> Result<String, Obstacle> {
        let (vm, at) = (vm_id(vm), at("09:00"));
        let claims = machines.iter().map(|name| ClaimId::new(&format!("Machine/{name}"))).collect();
        history.fold().load(|loader| async move {
            let involved = Involved::load(&loader, remedy, Some(&vm), claims, at).await;
            match involved.target(remedy, at)? {
                Target::Vm(vm) => Ok(vm.life.id.to_string()),
                Target::Claims(claims) => {
                    involved.check_names_are_its_own(&loader, claims[0]).await?;
                    Ok(claims[0].id.to_string())
                }
            }
        })
    }

    #[test]
    fn a_vm_is_ended_only_if_nothing_has_taken_it_since() {
        let leaked = |vm| History::of(vm).list_all("09:00", &[vm], &[]);
        assert_eq!(target(leaked("a"), Remedy::Remove, "a", &[]), Ok("cloud:a".into()));

        let adopted = leaked("a").list_cluster("10:00", &[machine("m", "a")]);
        assert_eq!(target(adopted, Remedy::Remove, "a", &[]), Err(Obstacle::Held("Machine m".into())));

        let reassigned = leaked("slot").terminate("10:00", "slot").launch("11:00", "slot");
        assert_eq!(target(reassigned, Remedy::Remove, "slot", &[]), Err(Obstacle::Reassigned));
    }

    #[test]
    fn a_stale_claim_stays_if_its_removal_could_reach_another_vm() {
        let ghost = |vm| {
            let claims = [proto::Resource { node_name: "worker".into(), ..machine("m", vm) }];
            History::of(vm).list_cluster("08:05", &claims).terminate("08:30", vm).list_cluster("09:00", &claims)
        };
        assert_eq!(target(ghost("a"), Remedy::RemoveStaleClaims, "a", &["m"]), Ok("claim:Machine/m".into()));

        let reassigned = ghost("slot").launch("10:00", "slot");
        assert_eq!(target(reassigned, Remedy::RemoveStaleClaims, "slot", &["m"]), Err(Obstacle::Reassigned));

        let namesake = proto::Resource { name: "worker".into(), ..node("b") };
        let node_taken = ghost("a").launch("09:30", "b").list_cluster("10:00", &[namesake]);
        assert_eq!(
            target(node_taken, Remedy::RemoveStaleClaims, "a", &["m"]),
            Err(Obstacle::NodeTaken("worker".into()))
        );
    }

    #[test]
    fn a_rival_stays_if_its_removal_would_end_the_vm() {
        let rivals = History::of("a").list_cluster("09:00", &[machine("one", "a"), machine("other", "a")]);
        let held = Obstacle::Held("Machine one".into());
        assert_eq!(target(rivals, Remedy::RemoveSpareClaims, "a", &["one", "other"]), Err(held));
    }
}
