//! Which controller owns a VM. Each cloud spells the tags in its own way, and the rules are the same on all of them.

use ledger::vocabulary::{Group, Origin, Owner, Tags};

use crate::kubernetes::{CLUSTER_API, KARPENTER, OPENSHIFT};

/// What a VM's tags and launch say, in no cloud's spelling.
#[derive(Default)]
pub struct Marks<'a> {
    pub name: Option<&'a str>,
    /// The cluster that a Kubernetes tag says owns it.
    pub owned_by: Option<&'a str>,
    /// The cluster that a managed service's tag names.
    pub member_of: Option<&'a str>,
    pub node_pool: Option<&'a str>,
    pub node_claim: Option<&'a str>,
    /// The cluster that Cluster API made it for, and its Machine and role there.
    pub cluster_api: Option<&'a str>,
    pub machine: Option<&'a str>,
    pub role: Option<&'a str>,
    /// No tag names OpenShift's Machine API, but the user agent of a launch may.
    pub is_by_machine_api: bool,
    /// The cloud's own controller that keeps it, and its group there.
    pub kept_by: Option<(&'static str, Group)>,
}

impl Marks<'_> {
    pub fn origin(self) -> Origin {
        let (owner, claim_name, group) = match self {
            Self { node_pool: Some(pool), .. } => (Some(KARPENTER), self.node_claim, Some(stated("NodePool", pool))),
            Self { cluster_api: Some(_), role: Some("bastion"), .. } => {
                (Some(Owner { claims: None, ..CLUSTER_API }), None, None)
            }
            Self { cluster_api: Some(_), machine, role, .. } => {
                (Some(CLUSTER_API), machine, machine.filter(|_| role != Some("control-plane")).and_then(machine_set_of))
            }
            Self { kept_by: None, owned_by: Some(cluster), name, .. }
                if self.is_by_machine_api || is_named_for(cluster, name) =>
            {
                (Some(OPENSHIFT), name, name.and_then(machine_set_of))
            }
            _ => (None, None, None),
        };
        let (held_by, own_group) = self.kept_by.unzip();
        Origin {
            name: self.name.map(String::from),
            cluster: self.cluster_api.or(self.owned_by).or(self.member_of).map(String::from),
            owner,
            claim_name: claim_name.map(String::from),
            group: own_group.or(group),
            held_by,
            roles: self.role.into_iter().map(String::from).collect(),
            ..Origin::default()
        }
    }
}

pub fn stated(kind: &str, name: &str) -> Group {
    Group { kind: kind.into(), name: name.into(), inferred: false }
}

/// The cluster's name is in the key. One that only shares the VM has no say over it.
pub fn owning_cluster<'a>(tags: &Tags<'a>, prefix: &str) -> Option<&'a str> {
    tags.iter().filter(|&(_, &value)| value == "owned").find_map(|(key, _)| key.strip_prefix(prefix))
}

fn is_named_for(cluster: &str, name: Option<&str>) -> bool {
    name.and_then(machine_set_of)
        .is_some_and(|set| set.name.strip_prefix(cluster).is_some_and(|rest| rest.starts_with('-')))
}

/// Kubernetes ends a generated name with five of these, and leaves out vowels so that they spell no word like `proxy`.
fn machine_set_of(machine: &str) -> Option<Group> {
    let (set, suffix) = machine.rsplit_once('-')?;
    let is_generated = suffix.len() == 5 && suffix.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    is_generated.then(|| Group { kind: "MachineSet".into(), name: set.into(), inferred: true })
}
