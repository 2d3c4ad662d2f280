//! Owner claims of separate chains that hold one VM at the same time.

use model::{At, Span};

use super::claim::Claim;
use super::linked_vm::{Binding, LinkedVm};
use crate::index::Basis;

pub struct Rivalry<'a> {
    pub span: Span,
    /// In order of their bindings' start.
    pub claims: [&'a Claim; 2],
}

impl LinkedVm {
    pub fn rivalries(&self) -> Vec<Rivalry<'_>> {
        let is_sure_owner = |binding: &&Binding| binding.claim.is_owner() && binding.basis != Basis::Likeness;
        let owners: Vec<&Binding> = self.bindings.iter().filter(is_sure_owner).collect();
        let mut rivalries = Vec::new();
        for (index, later) in owners.iter().enumerate() {
            for earlier in &owners[..index] {
                let span = earlier.span.intersect(later.span);
                if !span.is_empty() && !are_of_one_chain(&earlier.claim, &later.claim) {
                    rivalries.push(Rivalry { span, claims: [&earlier.claim, &later.claim] });
                }
            }
        }
        rivalries
    }

    /// The one at work; else one with a purpose, the one that the tags name, the oldest.
    pub fn rival_to_keep<'a>(&self, rivals: &[&'a Claim], at: impl At) -> Option<&'a Claim> {
        let named = self.life.at(at).origin.claim_name.as_deref();
        rivals.iter().copied().min_by_key(|claim| {
            let meaning = &claim.at(at).meaning;
            (!meaning.is_at_work, meaning.roles.is_empty(), named != Some(claim.tagged_name()), claim.born, &claim.id)
        })
    }
}

fn are_of_one_chain(one: &Claim, other: &Claim) -> bool {
    if one.is_declarative() || other.is_declarative() {
        // Only two histories that are known to differ are rivals. A copy of a state is of the same one.
        let histories = one.meaning().tagged_as.as_ref().zip(other.meaning().tagged_as.as_ref());
        return one.owner() != other.owner() || histories.is_none_or(|(own, its)| own == its);
    }
    let builds_on = |upper: &Claim, lower: &Claim| {
        let (Some(own), Some(its)) = (upper.owner(), lower.owner()) else { return false };
        own.builds_on == Some(its.controller) || (upper.meaning().is_adoptive && own != its)
    };
    // A record that is mirrored into another API, or moved to another cluster, keeps its name.
    one.tagged_name() == other.tagged_name() || builds_on(one, other) || builds_on(other, one)
}
