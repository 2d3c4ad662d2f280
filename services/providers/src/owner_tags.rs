//! Which controller owns a VM. Each cloud spells the tags in its own way, and the rules are the same on all of them.

use std::time::Duration;

use model::classify::{Description, Group, Oddity, Origin, Owner};
use model::{ClusterId, Tags};

use crate::owners::{CLUSTER_API, GARDENER, OPENSHIFT, OWNERS};

pub const BASTION: &str = "bastion";
/// OpenShift's installer is done with its bootstrap VM well within this.
const INSTALLATION: Duration = Duration::from_hours(3);

/// What a VM's tags and launch say, in no cloud's spelling.
#[derive(Default)]
pub struct OwnerTags<'a> {
    pub name: Option<&'a str>,
    /// The cluster that a Kubernetes tag says owns it.
    pub owned_by: Option<&'a str>,
    /// The cluster that a managed service's tag names.
    pub member_of: Option<&'a str>,
    /// The cluster that Cluster API made it for, and its Machine and role there.
    pub cluster_api: Option<&'a str>,
    pub machine: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub role: Option<&'a str>,
    /// The cluster that Gardener made it for.
    pub gardener: Option<&'a str>,
    /// No tag names OpenShift's Machine API, but the user agent of a launch may.
    pub user_agent: Option<&'a str>,
    /// The cloud's own controller that keeps it, and its group there.
    pub kept_by: Option<(&'static str, Group)>,
}

/// Who should hold a VM, and under what name.
struct Ownership<'a> {
    owner: Owner,
    claim_name: Option<&'a str>,
    group: Option<Group>,
}

impl<'a> OwnerTags<'a> {
    pub fn origin(self, vm: &Description<'a>) -> Origin {
        let ownership = by_group_tag(vm).or_else(|| self.by_machine_tags());
        let owner = ownership.as_ref().map(|ownership| ownership.owner);
        let (held_by, own_group) = self.kept_by.clone().unzip();
        let names = [self.role, self.name, own_group.as_ref().map(|group| group.name.as_str())];
        let is_bastion = names.into_iter().flatten().any(says_bastion);
        Origin {
            name: self.name.map(String::from),
            cluster: self.cluster_api.or(self.gardener).or(self.owned_by).or(self.member_of).map(ClusterId::new),
            owner,
            claim_name: ownership.as_ref().and_then(|ownership| ownership.claim_name).map(String::from),
            namespace: if owner == Some(CLUSTER_API.owner) { self.namespace.map(String::from) } else { None },
            oddity: self.is_bootstrap().then_some(Oddity::Bootstrap),
            orphan_grace: self.is_bootstrap().then_some(INSTALLATION),
            is_bastion,
            group: own_group.or(ownership.and_then(|ownership| ownership.group)),
            held_by,
            roles: self.role.into_iter().map(String::from).collect(),
            ..Origin::default()
        }
    }

    /// OpenShift, Cluster API and Gardener name a VM's cluster in a tag, and call the VM after its Machine.
    fn by_machine_tags(&self) -> Option<Ownership<'a>> {
        if self.is_bootstrap() || self.is_installed_master() {
            return Some(Ownership { owner: OPENSHIFT.owner, claim_name: self.name, group: None });
        }
        if self.gardener.is_some() {
            return Some(Ownership {
                owner: GARDENER.owner,
                claim_name: self.name,
                group: self.name.and_then(machine_set_of),
            });
        }
        if self.cluster_api.is_some() {
            let (owner, claim_name) = (CLUSTER_API.owner, self.machine);
            return Some(match self.role {
                Some(BASTION) => Ownership { owner: Owner { claims: None, ..owner }, claim_name: None, group: None },
                Some("control-plane") => Ownership { owner, claim_name, group: None },
                _ => Ownership { owner, claim_name, group: claim_name.and_then(machine_set_of) },
            });
        }
        let is_by_machine_api =
            self.user_agent.zip(OPENSHIFT.owner.user_agent).is_some_and(|(agent, own)| agent.contains(own));
        let is_openshifts = is_named_for(self.owned_by?, self.name) || is_by_machine_api;
        let group = self.name.and_then(machine_set_of);
        (is_openshifts && self.kept_by.is_none()).then_some(Ownership {
            owner: OPENSHIFT.owner,
            claim_name: self.name,
            group,
        })
    }

    /// Its name, less that of its cluster.
    fn own_name(&self) -> Option<&str> {
        self.name?.strip_prefix(self.owned_by?)?.strip_prefix('-')
    }

    fn is_bootstrap(&self) -> bool {
        self.own_name() == Some("bootstrap") && self.kept_by.is_none()
    }

    /// From 4.16 OpenShift's installer makes these through Cluster API, whose tags stay, and hands them to the Machine API.
    fn is_installed_master(&self) -> bool {
        let number = self.own_name().and_then(|name| name.strip_prefix("master-"));
        self.cluster_api.is_some() && number.is_some_and(|number| number.parse::<u8>().is_ok())
    }
}

fn by_group_tag<'a>(vm: &Description<'a>) -> Option<Ownership<'a>> {
    OWNERS.iter().find_map(|row| {
        let group = Group::stated(row.group_kind, row.group_tags.iter().find_map(|key| vm.tag(key))?);
        Some(Ownership { owner: row.owner, claim_name: row.claim_tag.and_then(|key| vm.tag(key)), group: Some(group) })
    })
}

fn says_bastion(name: &str) -> bool {
    let name = name.to_lowercase();
    let begins_a_word = |start: usize| start == 0 || name[..start].ends_with(['-', '_', '.', ' ']);
    memchr::memmem::find_iter(name.as_bytes(), BASTION).any(begins_a_word)
}

/// The cluster's name is in the key. One that only shares the VM has no say over it.
pub fn owning_cluster<'a>(tags: &'a Tags, prefix: &'a str) -> Option<&'a str> {
    tags.with_prefix(prefix).find(|&(_, value)| value == "owned").map(|(cluster, _)| cluster)
}

/// Gardener gives its cluster's tag the value `1`, and has a tag for the role beside it.
pub fn gardeners_cluster<'a>(tags: &'a Tags, prefix: &'a str, role_tag: &str) -> Option<&'a str> {
    tags.get(role_tag)?;
    tags.with_prefix(prefix).find(|&(_, value)| value == "1").map(|(cluster, _)| cluster)
}

fn is_named_for(cluster: &str, name: Option<&str>) -> bool {
    name.and_then(machine_set_of)
        .is_some_and(|set| set.name.strip_prefix(cluster).is_some_and(|rest| rest.starts_with('-')))
}

/// Kubernetes ends a generated name with five of these, and leaves out vowels so that they spell no word like `proxy`.
fn machine_set_of(machine: &str) -> Option<Group> {
    let (set, suffix) = machine.rsplit_once('-')?;
    let is_generated = suffix.len() == 5 && suffix.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    is_generated.then(|| Group::inferred("MachineSet", set))
}
