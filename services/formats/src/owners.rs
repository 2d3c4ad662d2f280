//! Which controller owns a VM. Each cloud spells the tags in its own way, and the rules are the same on all of them.

use std::time::Duration;

use ledger::vocabulary::{Group, Origin, Owner, Tags};

use crate::kubernetes::{CLUSTER_API, KARPENTER, OPENSHIFT};

pub const BASTION: &str = "bastion";
/// OpenShift's installer is done with its bootstrap VM well within this.
const INSTALLATION: Duration = Duration::from_hours(3);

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
    pub namespace: Option<&'a str>,
    pub role: Option<&'a str>,
    /// No tag names OpenShift's Machine API, but the user agent of a launch may.
    pub user_agent: Option<&'a str>,
    /// The cloud's own controller that keeps it, and its group there.
    pub kept_by: Option<(&'static str, Group)>,
}

impl Marks<'_> {
    pub fn origin(self) -> Origin {
        let is_by_machine_api =
            self.user_agent.zip(OPENSHIFT.user_agent).is_some_and(|(agent, own)| agent.contains(own));
        let own_name =
            self.name.zip(self.owned_by).and_then(|(name, cluster)| name.strip_prefix(cluster)?.strip_prefix('-'));
        let is_bootstrap = own_name == Some("bootstrap") && self.kept_by.is_none();
        // From 4.16 the installer makes these through Cluster API, whose tags stay, and hands them to the Machine API.
        let is_installed_master = self.cluster_api.is_some()
            && own_name
                .and_then(|name| name.strip_prefix("master-"))
                .is_some_and(|number| number.parse::<u8>().is_ok());

        let (owner, claim_name, group) = match self {
            Self { node_pool: Some(pool), .. } => (Some(KARPENTER), self.node_claim, Some(stated("NodePool", pool))),
            Self { name, .. } if is_bootstrap || is_installed_master => (Some(OPENSHIFT), name, None),
            Self { cluster_api: Some(_), role: Some(BASTION), .. } => {
                (Some(Owner { claims: None, ..CLUSTER_API }), None, None)
            }
            Self { cluster_api: Some(_), machine, role, .. } => {
                (Some(CLUSTER_API), machine, machine.filter(|_| role != Some("control-plane")).and_then(machine_set_of))
            }
            Self { kept_by: None, owned_by: Some(cluster), name, .. }
                if is_by_machine_api || is_named_for(cluster, name) =>
            {
                (Some(OPENSHIFT), name, name.and_then(machine_set_of))
            }
            _ => (None, None, None),
        };
        let (held_by, own_group) = self.kept_by.unzip();
        let mut names =
            self.role.into_iter().chain(self.name).chain(own_group.as_ref().map(|group| group.name.as_str()));
        let is_bastion =
            names.any(|name| name.to_lowercase().split(['-', '_', '.', ' ']).any(|word| word.starts_with(BASTION)));
        Origin {
            name: self.name.map(String::from),
            cluster: self.cluster_api.or(self.owned_by).or(self.member_of).map(String::from),
            owner,
            claim_name: claim_name.map(String::from),
            namespace: self.namespace.filter(|_| owner == Some(CLUSTER_API)).map(String::from),
            oddity: is_bootstrap.then_some(
                "is an installer's bootstrap VM, which no Machine ever holds, and which some keep on purpose",
            ),
            orphan_grace: is_bootstrap.then_some(INSTALLATION),
            is_bastion,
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
