//! Plans the disks, addresses, interfaces and load balancers of clusters: those that only look left behind, and those that are.

use std::ops::Range;

use model::ResourceKind::{self, Address, Disk, Interface, LoadBalancer};

use super::feeds::{Clock, Feed};
use super::fleet::{Cluster, Fleet, MAX, MINUTE, Platform, Second};
use super::life::Planner;
use crate::sources::named::Cloud;
use crate::sources::resources::{self, Maker, Provider, Site};

pub struct Resource {
    pub cluster: usize,
    /// As it is listed while nothing uses it.
    pub idle: resources::Resource,
    pub life: Range<Second>,
    pub attachments: Vec<(usize, Range<Second>)>,
    pub goes_with_its_vm: bool,
    pub busy: Range<Second>,
    /// When nobody wants it.
    pub leaked: Range<Second>,
    /// What tells it from a leak may come and go between two reads.
    pub may_stay_suspected: bool,
}

/// A PersistentVolume or a Service.
pub struct Holder {
    pub cluster: usize,
    pub name: String,
    pub resource: usize,
    pub life: Range<Second>,
    /// Its resource is meant to outlive it.
    pub retains: bool,
}

impl Cluster {
    /// `None` on MAAS and the hypervisors, which have no resources.
    pub fn site(&self) -> Option<Site> {
        let (account, region) = (self.account, self.region);
        Some(match (self.platform, self.cloud) {
            (_, Some(Cloud::Gcp)) => Site { provider: Provider::Gcp, account, region },
            (_, Some(Cloud::Azure)) => Site { provider: Provider::Azure, account, region },
            (Platform::JujuOnMaas, _) => return None,
            _ if self.hypervisor.is_some() => return None,
            (Platform::Magnum, _) => Site::OPENSTACK,
            _ => Site { provider: Provider::Aws, account, region },
        })
    }
}

impl Fleet {
    pub fn feed_of(&self, resource: &Resource) -> Feed {
        let site = resource.idle.site;
        // One listing has all the regions of a project or a subscription.
        let region = if matches!(site.provider, Provider::Gcp | Provider::Azure) { "" } else { site.region };
        Feed::Resources(Site { region, ..site }, resource.idle.kind)
    }

    pub fn resource(&self, id: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.idle.id() == id)
    }
}

