use engine::link::{Claim, LinkedVm};
use engine::load::Loader;
use engine::pipeline::{ClaimRow, TaintRow};
use model::{ClaimId, Subject, Time, VmId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Claim)]
pub struct ClaimView {
    #[schema(value_type = String)]
    pub id: ClaimId,
    /// Such as `Machine`, `NodeClaim` or `Node`.
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub cluster: Option<String>,
    /// Null where it has none, or the VM's provider is not one that the ledger knows.
    #[schema(value_type = Option<String>)]
    pub vm: Option<VmId>,
    pub roles: Vec<String>,
    pub taints: Vec<TaintView>,
    pub phase: Option<String>,
    /// Its creation, else the first that was heard of it.
    pub since: Time,
    pub ended_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Taint)]
pub struct TaintView {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    pub since: Time,
}

impl From<ClaimRow> for ClaimView {
    fn from(row: ClaimRow) -> Self {
        let ClaimRow { id, kind, name, namespace, cluster, vm, roles, taints, phase, since, ended_at, .. } = row;
        let taint = |TaintRow { key, value, effect, since }| TaintView { key, value, effect, since };
        let taints = taints.into_iter().map(taint).collect();
        Self { id, kind, name, namespace, cluster, vm, roles, taints, phase, since, ended_at }
    }
}

/// The claims that a VM has had by a time, in any life, ended ones too. Given a claim, that claim alone.
pub async fn claims_of(loader: &Loader, subject: &Subject, at: Time) -> Vec<ClaimView> {
    match subject {
        Subject::Claim(id) => Claim::load(loader, id).await.and_then(|claim| alone(&claim, at)).into_iter().collect(),
        Subject::Vm(id) => on_vm(&LinkedVm::load_all(loader, id).await, at),
        _ => Vec::new(),
    }
}

fn alone(claim: &Claim, at: Time) -> Option<ClaimView> {
    let link = claim.linked.links.iter().rfind(|link| link.span.from <= at);
    (claim.born <= at)
        .then(|| ClaimRow::of(claim, at, link.map(|link| &link.vm), claim.linked.cluster_name.clone()).into())
}

fn on_vm(lives: &[LinkedVm], at: Time) -> Vec<ClaimView> {
    let mut claims: Vec<ClaimView> = Vec::new();
    for vm in lives {
        for binding in vm.bindings_by(at) {
            let own_cluster = binding.claim.meaning().tagged_as.as_ref().and(binding.claim.cluster_label());
            let cluster = own_cluster.or_else(|| vm.cluster_name(at)).map(String::from);
            claims.push(ClaimRow::of(&binding.claim, at, Some(&vm.life.id), cluster).into());
        }
    }
    claims.sort_by(|one, other| (one.since, &one.id).cmp(&(other.since, &other.id)));
    claims.dedup();
    claims
}
