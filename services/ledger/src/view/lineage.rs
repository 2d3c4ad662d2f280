use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::fold::{Basis, Case, Cluster, Expectation, Hold};
use crate::rules::group_records;
use crate::{Inquiry, Known, Subject, Time};

/// One link of a VM's lineage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ancestor {
    /// `Principal`, `Controller`, `Cluster`, `Model`, `VM`, or the kind of a group or a claim.
    pub kind: String,
    pub name: String,
    pub part: Part,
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
pub enum Part {
    Principal,
    Controller,
    Cluster,
    Group,
    Claim,
    Vm,
}

/// Principal, controller, cluster, group, claims, the VM and its Nodes, as far as each is known.
pub fn lineage(inquiry: &Inquiry, vm: &Subject, at: Time) -> Known<Vec<Ancestor>> {
    let case = Case::at(inquiry, vm, at)?;
    let (mut cluster_end, mut group_end) = (None, None);
    if let Some(name) = case.cluster_name(at) {
        let cluster = case.cluster(at).unwrap_or(&name);
        let retired_at = Cluster::load(inquiry, cluster)?.end_for(&case.vm).map(|(retirement, _)| retirement.at);
        cluster_end = retired_at.or(case.unlistings(inquiry, cluster)?.first().map(|(_, end)| end.at));
    }
    if let Some(group) = case.group(at) {
        let mut ends = group_records(inquiry, group, case.cluster(at))?.into_iter().map(|record| record.span().until);
        group_end = ends.find(|&end| end > case.vm.born).and_then(Time::finite);
    }
    Ok(ancestors(inquiry, &case, at, cluster_end, group_end))
}

pub(super) fn ancestors(
    inquiry: &Inquiry,
    case: &Case,
    at: Time,
    cluster_end: Option<Time>,
    group_end: Option<Time>,
) -> Vec<Ancestor> {
    let link = |part, kind: &str, name: &str, stated: bool, ended_at: Option<Time>| Ancestor {
        kind: kind.into(),
        name: name.into(),
        part,
        basis: if stated { LinkBasis::Stated } else { LinkBasis::Inferred },
        ended_at: ended_at.filter(|&end| end <= at),
        tier: 0,
    };
    let mut holds: Vec<&Hold> = case.holds_by(at).collect();
    holds.sort_by_key(|hold| (!hold.claim.is_owner(), hold.claim.born, &hold.claim.id));
    holds.dedup_by_key(|hold| &hold.claim.id);
    let claim = |hold: &&Hold| {
        link(
            Part::Claim,
            &hold.claim.record().kind,
            &hold.claim.record().name,
            hold.basis == Basis::Id,
            hold.span.until.finite(),
        )
    };

    let mut chain = Vec::from_iter(
        case.vm.launched_by().map(|principal| link(Part::Principal, "Principal", principal, true, None)),
    );
    chain.extend(
        controller(inquiry, case, at).map(|(name, stated)| link(Part::Controller, "Controller", name, stated, None)),
    );
    if let Some(name) = case.cluster_name(at) {
        let kind = case.vm.at(at).origin.owner.map_or("Cluster", |owner| owner.cluster_kind);
        chain.push(link(Part::Cluster, kind, &name, true, cluster_end));
    }
    if let Some(group) = case.group(at) {
        let is_stated = !group.inferred && case.is_shown_to_be_owned(at);
        chain.push(link(Part::Group, &group.kind, &group.name, is_stated, group_end));
    }
    chain.extend(holds.iter().filter(|hold| hold.owns()).map(claim));
    chain.push(link(Part::Vm, "VM", case.vm.id.as_str(), true, case.vm.alive().until.finite()));
    chain.extend(holds.iter().filter(|hold| !hold.owns()).map(claim));
    // Claims of one kind stand side by side.
    let mut tier = 0;
    for index in 1..chain.len() {
        tier += u32::from(chain[index].kind != chain[index - 1].kind);
        chain[index].tier = tier;
    }
    chain
}

/// Its name, and whether a claim, the provider or the record of the launch states it. Anyone can copy a tag.
fn controller<'a>(inquiry: &'a Inquiry, case: &'a Case, at: Time) -> Option<(&'a str, bool)> {
    let claimed = case.holds_by(at).find_map(|hold| hold.claim.owner()).map(|owner| owner.controller);
    let expected = || match case.expectation(inquiry.policy, at)? {
        Expectation::Controller { owner, .. } => Some((owner.controller, case.vm.was_launched_by(owner))),
        Expectation::Rule(rule) => Some((rule.name.as_str(), false)),
    };
    claimed.or(case.vm.at(at).origin.held_by).map(|name| (name, true)).or_else(expected)
}
