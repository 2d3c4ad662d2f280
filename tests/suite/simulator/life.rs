//! Plans the healthy life of clusters: workers are launched, stopped, reclaimed and replaced.

use std::ops::Range;

use fastrand::Rng;

use super::fleet::Platform::{
    AutoScaling, ClusterApi, Gardener, JujuOnCloud, JujuOnMaas, Karpenter, MachineApi, Magnum,
};
use super::fleet::{Claim, Cluster, END, Fleet, Hypervisor, MAX, MINUTE, Node, Purpose, Second, Vm};
use crate::harness::at;
use crate::sources::named::{self, Cloud};
use crate::sources::openstack;

pub struct Planner<'a> {
    pub rng: &'a mut Rng,
    pub fleet: Fleet,
}

/// The parts of one worker, by their places in the fleet.
#[derive(Clone, Copy)]
pub struct Worker {
    pub vm: usize,
    pub claim: Option<usize>,
    pub node: Option<usize>,
    /// When it is fully up.
    pub ready_at: Second,
}

impl Planner<'_> {
    pub fn minutes(&mut self, range: Range<Second>) -> Second {
        self.rng.i64(range.start * MINUTE..range.end * MINUTE)
    }

    /// It has one steady worker, and places that are scaled up and down, and upgraded by rolling.
    pub fn add_cluster(&mut self, cluster: Cluster) -> usize {
        let (index, life) = (self.fleet.clusters.len(), cluster.life.clone());
        self.fleet.clusters.push(cluster);
        for place in 0..self.rng.usize(3..6) {
            let mut at = life.start + self.minutes(0..if place == 0 { 3 } else { 100 });
            while at < END.min(life.end - 45 * MINUTE) {
                let worker = self.launch(index, at, place);
                let worker = self.heal(worker);
                let lifetime = if place == 0 { MAX } else { self.minutes(1..110) };
                let leaves_at = (worker.ready_at + lifetime).min(life.end - 15 * MINUTE);
                if leaves_at > END {
                    break;
                }
                at = self.leave(worker, leaves_at) + self.minutes(-10..25);
            }
        }
        index
    }

    pub fn next_number(&self, cluster: usize) -> usize {
        let of_vms = self.fleet.vms.iter().filter(|vm| vm.cluster == cluster).map(|vm| vm.number + 1);
        of_vms
            .chain(self.fleet.claims.iter().filter(|it| it.cluster == cluster).map(|it| it.number + 1))
            .max()
            .unwrap_or(0)
    }

    pub fn add_claim(&mut self, cluster: usize, at: Second, vm: Option<usize>) -> usize {
        let (number, recorded_at) = (self.next_number(cluster), vm.map_or(MAX, |_| at));
        self.fleet.claims.push(Claim {
            cluster,
            number,
            life: at..MAX,
            vm,
            recorded_at,
            booted_at: MAX,
            deleting_at: MAX,
        });
        self.fleet.claims.len() - 1
    }

    /// It takes the first address, and on MAAS and Proxmox the first id, that nothing has from then on.
    pub fn add_vm(&mut self, cluster: usize, number: usize, at: Second, place: usize) -> usize {
        let Fleet { vms, claims, nodes, clusters, .. } = &self.fleet;
        let is_over = |index: usize| {
            let claims = claims.iter().filter(|claim| claim.vm == Some(index)).map(|claim| claim.life.end);
            let nodes = nodes.iter().filter(|node| node.vm == index).map(|node| node.life.end);
            claims.chain(nodes).chain([vms[index].life.end]).all(|end| end < at)
        };
        let is_free = |is_own: &dyn Fn(&Vm) -> bool| (0..vms.len()).filter(|&index| is_own(&vms[index])).all(is_over);
        let mut addresses = (1..).map(|host| format!("10.0.{place}.{host}"));
        let address = addresses
            .find(|it| is_free(&|vm| vm.address == *it && clusters[vm.cluster].network == clusters[cluster].network));
        let named = self.names(cluster, number).find(|it| is_free(&|vm| vm.id == it.local_id()));
        let id = match clusters[cluster].platform {
            _ if let Some(named) = &named => named.local_id(),
            _ if let Some(hypervisor) = clusters[cluster].hypervisor => match hypervisor {
                Hypervisor::Proxmox => {
                    (100..).map(|vmid| format!("{vmid}")).find(|id| is_free(&|vm| vm.id == *id)).unwrap()
                }
                Hypervisor::Vsphere => format!("500f1c2e-8d3b-47a1-b6c9-{:012}", vms.len()),
            },
            // A VM that MAAS composes is deleted on release, and its id never comes back.
            JujuOnMaas if self.rng.u8(..4) == 0 => format!("vm{:04}", vms.len()),
            JujuOnMaas => (0..).map(|slot| format!("hw{slot:04}")).find(|id| is_free(&|vm| vm.id == *id)).unwrap(),
            Magnum => openstack::uuid(vms.len()),
            _ => format!("i-{:08x}", vms.len()),
        };
        let tagged_at = at + self.rng.i64(0..30);
        let vm = Vm {
            cluster,
            id,
            uuid: format!("420f5a77-19c4-4be2-a0d3-{:012}", vms.len()),
            named,
            number,
            address: address.unwrap(),
            life: at..MAX,
            tagged_at,
            pause: MAX..MAX,
            is_reclaimed: false,
            is_swept: false,
            purpose: Purpose::Worker,
            has_unknown_id: false,
            deletion_called_off_at: MAX,
        };
        self.fleet.vms.push(vm);
        self.fleet.vms.len() - 1
    }

    /// What a claim's VM could be called. A group takes its first free number, and any other VM the first free zone.
    fn names(&self, cluster: usize, number: usize) -> impl Iterator<Item = named::Vm> {
        let Cluster { platform, cloud, name, account, region, network, .. } = self.fleet.clusters[cluster];
        let candidate = move |(cloud, attempt): (Cloud, u8)| {
            let network = if cloud == Cloud::Azure { format!("{name}-{network}") } else { network.into() };
            let (serial, group) = (self.fleet.vms.len() as u64, format!("{name}-pool"));
            let plain = named::Vm { account, region, network, serial, ..named::Vm::new(cloud, "", at("08:00")) };
            match (platform, cloud) {
                (AutoScaling, Cloud::Gcp) => {
                    named::Vm { name: format!("{group}-{attempt}"), group: Some(group), ..plain }
                }
                (AutoScaling, Cloud::Azure) => named::Vm { name: attempt.to_string(), group: Some(group), ..plain },
                (JujuOnCloud, _) => named::Vm { name: format!("juju-{cluster:06}-{number}"), ..plain },
                _ => named::Vm { name: self.fleet.claim_name(cluster, number), zone: (b'a' + attempt).into(), ..plain },
            }
        };
        cloud.into_iter().cycle().zip(0..100).map(candidate)
    }

    /// A group on GCP or Azure may make a VM again under its name, while its Node stays.
    fn heal(&mut self, worker: Worker) -> Worker {
        let old = self.fleet.vms[worker.vm].clone();
        let Some(named) = old.named.clone().filter(|it| it.group.is_some() && self.rng.bool()) else { return worker };
        let ended_at = worker.ready_at + self.minutes(1..15);
        let launched_at = ended_at + self.rng.i64(20..3 * MINUTE);
        let ready_at = launched_at + self.minutes(1..4);
        if ready_at + 20 * MINUTE > self.fleet.clusters[old.cluster].life.end {
            return worker;
        }
        let Fleet { vms, nodes, .. } = &mut self.fleet;
        let (vm, node) = (vms.len(), worker.node.unwrap());
        (vms[worker.vm].life.end, nodes[node].life.end) = (ended_at, ready_at);
        vms.push(Vm { life: launched_at..MAX, named: Some(named::Vm { serial: vm as u64, ..named }), ..old });
        nodes.push(Node { vm, life: ready_at..MAX, created_at: nodes[node].created_at, initialised_at: ready_at });
        Worker { vm, claim: None, node: Some(nodes.len() - 1), ready_at }
    }

    pub fn launch(&mut self, cluster: usize, at: Second, place: usize) -> Worker {
        let (platform, number) = (self.fleet.clusters[cluster].platform, self.next_number(cluster));
        let claim = (platform != AutoScaling).then(|| self.add_claim(cluster, at, None));
        let mut launched_at = at + self.rng.i64(1..90);
        let mut recorded_at = launched_at + self.rng.i64(30..60);

        // A controller that restarts in mid-launch finds its VM again; or launches another, and clears the first away.
        match self.rng.u8(..12) {
            0 => recorded_at += self.minutes(3..10),
            1 if matches!(platform, MachineApi | ClusterApi | Karpenter | Gardener)
                && self.fleet.clusters[cluster].tells_twins_apart() =>
            {
                let lost = self.add_vm(cluster, number, launched_at, place);
                self.fleet.vms[lost].life.end = launched_at + self.minutes(4..11);
                (launched_at, recorded_at) = (launched_at + 2 * MINUTE, recorded_at + 2 * MINUTE);
            }
            _ => {}
        }
        let vm = self.add_vm(cluster, number, launched_at, place);
        let booted_at = (launched_at + self.minutes(1..17)).max(recorded_at);
        let ready_at = booted_at + self.minutes(0..10);
        if let Some(claim) = claim {
            let claim = &mut self.fleet.claims[claim];
            (claim.vm, claim.recorded_at, claim.booted_at) = (Some(vm), recorded_at, booted_at);
        }
        let node = platform.has_nodes().then(|| {
            self.fleet.nodes.push(Node { vm, life: booted_at..MAX, created_at: booted_at, initialised_at: ready_at });
            self.fleet.nodes.len() - 1
        });
        Worker { vm, claim, node, ready_at }
    }

    /// It may be stopped for a while first. Then it is reclaimed or scaled down. Returns when nothing of it is left.
    fn leave(&mut self, worker: Worker, at: Second) -> Second {
        let has_spot_vms = self.fleet.clusters[self.fleet.vms[worker.vm].cluster].has_spot_vms();
        if at - worker.ready_at > 40 * MINUTE && self.rng.u8(..3) == 0 {
            let stopped_at = worker.ready_at + self.minutes(1..10);
            self.fleet.vms[worker.vm].pause = stopped_at..at - self.minutes(4..15);
        }
        let is_reclaimed = has_spot_vms && self.rng.u8(..4) == 0;
        let ended_at = if is_reclaimed { at } else { at + self.minutes(0..10) };
        let vm = &mut self.fleet.vms[worker.vm];
        (vm.life.end, vm.is_reclaimed) = (ended_at, is_reclaimed);
        let gone_at = ended_at + self.rng.i64(5..if is_reclaimed { 5 * MINUTE } else { 90 });
        worker.claim.into_iter().for_each(|claim| self.fleet.claims[claim].deleting_at = at);
        self.let_go(worker, gone_at);
        gone_at
    }

    pub fn let_go(&mut self, worker: Worker, at: Second) {
        worker.claim.into_iter().for_each(|claim| self.fleet.claims[claim].life.end = at);
        worker.node.into_iter().for_each(|node| self.fleet.nodes[node].life.end = at);
    }
}
