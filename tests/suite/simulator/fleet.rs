//! What really happens.

use std::ops::Range;

use super::feeds::Feed;
use super::lookalikes::Lookalike;
use super::reads::SKEW;
use super::resources::{Holder, Resource};
use crate::sources::named::{self, Cloud};

pub type Second = i64;
pub const MINUTE: Second = 60;
/// The ledger is given what happens from 0 until this.
pub const END: Second = 240 * MINUTE;
pub const MAX: Second = 1_000_000;
/// From the start of a stopped VM until its kubelet reports again.
pub const BOOT: Second = 2 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    MachineApi,
    ClusterApi,
    Karpenter,
    /// The cloud's own group: Auto Scaling, a managed instance group or a scale set.
    AutoScaling,
    JujuOnMaas,
    JujuOnCloud,
    Magnum,
    Gardener,
    /// It has VMs alone, and no cluster.
    Terraform,
}

/// It records no launch that a file could show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hypervisor {
    Proxmox,
    Vsphere,
}

impl Platform {
    pub fn is_juju(self) -> bool {
        matches!(self, Self::JujuOnMaas | Self::JujuOnCloud)
    }

    pub fn has_nodes(self) -> bool {
        !self.is_juju() && self != Self::Terraform
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub platform: Platform,
    /// `None` but on GCP and Azure.
    pub cloud: Option<Cloud>,
    pub hypervisor: Option<Hypervisor>,
    pub name: &'static str,
    /// The user's name for it. `None` if nobody reads it.
    pub label: Option<&'static str>,
    /// The same for the management cluster, Juju controller or state that it has at first.
    pub manager: Option<&'static str>,
    pub moved: Option<Move>,
    pub account: &'static str,
    pub region: &'static str,
    pub network: &'static str,
    pub life: Range<Second>,
    pub is_audited: bool,
    /// When its controller lists it as being deleted.
    pub deleting: Range<Second>,
}

/// Its claims leave its manager, and turn up as new objects.
#[derive(Clone)]
pub struct Move {
    pub paused_at: Second,
    /// When no manager has them.
    pub gap: Range<Second>,
    pub to: Option<&'static str>,
}

impl Cluster {
    pub fn manager_at(&self, at: Second) -> Option<&'static str> {
        match &self.moved {
            Some(Move { gap, to, .. }) if gap.start <= at => to.filter(|_| gap.end <= at),
            _ => self.manager,
        }
    }

    /// Whether two VMs can be launched for one claim, which then says which is its own. Azure and vSphere refuse the second.
    pub fn tells_twins_apart(&self) -> bool {
        self.hypervisor.is_none()
            && self.cloud.is_none_or(|cloud| cloud == Cloud::Gcp && self.platform != Platform::JujuOnCloud)
    }

    pub fn is_on_aws(&self) -> bool {
        self.cloud.is_none()
            && self.hypervisor.is_none()
            && !matches!(self.platform, Platform::JujuOnMaas | Platform::Magnum)
    }

    pub fn has_spot_vms(&self) -> bool {
        (self.is_on_aws() || self.cloud.is_some()) && self.platform != Platform::Terraform
    }
}

/// Only a worker should have a claim or a Node.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Worker,
    /// A person has made it from a worker, tags and all.
    Copy,
    Bastion,
    /// It waits in its group's warm pool.
    Warm,
}

#[derive(Clone)]
pub struct Vm {
    pub cluster: usize,
    pub id: String,
    /// Its firmware's.
    pub uuid: String,
    /// Where it is and what it is called, on a cloud that knows it by its name.
    pub named: Option<named::Vm>,
    /// That of the claim that it was launched for.
    pub number: usize,
    pub address: String,
    pub life: Range<Second>,
    /// Some tags are written only after the launch.
    pub tagged_at: Second,
    pub pause: Range<Second>,
    pub is_reclaimed: bool,
    /// A janitor, and not its owner, ends it.
    pub is_swept: bool,
    pub purpose: Purpose,
    /// Its claims spell its id in a way that the ledger does not know.
    pub has_unknown_id: bool,
    /// When its provider logged a deletion that it then did not carry out.
    pub deletion_called_off_at: Second,
}

pub struct Claim {
    pub cluster: usize,
    /// Counts from 0 in each cluster.
    pub number: usize,
    pub life: Range<Second>,
    pub vm: Option<usize>,
    /// When it learns its VM's id.
    pub recorded_at: Second,
    /// When its VM has booted.
    pub booted_at: Second,
    pub deleting_at: Second,
}

pub struct Node {
    pub vm: usize,
    pub life: Range<Second>,
    /// It is older than its life on this VM if it was on an earlier one of the same name.
    pub created_at: Second,
    /// Until then it has its birth taint, and no `providerID`.
    pub initialised_at: Second,
}

/// A fault that was injected.
#[derive(Debug)]
pub struct Fault {
    pub kind: &'static str,
    pub cluster: usize,
    /// A VM's or a resource's id; else the claim's name.
    pub subject: String,
    /// Until it is mended.
    pub span: Range<Second>,
    /// Whether some record tells when it began. Otherwise its grace can run only from when it is first seen.
    pub is_dated: bool,
}

