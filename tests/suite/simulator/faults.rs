//! Injects faults into a cluster, and mends each of them later.

use std::ops::Range;

use super::fleet::Platform::{
    self, AutoScaling, ClusterApi, Gardener, JujuOnCloud, JujuOnMaas, Karpenter, MachineApi, Magnum, Terraform,
};
use super::fleet::{Cluster, Fault, MAX, MINUTE, Node, Second, Vm};
use super::life::{Planner, Worker};

/// In minutes.
const MENDING: Range<Second> = 185..215;

#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    Released,
    /// Its claim is deleted in the usual way, and its Node goes on working.
    ReleasedAtWork,
    LaunchedTwice,
    Ghost,
    HandedOutTwice,
    NoCapacity,
    NeverJoins,
    StaysTainted,
    NeverDrains,
    Storm,
    LosesItsNode,
    Swept,
    Churns,
    LeavesADisk,
    LeavesAFront,
    LeavesAnInterface,
    /// It is the cluster whose deletion hangs, until that is called off.
    NeverGoes,
}

impl Platform {
    fn mishaps(self) -> &'static [Mishap] {
        use Mishap::*;
        match self {
            MachineApi | ClusterApi | Karpenter | Gardener => &[
                Released,
                ReleasedAtWork,
                LaunchedTwice,
                Ghost,
                HandedOutTwice,
                NoCapacity,
                NeverJoins,
                StaysTainted,
                NeverDrains,
                Storm,
                LosesItsNode,
                Swept,
                Churns,
                LeavesADisk,
                LeavesAFront,
                LeavesAnInterface,
            ],
            AutoScaling => {
                &[Ghost, NeverJoins, StaysTainted, LosesItsNode, LeavesADisk, LeavesAFront, LeavesAnInterface]
            }
            JujuOnMaas | JujuOnCloud => {
                &[Released, LaunchedTwice, Ghost, HandedOutTwice, NoCapacity, NeverDrains, NeverGoes]
            }
            Terraform => &[Released, Ghost],
            Magnum => &[Released, Ghost, NoCapacity, StaysTainted, NeverDrains, NeverGoes, LeavesADisk, LeavesAFront],
        }
    }
}

