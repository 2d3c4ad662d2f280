use std::collections::BTreeSet;

use engine::index::Basis;
use engine::link::{Binding, Claim, Cluster, Expectation, LinkedVm, group_records, lives_beneath, unlistings};
use engine::load::Loader;
use model::{ClusterId, Time};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

/// One link of a VM's lineage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ancestor {
    /// `Principal`, `Controller`, `Cluster`, `Model`, `VM`, `HostVM`, `Resource`, or the kind of a group or a claim.
    pub kind: String,
    pub name: String,
    pub part: LineagePart,
    pub basis: LinkBasis,
    /// Lineage outlives the objects.
    pub ended_at: Option<Time>,
    /// Its depth, from 0. It descends from each link of the tier above.
    pub tier: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LinkBasis {
    Stated,
    Inferred,
}

/// What a link is in the lineage, whatever its orchestrator calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[schema(as = Part)]
pub enum LineagePart {
    Principal,
    Controller,
    Cluster,
    Group,
    Claim,
    Vm,
    Resource,
}

impl Ancestor {
    pub(crate) fn new(part: LineagePart, kind: &str, name: &str, is_stated: bool) -> Self {
        let basis = if is_stated { LinkBasis::Stated } else { LinkBasis::Inferred };
        Self { kind: kind.into(), name: name.into(), part, basis, ended_at: None, tier: 0 }
    }

    fn of_claim(Binding { claim, span, basis }: &Binding) -> Self {
        let record = claim.record();
        Self {
            ended_at: span.until.finite(),
            ..Self::new(LineagePart::Claim, &record.kind, &record.name, *basis == Basis::Id)
        }
    }
}

/// Principal, controller, cluster, group, claims, the VM, the hypervisor's VM beneath it, and its Nodes, as far as each is known.
pub async fn lineage(loader: &Loader, vm: &LinkedVm, at: Time) -> Vec<Ancestor> {
    let mut chain = ancestors(vm, at);
    for ancestor in &mut chain {
        let ended_at = match ancestor.part {
            LineagePart::Cluster => cluster_end(loader, vm, at, &ancestor.name).await,
            LineagePart::Group => group_end(loader, vm, at).await,
            _ => continue,
        };
        ancestor.ended_at = ended_at.filter(|&end| end <= at);
    }
    let hosts = lives_beneath(loader, &vm.life).await;
    let Some(host) = hosts.iter().filter(|host| host.born <= at).max_by_key(|host| host.alive().until) else {
        return chain;
    };
    let host =
        Ancestor { ended_at: host.alive().until.finite(), ..Ancestor::new(LineagePart::Vm, "HostVM", &host.id, true) };
    let own = chain.iter().position(|ancestor| ancestor.part == LineagePart::Vm).unwrap_or_default();
    chain.insert(own + 1, host);
    in_tiers(chain, at)
}

async fn cluster_end(loader: &Loader, vm: &LinkedVm, at: Time, name: &str) -> Option<Time> {
    let id = vm.cluster(at).cloned().unwrap_or_else(|| ClusterId::new(name));
    if let Some((retirement, _)) = Cluster::load(loader, &id).await.end_for(&vm.life) {
        return Some(retirement.at);
    }
    if !vm.goes_by_id(&id) {
        return None;
    }
    Some(unlistings(loader, &id, &vm.life).await.first()?.end.at)
}

async fn group_end(loader: &Loader, vm: &LinkedVm, at: Time) -> Option<Time> {
    let records = group_records(loader, vm.group(at)?, vm.cluster(at)).await;
    records.iter().map(|record| record.span().until).find(|&end| end > vm.life.born)?.finite()
}

/// The lineage, without the ends of its cluster and its group.
pub fn ancestors(vm: &LinkedVm, at: Time) -> Vec<Ancestor> {
    let life = &vm.life;
    let mut bindings: Vec<&Binding> = vm.bindings_by(at).collect();
    bindings.sort_by_key(|binding| (!binding.claim.is_owner(), binding.claim.born, &binding.claim.id));
    bindings.dedup_by_key(|binding| &binding.claim.id);
    let (owners, nodes): (Vec<&Binding>, Vec<&Binding>) =
        bindings.into_iter().partition(|binding| binding.is_ownership());
    let cluster_kind = life.at(at).origin.owner.map_or("Cluster", |owner| owner.cluster_kind);

    let mut chain = Vec::new();
    chain.extend(
        life.launched_by().map(|principal| Ancestor::new(LineagePart::Principal, "Principal", principal, true)),
    );
    chain.extend(controller(vm, at));
    chain.extend(vm.cluster_name(at).map(|name| Ancestor::new(LineagePart::Cluster, cluster_kind, name, true)));
    if let Some(group) = vm.group(at) {
        chain.push(Ancestor::new(
            LineagePart::Group,
            &group.kind,
            &group.name,
            !group.is_inferred && vm.is_shown_to_be_owned(at),
        ));
    }
    chain.extend(containers(owners.iter().map(|binding| &binding.claim)));
    chain.extend(owners.into_iter().map(Ancestor::of_claim));
    chain.push(Ancestor {
        ended_at: life.alive().until.finite(),
        ..Ancestor::new(LineagePart::Vm, "VM", &life.id, true)
    });
    chain.extend(nodes.into_iter().map(Ancestor::of_claim));

    in_tiers(chain, at)
}

/// What the claims are parts of, each once, from the outside in.
pub(crate) fn containers<'a>(claims: impl Iterator<Item = &'a Claim>) -> impl Iterator<Item = Ancestor> {
    let all: BTreeSet<_> = claims.flat_map(|claim| claim.meaning().within.iter().enumerate()).collect();
    all.into_iter().map(|(_, (kind, name))| Ancestor::new(LineagePart::Claim, kind, name, true))
}

/// Links of one kind stand side by side. An end after the time is left out.
pub(crate) fn in_tiers(mut chain: Vec<Ancestor>, at: Time) -> Vec<Ancestor> {
    for (tier, alike) in (0..).zip(chain.chunk_by_mut(|one, other| one.kind == other.kind)) {
        for ancestor in alike {
            ancestor.tier = tier;
            ancestor.ended_at = ancestor.ended_at.filter(|&end| end <= at);
        }
    }
    chain
}

/// It is stated by a claim, the provider or the record of the launch. Anyone can copy a tag.
fn controller(vm: &LinkedVm, at: Time) -> Option<Ancestor> {
    let ancestor = |name: &str, is_stated| Ancestor::new(LineagePart::Controller, "Controller", name, is_stated);
    let of_claim = vm.bindings_by(at).find_map(|binding| binding.claim.owner()).map(|owner| owner.controller);
    if let Some(name) = of_claim.or(vm.life.at(at).origin.held_by) {
        return Some(ancestor(name, true));
    }
    Some(match vm.expectation(at)? {
        Expectation::Controller { owner, .. } => ancestor(owner.controller, vm.life.was_launched_by(owner)),
        Expectation::Rule(rule) => ancestor(&rule.name, false),
    })
}
