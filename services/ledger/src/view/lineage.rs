use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::fold::{Basis, Case, Cluster, Expectation, Hold};
use crate::rules::group_records;
use crate::vocabulary::Role;
use crate::{Inquiry, Known, Subject, Time, event};

/// One link of a VM's lineage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ancestor {
    /// `Principal`, `Controller`, `Cluster`, `Model`, `VM`, or the kind of a group or a claim.
    pub kind: String,
    pub name: String,
    pub basis: LinkBasis,
    /// Lineage outlives the objects.
    pub ended_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LinkBasis {
    Stated,
    Inferred,
}

/// Principal, controller, cluster, group, claims, the VM and its Nodes, as far as each is known.
pub fn lineage(inquiry: &Inquiry, vm: &Subject, at: Time) -> Known<Vec<Ancestor>> {
    let case = Case::at(inquiry, vm, at)?;
    let link = |kind: &str, name: &str, stated: bool, ended_at: Option<Time>| Ancestor {
        kind: kind.into(),
        name: name.into(),
        basis: if stated { LinkBasis::Stated } else { LinkBasis::Inferred },
        ended_at: ended_at.filter(|&end| end <= at),
    };
    let mut holds: Vec<&Hold> = case.holds_by(at).collect();
    holds.sort_by_key(|hold| (!hold.claim.is_owner(), hold.claim.born, &hold.claim.id));
    holds.dedup_by_key(|hold| &hold.claim.id);
    let claim = |hold: &&Hold| {
        link(&hold.claim.record().kind, &hold.claim.record().name, hold.basis == Basis::Id, hold.span.until.finite())
    };

    let mut chain = Vec::from_iter(case.vm.launched_by().map(|principal| link("Principal", principal, true, None)));
    chain.extend(controller(inquiry, &case, at).map(|(name, stated)| link("Controller", name, stated, None)));
    if let Some(name) = case.cluster_name(at) {
        let cluster = case.cluster(at).unwrap_or(&name);
        let retired_at =
            Cluster::load(inquiry, cluster)?.end_for(&case.vm).map(|(retirement, _)| event::time(retirement));
        let unlisted_at = case.unlistings(inquiry, cluster)?.first().map(|(_, end)| end.at);
        let kind = case.vm.at(at).origin.owner.map_or("Cluster", |owner| owner.cluster_kind);
        chain.push(link(kind, &name, true, retired_at.or(unlisted_at)));
    }
    if let Some(group) = case.group(at) {
        let records = group_records(inquiry, group, case.cluster(at))?;
        let record = records.iter().find(|record| record.span().until > case.vm.born);
        chain.push(link(&group.kind, &group.name, !group.inferred, record.and_then(|it| it.span().until.finite())));
    }
    chain.extend(holds.iter().filter(|hold| hold.owns()).map(claim));
    chain.push(link("VM", vm.as_str(), true, case.vm.alive().until.finite()));
    chain.extend(holds.iter().filter(|hold| !hold.owns()).map(claim));
    Ok(chain)
}

/// Its name, and whether a claim or a tag of its own states it.
fn controller<'a>(inquiry: &'a Inquiry, case: &'a Case, at: Time) -> Option<(&'a str, bool)> {
    let claimed = case.holds_by(at).find_map(|hold| match hold.claim.reading().role {
        Role::Owner(owner) => Some(owner.controller),
        _ => None,
    });
    let expected = || match case.expectation(inquiry.policy, at)? {
        Expectation::Controller { owner, .. } => Some((owner.controller, false)),
        Expectation::Rule(rule) => Some((rule.name.as_str(), false)),
    };
    claimed.or(case.vm.at(at).origin.held_by).map(|name| (name, true)).or_else(expected)
}