impl Planner<'_> {
    pub fn inject_a_fault(&mut self, cluster: usize) {
        let own = &self.fleet.clusters[cluster];
        let can_happen = |mishap: &Mishap| match mishap {
            Mishap::LaunchedTwice => own.tells_twins_apart(),
            Mishap::LeavesAnInterface => own.is_on_aws(),
            Mishap::LeavesADisk | Mishap::LeavesAFront => own.site().is_some(),
            Mishap::Storm | Mishap::Swept => own.hypervisor.is_none(),
            Mishap::Churns => own.platform == Karpenter,
            Mishap::NeverGoes => own.deleting.is_empty(),
            _ => true,
        };
        let mishaps: Vec<Mishap> = own.platform.mishaps().iter().copied().filter(can_happen).collect();
        let mishap = self.rng.choice(mishaps).unwrap();
        let at = self.minutes(if mishap == Mishap::LaunchedTwice { 10..35 } else { 10..90 });
        // A storm closes with the last of its group's wasted launches, which may be another fault's.
        let mended_at = if mishap == Mishap::Storm { MENDING.end * MINUTE } else { self.minutes(MENDING) };
        self.inject(cluster, mishap, at, mended_at);
    }

    pub fn leave_a_vm_behind(&mut self, cluster: usize, deleted_at: Second) {
        let (worker, mended_at) = (self.launch(cluster, -30 * MINUTE, 9), self.minutes(MENDING));
        self.let_go(worker, deleted_at);
        self.fleet.vms[worker.vm].life.end = mended_at;
        self.report("orphan", worker.vm, deleted_at..mended_at, false);
    }

    /// It joins, gets no work, and is removed.
    fn launch_briefly(&mut self, cluster: usize, at: Second) {
        let worker @ Worker { vm, claim, node, .. } = self.launch(cluster, at, 6);
        let (claim, node) = (&mut self.fleet.claims[claim.unwrap()], &mut self.fleet.nodes[node.unwrap()]);
        let joined_at = self.fleet.vms[vm].life.start + MINUTE;
        (claim.recorded_at, claim.booted_at, claim.deleting_at) = (joined_at, joined_at, joined_at + 8 * MINUTE);
        (node.life.start, node.created_at, node.initialised_at) = (joined_at, joined_at, joined_at);
        self.fleet.vms[vm].life.end = joined_at + 9 * MINUTE;
        self.let_go(worker, joined_at + 10 * MINUTE);
    }

    fn report(&mut self, kind: &'static str, vm: usize, span: Range<Second>, is_dated: bool) {
        let Vm { cluster, id, .. } = &self.fleet.vms[vm];
        self.fleet.faults.push(Fault { kind, cluster: *cluster, subject: id.clone(), span, is_dated });
    }

    fn inject(&mut self, cluster: usize, mishap: Mishap, at: Second, mended_at: Second) {
        let Cluster { platform, hypervisor, .. } = self.fleet.clusters[cluster];
        // Most are there from the first reads, so that the ledger has seen them whole.
        let launched_at = match mishap {
            Mishap::NeverJoins | Mishap::StaysTainted => at,
            Mishap::LaunchedTwice => -20 * MINUTE,
            _ => -40 * MINUTE,
        };
        let worker @ Worker { vm, claim, node, .. } = self.launch(cluster, launched_at, 8);
        match mishap {
            Mishap::Released | Mishap::ReleasedAtWork => {
                self.let_go(worker, at);
                if mishap == Mishap::ReleasedAtWork {
                    self.fleet.claims[claim.unwrap()].deleting_at = at - self.minutes(2..10);
                    self.fleet.nodes[node.unwrap()].life.end = mended_at;
                }
                self.fleet.vms[vm].life.end = mended_at;
                self.report("orphan", vm, at..mended_at, false);
            }
            Mishap::LaunchedTwice => {
                let twin = self.add_vm(cluster, self.fleet.vms[vm].number, at, 8);
                self.fleet.vms[twin].life.end = mended_at;
                self.report("orphan", twin, at..mended_at, platform != JujuOnMaas);
            }
            Mishap::Ghost => {
                self.fleet.vms[vm].life.end = at;
                self.let_go(worker, mended_at);
                self.report("ghost", vm, at..mended_at, false);
            }
            Mishap::HandedOutTwice => {
                let rival = self.add_claim(cluster, at, Some(vm));
                (self.fleet.claims[rival].booted_at, self.fleet.claims[rival].life.end) = (at, mended_at);
                self.report("double-claim", vm, at..mended_at, true);
            }
            Mishap::NoCapacity => {
                let waiting = self.add_claim(cluster, at, None);
                self.fleet.claims[waiting].life.end = mended_at;
                let subject = self.fleet.claim_name(cluster, self.fleet.claims[waiting].number);
                self.fleet.faults.push(Fault {
                    kind: "stuck-provisioning",
                    cluster,
                    subject,
                    span: at..mended_at,
                    is_dated: true,
                });
            }
            Mishap::NeverJoins => {
                let node = &mut self.fleet.nodes[node.unwrap()];
                (node.life, node.created_at, node.initialised_at) = (mended_at..MAX, mended_at, mended_at);
                claim.into_iter().for_each(|claim| self.fleet.claims[claim].booted_at = mended_at);
                self.report("never-joined", vm, self.fleet.vms[vm].life.start..mended_at, hypervisor.is_none());
            }
            Mishap::StaysTainted => {
                let node = &mut self.fleet.nodes[node.unwrap()];
                node.initialised_at = mended_at;
                let since = node.life.start;
                self.report("stuck-taint", vm, since..mended_at, true);
            }
            Mishap::NeverDrains => {
                self.fleet.claims[claim.unwrap()].deleting_at = at;
                self.fleet.vms[vm].life.end = mended_at;
                self.let_go(worker, mended_at);
                self.report("stuck-deleting", vm, at..mended_at, !platform.is_juju() && platform != Magnum);
            }
            Mishap::LosesItsNode => {
                self.fleet.nodes[node.unwrap()].life.end = at;
                self.fleet.nodes.push(Node {
                    vm,
                    life: mended_at..MAX,
                    created_at: mended_at,
                    initialised_at: mended_at,
                });
                self.report("lost-node", vm, at..mended_at, false);
            }
            Mishap::Swept => {
                (self.fleet.vms[vm].life.end, self.fleet.vms[vm].is_swept) = (at, true);
                self.let_go(worker, at + 4 * MINUTE);
                self.report("outside-termination", vm, at..MAX, true);
            }
            // Other launches of the same hour can outnumber these, so no finding is owed.
            Mishap::Churns => (0..10).for_each(|step| self.launch_briefly(cluster, at + 2 * step * MINUTE)),
            Mishap::LeavesADisk | Mishap::LeavesAFront => {
                let subject = self.leave_a_resource(cluster, mishap == Mishap::LeavesADisk, at..mended_at);
                self.fleet.faults.push(Fault {
                    kind: "leftover",
                    cluster,
                    subject,
                    span: at..mended_at,
                    is_dated: false,
                });
            }
            Mishap::LeavesAnInterface => {
                (self.fleet.vms[vm].life.end, self.fleet.vms[vm].is_reclaimed) = (at, true);
                self.let_go(worker, at + MINUTE);
                let subject = self.leave_an_interface(vm, mended_at);
                self.fleet.faults.push(Fault {
                    kind: "leftover",
                    cluster,
                    subject,
                    span: at..mended_at,
                    is_dated: false,
                });
            }
            Mishap::NeverGoes => {
                self.fleet.clusters[cluster].deleting = at..mended_at;
                let subject = self.fleet.clusters[cluster].name.into();
                self.fleet.faults.push(Fault {
                    kind: "stuck-deleting",
                    cluster,
                    subject,
                    span: at..mended_at,
                    is_dated: false,
                });
            }
            Mishap::Storm => {
                let launches: Vec<usize> =
                    (0..24).map(|step| self.add_vm(cluster, self.next_number(cluster), at + 3 * step, 7)).collect();
                launches.iter().for_each(|&vm| self.fleet.vms[vm].life.end = mended_at);
                let last = launches[launches.len() - 1];
                self.report("launch-storm", last, self.fleet.vms[last].life.start..mended_at, true);
            }
        }
    }
}
