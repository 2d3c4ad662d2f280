use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::fold::{self, Case, links};
use crate::wording::known;
use crate::{Inquiry, Known, Subject, SubjectKind, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub id: String,
    /// Such as `Machine`, `NodeClaim` or `Node`.
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub cluster: Option<String>,
    /// Null where it has none, or the VM's provider is not one that the ledger knows.
    pub vm: Option<String>,
    pub roles: Vec<String>,
    pub taints: Vec<Taint>,
    pub phase: Option<String>,
    /// Its creation, else the first that was heard of it.
    pub since: Time,
    pub ended_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    pub since: Time,
}

impl Claim {
    pub(crate) fn of(claim: &fold::Claim, at: Time, vm: Option<&Subject>, cluster: Option<String>) -> Self {
        let version = claim.at(at);
        let taints = version.taints.iter().filter(|stain| stain.since <= at);
        Self {
            id: claim.id.to_string(),
            kind: version.record.kind.clone(),
            name: version.record.name.clone(),
            namespace: known(&version.record.namespace),
            cluster,
            vm: vm.map(Subject::to_string),
            roles: version.reading.roles.clone(),
            taints: taints.map(Taint::from).collect(),
            phase: known(&version.record.phase),
            since: claim.born,
            ended_at: claim.end.as_ref().map(|end| end.at).filter(|&end| end <= at),
        }
    }
}

impl From<&fold::Stain<'_>> for Taint {
    fn from(stain: &fold::Stain) -> Self {
        let proto::Taint { key, value, effect, .. } = stain.taint;
        Self { key: key.clone(), value: known(value), effect: effect.clone(), since: stain.since }
    }
}

/// The claims that a VM has had by a time, in any life, ended ones too. Given a claim, that claim alone.
pub fn claims_on(inquiry: &Inquiry, subject: &Subject, at: Time) -> Known<Vec<Claim>> {
    if subject.kind() == SubjectKind::Claim {
        let Some(claim) = fold::Claim::load(inquiry, subject)?.filter(|claim| claim.born <= at) else {
            return Ok(Vec::new());
        };
        let links = links(inquiry, &claim)?;
        let vm = links.iter().rfind(|link| link.span.from <= at).map(|link| &link.vm);
        return Ok(vec![Claim::of(&claim, at, vm, claim.cluster_name(inquiry)?)]);
    }
    let mut claims = Vec::new();
    for case in Case::lives(inquiry, subject)? {
        claims.extend(case.holds_by(at).map(|hold| {
            let own = hold.claim.label_of_cluster().filter(|_| hold.claim.reading().tagged_as.is_some());
            Claim::of(&hold.claim, at, Some(subject), own.or_else(|| case.cluster_name(at)))
        }));
    }
    claims.sort_by(|one, other| (one.since, &one.id).cmp(&(other.since, &other.id)));
    claims.dedup();
    Ok(claims)
}
