//! The claims that stand where an unclaimed VM's own would.

use super::unclaimed::Unclaimed;
use crate::fold::{Basis, Claim, Link, Vm, links};
use crate::vocabulary::Reading;
use crate::{Known, Subject, SubjectKind, Time, Topic};

/// A claim that the VM's tags name, or that held it and is still there.
pub struct Placeholder<'w> {
    pub claim: Claim<'w>,
    pub is_named: bool,
    /// The other VMs that it holds, or has held.
    pub others: Vec<(Link, Vm<'w>)>,
}

impl<'w> Placeholder<'w> {
    pub fn other_at(&self, at: Time) -> Option<&(Link, Vm<'w>)> {
        self.others.iter().find(|(link, _)| link.span.within(self.claim.span()).contains(at))
    }

    /// Whether it has the id of another VM, which has not ended, and is done with getting it.
    pub fn is_settled(&self, at: Time) -> bool {
        let has_its_vm = self.other_at(at).is_some_and(|(link, vm)| link.basis == Basis::Id && at < vm.alive().until);
        let version = self.claim.at(at);
        version.dying_since.is_some() || (has_its_vm && !version.reading.is_unsettled)
    }
}

pub fn in_its_place<'w>(unclaimed: &Unclaimed<'_, 'w>) -> Known<Vec<Placeholder<'w>>> {
    let Unclaimed { inquiry, case, cluster, span, .. } = unclaimed;
    let mut named: Vec<&Subject> = Vec::new();
    if let Some(name) = &case.vm.at(span.from).origin.claim_name {
        named.extend(inquiry.members(Topic::ClaimName(name.clone()))?.filter(|id| id.kind() == SubjectKind::Claim));
    }
    let former =
        unclaimed.last_hold().map(|hold| &hold.claim).filter(|claim| claim.is_owner() && !named.contains(&&claim.id));

    let mut placeholders = Vec::new();
    for claim in Claim::load_all(inquiry, named.iter().copied().chain(former.map(|claim| &claim.id)))? {
        let is_of_its_cluster = match claim.reading() {
            Reading { cluster: Some(_), .. } => claim.clusters(inquiry)?.iter().any(|own| own.name == cluster.name),
            Reading { tagged_as: Some(_), .. } => !claim.scopes().is_disjoint(&cluster.scopes()),
            _ => true,
        };
        if !is_of_its_cluster {
            continue;
        }
        let mut others = Vec::new();
        for link in links(inquiry, &claim)?.into_iter().filter(|link| link.vm != case.vm.id) {
            let vm = Vm::stated_lives(inquiry, &link.vm)?.into_iter().nth(link.life);
            others.extend(vm.map(|vm| (link, vm)));
        }
        placeholders.push(Placeholder { is_named: named.contains(&&claim.id), claim, others });
    }
    Ok(placeholders)
}
