//! Chooses what a seed's fleet has: its platform, its neighbours, its faults and its lookalikes.

use fastrand::Rng;

use super::World;
use super::fleet::Hypervisor::{self, Proxmox, Vsphere};
use super::fleet::Platform::{
    self, AutoScaling, ClusterApi, Gardener, JujuOnCloud, JujuOnMaas, Karpenter, MachineApi, Magnum, Terraform,
};
use super::fleet::{Cluster, Fleet, MAX, MINUTE};
use super::life::Planner;
use crate::sources::aws;
use crate::sources::named::Cloud::{self, Azure, Gcp};

/// With where each runs, if that is neither AWS nor the place that the platform implies.
pub const STACKS: [(Platform, Option<Cloud>, Option<Hypervisor>); 19] = [
    (MachineApi, None, None),
    (ClusterApi, None, None),
    (Karpenter, None, None),
    (AutoScaling, None, None),
    (JujuOnMaas, None, None),
    (JujuOnCloud, None, None),
    (Magnum, None, None),
    (MachineApi, Some(Gcp), None),
    (ClusterApi, Some(Gcp), None),
    (AutoScaling, Some(Gcp), None),
    (JujuOnCloud, Some(Gcp), None),
    (MachineApi, Some(Azure), None),
    (ClusterApi, Some(Azure), None),
    (AutoScaling, Some(Azure), None),
    (JujuOnCloud, Some(Azure), None),
    (Gardener, None, None),
    (Terraform, None, None),
    (ClusterApi, None, Some(Proxmox)),
    (MachineApi, None, Some(Vsphere)),
];

pub fn plan(rng: &mut Rng, world: World, stack: usize) -> Fleet {
    let mut planner = Planner { rng, fleet: Fleet::default() };
    let (platform, cloud, hypervisor) = STACKS[stack];
    let first = Cluster {
        platform,
        cloud,
        hypervisor,
        name: "prod",
        label: Some("main"),
        manager: Some("main"),
        moved: None,
        account: aws::ACCOUNT,
        region: "us-west-2",
        network: "vpc-1",
        life: -90 * MINUTE..MAX,
        is_audited: planner.rng.bool(),
        deleting: MAX..MAX,
    };
    let has_neighbour_of_its_name = planner.add_neighbour(&first, world.has_namesakes);

    if planner.rng.u8(..3) > 0 || has_neighbour_of_its_name {
        let cluster = planner.add_cluster(first.clone());
        for _ in 0..if world.has_faults { 3 } else { 0 } {
            planner.inject_a_fault(cluster);
        }
    } else {
        planner.delete_and_make_again(first.clone(), world.has_faults);
    }
    if world.has_lookalikes {
        planner.add_lookalike(&first, world.has_namesakes);
    }
    (0..planner.fleet.clusters.len()).for_each(|cluster| planner.add_healthy_resources(cluster));
    planner.fleet
}

impl Planner<'_> {
    /// Tells whether it shares the name, the account and the region, in which case neither can be an EKS cluster.
    fn add_neighbour(&mut self, of: &Cluster, is_namesake: bool) -> bool {
        let label = (!is_namesake || self.rng.bool()).then_some("other");
        let born = self.minutes(-90..120);
        let neighbour = Cluster { label, manager: label, life: born..MAX, ..of.clone() };
        let neighbour = match self.rng.u8(..3) {
            _ if !is_namesake => Cluster { name: "test", ..neighbour },
            0 => Cluster { account: "444455556666", network: "vpc-2", ..neighbour },
            1 => Cluster { region: "eu-west-1", network: "vpc-2", ..neighbour },
            _ => Cluster { network: "vpc-2", ..neighbour },
        };
        let is_beside = (neighbour.name, neighbour.account, neighbour.region) == (of.name, of.account, of.region);
        self.add_cluster(neighbour);
        is_beside
    }

    fn delete_and_make_again(&mut self, cluster: Cluster, leaks: bool) {
        let deleted_at = self.minutes(60..130);
        let old = self.add_cluster(Cluster {
            life: cluster.life.start..deleted_at,
            deleting: deleted_at - 15 * MINUTE..deleted_at,
            ..cluster.clone()
        });
        // Nothing would tell of the end of the others.
        if leaks && matches!(cluster.platform, Karpenter | JujuOnMaas | JujuOnCloud | Magnum) {
            self.leave_a_vm_behind(old, deleted_at);
        }
        if leaks && cluster.platform.has_nodes() && cluster.site().is_some() {
            for is_disk in [true, false] {
                self.leave_a_resource(old, is_disk, deleted_at..MAX);
            }
        }
        let made_at = deleted_at + self.minutes(5..40);
        self.add_cluster(Cluster { life: made_at..MAX, ..cluster });
    }
}