impl Planner<'_> {
    /// It comes last, once the lives of the cluster's VMs are settled.
    pub fn add_healthy_resources(&mut self, cluster: usize) {
        let Some(site) = self.fleet.clusters[cluster].site() else { return };
        let vms = Vec::from_iter((0..self.fleet.vms.len()).filter(|&vm| self.fleet.vms[vm].cluster == cluster));
        for &vm in vms.iter().take(4) {
            self.add_part_of_vm(vm, Disk, Maker::Person);
            if site.provider == Provider::Aws {
                self.add_part_of_vm(vm, Interface, Maker::VpcCni(self.fleet.vms[vm].id.clone()));
            }
        }
        if !self.fleet.clusters[cluster].platform.has_nodes() {
            return;
        }
        self.add_volumes(cluster, vms[0]);
        self.add_reserved_address(cluster);
        self.add_shared_front(cluster);
        let whole = self.fleet.clusters[cluster].life.clone();
        match site.provider {
            Provider::Aws => drop(self.add_resource(cluster, Interface, Maker::Service, whole.start..MAX)),
            Provider::Azure => drop(self.add_resource(cluster, Disk, Maker::Service, whole.start..MAX)),
            Provider::Gcp | Provider::OpenStack => {}
        }
        if let (Provider::Aws | Provider::Gcp, Some(&vm)) =
            (site.provider, vms.iter().find(|&&vm| self.fleet.vms[vm].life.end < MAX))
        {
            let etcd = self.add_resource(cluster, Disk, Maker::Kops, whole);
            self.fleet.resources[etcd].attachments.push((vm, self.fleet.vms[vm].life.clone()));
        }
    }

    /// Its claim goes at the start of the span, and somebody deletes it at the end. Returns its id.
    pub fn leave_a_resource(&mut self, cluster: usize, is_disk: bool, leaked: Range<Second>) -> String {
        let start = self.fleet.clusters[cluster].life.start;
        let resource = if is_disk {
            self.add_volume(cluster, start..leaked.start)
        } else {
            self.add_front(cluster, start..leaked.start)
        };
        self.leak(resource, leaked)
    }

    /// The VM ends between the detaching of its interface and the deleting of it.
    pub fn leave_an_interface(&mut self, vm: usize, until: Second) -> String {
        let resource = self.add_part_of_vm(vm, Interface, Maker::VpcCni(self.fleet.vms[vm].id.clone()));
        self.leak(resource, self.fleet.vms[vm].life.end..until)
    }

    fn leak(&mut self, resource: usize, leaked: Range<Second>) -> String {
        let resource = &mut self.fleet.resources[resource];
        (resource.life.end, resource.leaked) = (leaked.end, leaked);
        resource.idle.id()
    }

    fn add_resource(&mut self, cluster: usize, kind: ResourceKind, maker: Maker, life: Range<Second>) -> usize {
        let (number, site) = (self.fleet.resources.len(), self.fleet.clusters[cluster].site().unwrap());
        let plain = resources::Resource::new(site, kind, number, Clock::TRUE.shows(life.start));
        let Cluster { name, network, .. } = self.fleet.clusters[cluster];
        let network = if site.provider == Provider::Azure { format!("{name}-{network}") } else { network.into() };
        let idle = resources::Resource { maker, network, cluster: Some(self.fleet.tag_of(cluster)), ..plain };
        let (attachments, busy, leaked) = (Vec::new(), MAX..MAX, MAX..MAX);
        self.fleet.resources.push(Resource {
            cluster,
            idle,
            life,
            attachments,
            goes_with_its_vm: false,
            busy,
            leaked,
            may_stay_suspected: false,
        });
        number
    }

    fn add_holder(&mut self, resource: usize, name: String, life: Range<Second>) -> &mut Holder {
        let cluster = self.fleet.resources[resource].cluster;
        self.fleet.holders.push_mut(Holder { cluster, name, resource, life, retains: false })
    }

    /// It is there a little before the VM and a little after, and stays attached while the VM is stopped.
    fn add_part_of_vm(&mut self, vm: usize, kind: ResourceKind, maker: Maker) -> usize {
        let (cluster, life) = (self.fleet.vms[vm].cluster, self.fleet.vms[vm].life.clone());
        let own_life = life.start - self.rng.i64(0..30)..life.end + self.minutes(0..5);
        let resource = self.add_resource(cluster, kind, maker, own_life);
        let own = &mut self.fleet.resources[resource];
        (own.attachments, own.goes_with_its_vm) = (vec![(vm, life)], kind == Disk);
        resource
    }

    /// The disk is there before its PersistentVolume, and a little after.
    fn add_volume(&mut self, cluster: usize, held: Range<Second>) -> usize {
        let (name, life) = (
            format!("pvc-{}", self.fleet.resources.len()),
            held.start - self.minutes(0..5)..held.end + self.minutes(0..3),
        );
        let disk = self.add_resource(cluster, Disk, Maker::StorageDriver(name.clone()), life);
        self.add_holder(disk, name, held);
        disk
    }

    /// What a Service is reached through. On Azure one load balancer serves them all, and each has an address.
    fn add_front(&mut self, cluster: usize, held: Range<Second>) -> usize {
        let is_azure = self.fleet.clusters[cluster].cloud == Some(Cloud::Azure);
        let (name, life) = (format!("front-{}", self.fleet.resources.len()), held.start..held.end + self.minutes(0..3));
        let front = self.add_resource(
            cluster,
            if is_azure { Address } else { LoadBalancer },
            Maker::CloudController(name.clone()),
            life,
        );
        self.add_holder(front, name, held);
        front
    }

    /// When its claims can be there, and a time early in that.
    fn time_of_claims(&mut self, cluster: usize) -> (Range<Second>, Second) {
        let life = self.fleet.clusters[cluster].life.clone();
        (life.start..life.end - 10 * MINUTE, life.start.max(0) + self.minutes(15..40))
    }

    fn add_volumes(&mut self, cluster: usize, vm: usize) {
        let (whole, early) = self.time_of_claims(cluster);
        let used = self.fleet.vms[vm].life.start..early.min(self.fleet.vms[vm].life.end);

        let scaled_down = self.add_volume(cluster, whole.clone());
        self.fleet.resources[scaled_down].attachments.push((vm, used.clone()));

        let short_lived = early..early + self.minutes(1..10);
        self.add_volume(cluster, short_lived);

        let retained = self.add_volume(cluster, whole.start..early);
        self.fleet.holders.last_mut().unwrap().retains = true;
        let own = &mut self.fleet.resources[retained];
        (own.life.end, own.may_stay_suspected, own.attachments) = (MAX, whole.start > 0, vec![(vm, used)]);

        // Velero copies the tags of another cluster's disk, and the PersistentVolume gets a new name.
        let restored = self.add_volume(cluster, early..whole.end);
        self.fleet.resources[restored].idle.cluster = Some(self.fleet.tag_of(cluster.saturating_sub(1)));
        self.fleet.resources[restored].may_stay_suspected = self.fleet.clusters[cluster].label.is_none();
        self.fleet.holders.last_mut().unwrap().name = format!("restored-{restored}");

        let adopted = self.add_resource(cluster, Disk, Maker::Person, whole.start - 600 * MINUTE..whole.end + MINUTE);
        self.fleet.resources[adopted].idle.cluster = None;
        self.add_holder(adopted, format!("by-hand-{adopted}"), early..whole.end).retains = true;
    }

    /// Allow-lists have it, so it stays when its Service goes.
    fn add_reserved_address(&mut self, cluster: usize) {
        let (whole, early) = self.time_of_claims(cluster);
        let is_openstack = self.fleet.clusters[cluster].platform == Platform::Magnum;
        let name = format!("fixed-{}", self.fleet.resources.len());
        let maker = if is_openstack { Maker::CloudController(name.clone()) } else { Maker::Person };
        let address = self.add_resource(cluster, Address, maker, whole.start..MAX);
        let own = &mut self.fleet.resources[address];
        (own.idle.cluster, own.busy) = (None, whole.start..early);
        self.add_holder(address, name, whole.start..early).retains = is_openstack;
    }

    /// The Service that its tags name goes, and another still uses it. It has no targets all the while.
    fn add_shared_front(&mut self, cluster: usize) {
        let (whole, early) = self.time_of_claims(cluster);
        let front = self.add_front(cluster, whole.start..early);
        self.fleet.resources[front].life.end = whole.end + MINUTE;
        self.add_holder(front, format!("second-{front}"), early - 10 * MINUTE..whole.end);
    }
}
