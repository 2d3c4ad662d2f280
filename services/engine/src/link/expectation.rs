//! Who is expected to hold a VM.

use std::sync::Arc;

use model::classify::Owner;
use model::{At, ClusterId, KeepRule, OwnerRule, RequiredHolder, RuleInput, Segments, segments};

use super::linked_vm::LinkedVm;
use crate::index::Basis;

#[derive(Clone, PartialEq)]
pub enum Expectation {
    Controller { owner: Owner, cluster: ClusterId },
    Rule(Arc<OwnerRule>),
}

impl LinkedVm {
    /// The first of the user's rules that keeps it.
    pub fn keep_rule(&self, at: impl At) -> Option<&KeepRule> {
        self.config.keep_rules.iter().find(|rule| rule.fits(&self.rule_input(at)))
    }

    fn rule_input(&self, at: impl At) -> RuleInput<'_> {
        let version = self.life.at(at);
        RuleInput {
            tags: &version.tags,
            name: version.name(),
            key_name: version.key_name.as_deref(),
            launched_by: self.life.launched_by(),
            account: self.life.place.account.as_deref(),
        }
    }

    /// The first of: a controller that held it or that its Node names; the one that its tags or its launch name; its
    /// scaling group; the owner of a claim of its name; a rule; a declarative owner that held it, or that must.
    pub fn expectation(&self, at: impl At) -> Option<Expectation> {
        let version = self.life.at(at);
        let origin = &version.origin;
        let tagged = origin.owner.or(origin.held_by.map(Owner::named)).zip(origin.cluster.as_ref());
        let named = self.owner_by_name.as_ref().map(|(owner, cluster)| (*owner, cluster));
        if let Some((owner, cluster)) = self.seen_owner(at).or(tagged).or(named) {
            return Some(Expectation::Controller { owner, cluster: cluster.clone() });
        }
        let input = self.rule_input(at);
        let by_rule = self.config.owner_rules.iter().find(|rule| rule.fits(&input)).cloned().map(Expectation::Rule);
        by_rule.or_else(|| self.declarative_expectation(at))
    }

    /// Whether the user has said that this cluster's claims must hold it.
    pub fn is_required_in(&self, cluster: &ClusterId, at: impl At) -> bool {
        self.required_holders(at).any(|required| *required.scope == **cluster)
    }

    fn required_holders(&self, at: impl At) -> impl Iterator<Item = &RequiredHolder> {
        let tags = &self.life.at(at).tags;
        self.config.required_holders.iter().filter(|required| required.selector.matches(|key| tags.get(key)))
    }

    fn declarative_expectation(&self, at: impl At) -> Option<Expectation> {
        let mut former = self.bindings_by(at).map(|binding| &binding.claim).filter(|claim| claim.is_declarative());
        let (owner, cluster) =
            former.find_map(|claim| Some((claim.owner()?, claim.meaning().cluster.clone()?))).or_else(|| {
                let scope = &self.required_holders(at).next()?.scope;
                Some((self.config.classifier.declarative_owner(scope)?, ClusterId::new(scope.as_str())))
            })?;
        Some(Expectation::Controller { owner, cluster })
    }

    /// When the VM is alive, and an owner is expected but no owner claim holds it.
    pub fn unmet_expectations(&self) -> Segments<Expectation> {
        segments(self.life.alive(), |now| if self.is_owned(now) { None } else { self.expectation(now) })
    }

    /// The controller that was seen to hold it, or that its Node names. Taking the cluster's tag off a VM disowns it.
    fn seen_owner(&self, at: impl At) -> Option<(Owner, &ClusterId)> {
        let origin = &self.life.at(at).origin;
        let is_disowned = self.life.tagged_origin().is_some_and(|first| first.cluster != origin.cluster);
        if is_disowned || self.bindings_by(at).any(|binding| binding.claim.meaning().is_adoptive) {
            return None;
        }
        let by_claim = self.bindings_by(at).filter_map(|binding| Some((binding.claim.owner()?, binding)));
        let by_id = self.bindings_by(at).filter(|binding| binding.basis == Basis::Id);
        let by_node = by_id.filter_map(|binding| Some((binding.claim.meaning().named_owner?, binding)));

        let fits_tags = |owner: &Owner| origin.owner.is_none_or(|tagged| tagged.cluster_kind == owner.cluster_kind);
        let candidates = by_claim
            .chain(by_node)
            .filter(|(owner, _)| owner.claims.is_some() && !owner.is_declarative && fits_tags(owner));
        let with_cluster = candidates.filter_map(|(owner, binding)| {
            Some((owner, origin.cluster.as_ref().or(binding.claim.meaning().cluster.as_ref())?))
        });
        // Of the layers of one chain, the one that the tags name has the last word on the VM.
        with_cluster.min_by_key(|(owner, _)| Some(*owner) != origin.owner)
    }
}
