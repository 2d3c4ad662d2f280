//! Adds a healthy cluster to which something happens that looks like a leak.

use super::feeds::Feeds;
use super::fleet::Platform::{AutoScaling, ClusterApi, Gardener, JujuOnMaas, Karpenter, MachineApi, Magnum, Terraform};
use super::fleet::{Cluster, Distortion, MAX, MINUTE, Misread, Move, Purpose};
use super::life::Planner;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookalike {
    /// To another management cluster, Juju controller or state, which may not be read.
    Move,
    /// Its management cluster is empty for a while, and then has its Machines again, as new objects.
    Restore,
    Copy,
    SwitchedContext,
    BastionAndWarmPool,
    UnknownId,
    CalledOffDeletion,
    MistakenRetire,
    FilteredList,
    /// A claim records its VM only after the grace period, and no tag names that claim.
    SlowLaunch,
}

impl Lookalike {
    const ALL: [Self; 10] = [
        Self::SlowLaunch,
        Self::Move,
        Self::Restore,
        Self::Copy,
        Self::SwitchedContext,
        Self::BastionAndWarmPool,
        Self::UnknownId,
        Self::CalledOffDeletion,
        Self::MistakenRetire,
        Self::FilteredList,
    ];

    fn can_happen(self, cluster: &Cluster) -> bool {
        let Cluster { platform, cloud, .. } = *cluster;
        let has_machines = matches!(platform, MachineApi | ClusterApi | Karpenter | Gardener);
        match self {
            Self::Move => matches!(platform, ClusterApi | Gardener | Terraform) || platform.is_juju(),
            Self::Restore => matches!(platform, ClusterApi | Gardener),
            Self::Copy => !matches!(platform, JujuOnMaas | Magnum),
            Self::SwitchedContext => has_machines || platform == AutoScaling,
            Self::BastionAndWarmPool => cluster.is_on_aws() && matches!(platform, ClusterApi | AutoScaling),
            Self::UnknownId => !matches!(platform, Magnum | Terraform),
            Self::CalledOffDeletion => platform == Magnum || cloud.is_some(),
            Self::MistakenRetire => platform != Terraform,
            Self::FilteredList => has_machines || platform == Terraform,
            Self::SlowLaunch => platform == Karpenter,
        }
    }

    /// No read can tell these from a leak, so they may stay suspected.
    fn is_namesake_move_or_copy(self) -> bool {
        matches!(self, Self::Move | Self::Restore | Self::Copy | Self::SwitchedContext)
    }
}

impl Planner<'_> {
    pub fn add_lookalike(&mut self, beside: &Cluster, may_stay_suspected: bool) {
        let possible = Lookalike::ALL.into_iter().filter(|it| it.can_happen(beside));
        let (permanent, transient): (Vec<_>, Vec<_>) = possible.partition(|it| it.is_namesake_move_or_copy());
        let chooses_permanent = may_stay_suspected && !permanent.is_empty() && self.rng.u8(..4) > 0;
        let lookalike = self.rng.choice(if chooses_permanent { permanent } else { transient }).unwrap();
        // A manager that goes on holding other clusters makes a move harder to see.
        let manager = if lookalike == Lookalike::Move && self.rng.bool() { beside.manager } else { Some("hub") };
        let stage = Cluster {
            name: "stage",
            label: Some("staging"),
            manager,
            network: "vpc-3",
            is_audited: false,
            deleting: MAX..MAX,
            ..beside.clone()
        };
        let cluster = self.add_cluster(stage.clone());
        let (steady, at) = (self.launch(cluster, -80 * MINUTE, 9), self.minutes(20..120));
        let during = at..at + self.minutes(20..70);
        let feeds = Feeds::of(&self.fleet, cluster);
        self.fleet.lookalike = Some((lookalike, cluster));

        match lookalike {
            Lookalike::Move => {
                let (to, paused_at) = (self.rng.bool().then_some("elsewhere"), at - self.minutes(0..3));
                self.fleet.clusters[cluster].moved = Some(Move { paused_at, gap: at..at, to });
            }
            Lookalike::Restore => {
                self.fleet.clusters[cluster].moved = Some(Move { paused_at: MAX, gap: during, to: manager });
            }
            Lookalike::Copy => {
                let (copy, original) =
                    (self.add_vm(cluster, self.next_number(cluster), at, 9), self.fleet.vms[steady.vm].clone());
                let copy = &mut self.fleet.vms[copy];
                (copy.purpose, copy.number) = (Purpose::Copy, original.number);
                if let (Some(named), Some(original)) = (&mut copy.named, original.named) {
                    (named.name, named.group) = (format!("{}-copy", original.name), None);
                    copy.id = named.local_id();
                }
            }
            Lookalike::SwitchedContext => {
                let name = if self.rng.bool() { "stage" } else { "scratch" };
                let shown = self.add_cluster(Cluster { name, label: None, manager: None, network: "vpc-4", ..stage });
                let feed = if self.rng.bool() { feeds.claims } else { feeds.nodes }.unwrap();
                self.fleet.misread = Some(Misread { feed, during, distortion: Distortion::Shows { cluster: shown } });
            }
            Lookalike::BastionAndWarmPool => {
                let purposes = if stage.platform == AutoScaling {
                    &[Purpose::Bastion, Purpose::Warm][..]
                } else {
                    &[Purpose::Bastion]
                };
                for &purpose in purposes {
                    let vm = self.add_vm(cluster, self.next_number(cluster), at, 9);
                    self.fleet.vms[vm].purpose = purpose;
                }
            }
            Lookalike::SlowLaunch => {
                let (worker, recorded_at) = (self.launch(cluster, at, 8), at + 19 * MINUTE);
                let (claim, node) =
                    (&mut self.fleet.claims[worker.claim.unwrap()], &mut self.fleet.nodes[worker.node.unwrap()]);
                (claim.recorded_at, claim.booted_at) = (recorded_at, recorded_at);
                (node.life.start, node.created_at, node.initialised_at) = (recorded_at, recorded_at, recorded_at);
            }
            Lookalike::UnknownId => self.fleet.vms[steady.vm].has_unknown_id = true,
            Lookalike::CalledOffDeletion => self.fleet.vms[steady.vm].deletion_called_off_at = at,
            // It is given just after a read, so its time is chosen with the deliveries.
            Lookalike::MistakenRetire => {}
            Lookalike::FilteredList => {
                let distortion = Distortion::Hides { claim: steady.claim.unwrap() };
                self.fleet.misread = Some(Misread { feed: feeds.claims.unwrap(), during, distortion });
            }
        }
    }
}