/// Reads that are declared complete, and are not what they claim to be.
pub struct Misread {
    pub feed: Feed,
    pub during: Range<Second>,
    pub distortion: Distortion,
}

#[derive(Clone, Copy)]
pub enum Distortion {
    Shows { cluster: usize },
    Hides { claim: usize },
}

#[derive(Default)]
pub struct Fleet {
    pub clusters: Vec<Cluster>,
    pub vms: Vec<Vm>,
    pub claims: Vec<Claim>,
    pub nodes: Vec<Node>,
    pub resources: Vec<Resource>,
    pub holders: Vec<Holder>,
    pub faults: Vec<Fault>,
    /// With the cluster that it happens to.
    pub lookalike: Option<(Lookalike, usize)>,
    pub misread: Option<Misread>,
}

impl Fleet {
    pub fn distortion(&self, feed: Feed, at: Second) -> Option<Distortion> {
        self.misread.as_ref().filter(|it| it.feed == feed && it.during.contains(&at)).map(|it| it.distortion)
    }

    pub fn node_name(&self, vm: usize) -> String {
        match &self.vms[vm].named {
            Some(named::Vm { cloud: Cloud::Azure, group: Some(set), name, .. }) => format!("{set}{name:0>6}"),
            Some(named) => named.name.clone(),
            None => format!("ip-{}", self.vms[vm].address.replace('.', "-")),
        }
    }

    /// OpenShift adds random letters to a cluster's name. The others have namesakes.
    pub fn tag_of(&self, cluster: usize) -> String {
        match self.clusters[cluster] {
            Cluster { platform: Platform::MachineApi, name, .. } => format!("{name}-{}", letters(cluster)),
            Cluster { name, .. } => name.into(),
        }
    }

    pub fn claim_name(&self, cluster: usize, number: usize) -> String {
        match self.clusters[cluster].platform {
            Platform::JujuOnMaas | Platform::JujuOnCloud => number.to_string(),
            Platform::Magnum => format!("{}-x{cluster}-kube_minions-a-{number}-b/kube-minion", self.tag_of(cluster)),
            _ => format!("{}-worker-{}", self.tag_of(cluster), letters(1000 * cluster + number)),
        }
    }

    /// When the Node's kubelet fell silent, if it is silent at that time.
    pub fn silent_since(&self, node: &Node, at: Second) -> Option<Second> {
        let Vm { life, pause, .. } = &self.vms[node.vm];
        let silences = [pause.start + 40..pause.end + BOOT, life.end + 40..MAX];
        silences.into_iter().find(|silence| silence.contains(&at)).map(|silence| silence.start)
    }

    /// Whether a VM is as a kind of finding says.
    pub fn vm_is(&self, kind: &str, index: usize, at: Second) -> bool {
        let vm = &self.vms[index];
        let claims = || self.claims.iter().filter(|claim| claim.vm == Some(index) && claim.life.contains(&at));
        let nodes = || self.nodes.iter().filter(|node| node.vm == index);
        let (is_alive, is_paused) = (vm.life.contains(&at), vm.pause.contains(&at));
        let is_tainted = |node: &Node| at < node.initialised_at || self.silent_since(node, at).is_some();
        match kind {
            _ if vm.purpose != Purpose::Worker => false,
            "orphan" => {
                is_alive && claims().count() == 0 && self.clusters[vm.cluster].platform != Platform::AutoScaling
            }
            "ghost" => vm.life.end <= at && (claims().count() > 0 || nodes().any(|node| node.life.contains(&at))),
            "double-claim" => claims().count() > 1,
            "never-joined" => is_alive && !is_paused && nodes().all(|node| at < node.life.start),
            "lost-node" => {
                let has_joined = nodes().any(|node| node.life.start <= at);
                is_alive && !is_paused && has_joined && !nodes().any(|node| node.life.contains(&at))
            }
            "outside-termination" => vm.is_swept && vm.life.end <= at,
            "churn" => vm.life.end <= at && vm.life.end - vm.life.start <= 15 * MINUTE + SKEW && nodes().count() > 0,
            "stuck-taint" => !is_paused && nodes().any(|node| node.life.contains(&at) && is_tainted(node)),
            "stuck-deleting" => is_alive && claims().any(|claim| claim.deleting_at <= at),
            _ => panic!("{kind} is not of a VM"),
        }
    }

    pub fn claim_waits(&self, name: &str, at: Second) -> bool {
        let waits = |claim: &&Claim| claim.life.contains(&at) && claim.vm.is_none_or(|vm| at < self.vms[vm].life.start);
        self.claims.iter().filter(waits).any(|claim| self.claim_name(claim.cluster, claim.number) == name)
    }
}

/// Five of the letters from which Kubernetes makes names.
pub fn letters(number: usize) -> String {
    (0..5).map(|place| b"bcdfghjklmnpqrstvwxz"[number / 20_usize.pow(place) % 20] as char).collect()
}
