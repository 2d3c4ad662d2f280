//! The fleet as each source would list it at one time.

use std::collections::BTreeMap;

use model::ResourceKind;
use serde_json::{Value, json};

use super::feeds::{Clock, Feed, Feeds};
use super::fleet::{Claim, Cluster, Distortion, Fleet, Hypervisor, MAX, MINUTE, Node, Platform, Purpose, Second, Vm};
use super::resources::{Holder, Resource};
use crate::harness::Json;
use crate::sources::aws::{self, Instance};
use crate::sources::juju::{self, Model};
use crate::sources::named::{self, Cloud};
use crate::sources::{azure, kubernetes, maas, openstack, proxmox, resources, terraform, vsphere};

pub struct Reader<'a> {
    pub fleet: &'a Fleet,
    pub clock: Clock,
    pub at: Second,
    /// A provider's listing lacks the VMs that are younger than this.
    pub blind_to: Second,
}

impl Reader<'_> {
    /// The listing and its import's flags. `None` while there is no such cluster.
    pub fn listing(&self, feed: Feed) -> Option<(Value, String)> {
        let distortion = self.fleet.distortion(feed, self.at);
        let is_fed = |&index: &usize| Feeds::at(self.fleet, index, self.at).all().any(|other| other == feed);
        let fed: Vec<usize> = match distortion {
            Some(Distortion::Shows { cluster }) => vec![cluster],
            _ => (0..self.fleet.clusters.len()).filter(is_fed).collect(),
        };
        let living: Vec<usize> =
            fed.iter().copied().filter(|&it| self.fleet.clusters[it].life.contains(&self.at)).collect();
        let vms =
            self.fleet.vms.iter().filter(|vm| fed.contains(&vm.cluster) && vm.life.start + self.blind_to <= self.at);
        let is_shown = |&(index, claim): &(usize, &Claim)| {
            let is_hidden = matches!(distortion, Some(Distortion::Hides { claim }) if claim == index);
            !is_hidden && living.contains(&claim.cluster) && claim.life.contains(&self.at)
        };
        let claims = self.fleet.claims.iter().enumerate().filter(is_shown).map(|(_, claim)| claim);
        let list = |objects: Vec<Value>| kubernetes::list(&objects.iter().collect::<Vec<_>>());
        Some(match feed {
            Feed::Ec2 { account, region } => {
                let instances: Vec<_> =
                    vms.filter(|vm| self.at < vm.life.end + 30 * MINUTE).map(|vm| self.instance(vm)).collect();
                (aws::describe(&instances.iter().collect::<Vec<_>>()), format!("scope=aws:{account}/{region}"))
            }
            Feed::Named { cloud, account, are_in_scale_sets } => {
                let vms: Vec<_> = vms.filter(|vm| self.at < vm.life.end).map(|vm| self.named(vm)).collect();
                let scope = format!(
                    "kinds=vms&scope={}:{account}{}",
                    cloud.prefix(),
                    if are_in_scale_sets { "/scale-sets" } else { "" }
                );
                (cloud.listing(account, &vms.iter().collect::<Vec<_>>()), scope)
            }
            Feed::Maas => (self.machines(vms), "kinds=vms&scope=maas:default".into()),
            Feed::Nova => {
                let servers: Vec<_> = vms.filter(|vm| self.at < vm.life.end).map(|vm| self.server(vm)).collect();
                (
                    openstack::servers(&servers.iter().collect::<Vec<_>>()),
                    format!("scope=openstack:{}/one", openstack::PROJECT),
                )
            }
            Feed::Hypervisor(hypervisor) => {
                let vms = vms.filter(|vm| self.at < vm.life.end).map(|vm| self.guest(hypervisor, vm));
                (vms.collect(), format!("kinds=vms&scope={}:default", format!("{hypervisor:?}").to_lowercase()))
            }
            Feed::Kubernetes(label) => {
                let is_own = matches!(
                    self.fleet.clusters[*living.first()?].platform,
                    Platform::MachineApi | Platform::Karpenter
                );
                let nodes = self
                    .fleet
                    .nodes
                    .iter()
                    .filter(|it| it.life.contains(&self.at) && living.contains(&self.fleet.vms[it.vm].cluster));
                let objects =
                    nodes.map(|node| self.node(node)).chain(claims.filter(|_| is_own).map(|claim| self.machine(claim)));
                let holders =
                    self.fleet.holders.iter().filter(|it| it.life.contains(&self.at) && living.contains(&it.cluster));
                let objects = objects.chain(holders.map(|holder| self.holder(holder)));
                (
                    list(objects.collect()),
                    format!("cluster={label}&kinds={},{}", kubernetes::KINDS, kubernetes::RESOURCE_HOLDERS),
                )
            }
            Feed::Management(label) => (
                list(claims.map(|claim| self.machine(claim)).collect()),
                format!("cluster={label}-management&kinds=machines.cluster.x-k8s.io"),
            ),
            Feed::Seed(label) => (
                list(claims.map(|claim| self.machine(claim)).collect()),
                format!("cluster={label}-management&kinds=machines.machine.sapcloud.io"),
            ),
            Feed::State { backend, cluster } => {
                let object = |claim: &Claim| {
                    let name = self.fleet.claim_name(cluster, claim.number);
                    let Cluster { account, region, .. } = self.fleet.clusters[cluster];
                    let id = &self.recorded(claim)?.id;
                    let arn = format!("arn:aws:ec2:{region}:{account}:instance/{id}");
                    Some(terraform::resource("aws_instance", &name, json!({"id": id, "arn": arn})))
                };
                (
                    terraform::state(&format!("{backend}-{cluster}"), &Vec::from_iter(claims.filter_map(object))),
                    String::new(),
                )
            }
            Feed::JujuStatus { .. } => {
                let (cluster, machines) =
                    (*living.first()?, claims.map(|claim| (claim.number, self.juju_machine(claim))));
                let activity = self
                    .is_paused(cluster)
                    .then(|| json!({"current": "busy", "message": "migrating: exporting model"}));
                let status = self.model(cluster).status(&machines.collect::<Vec<_>>());
                (status.with(json!({"model": {"model-status": activity}})), String::new())
            }
            Feed::JujuModels(controller) => {
                let own = Model { name: "controller", serial: 99 + controller.len() as u32, controller };
                let mut listing =
                    juju::models(&living.iter().map(|&it| self.model(it)).chain([own]).collect::<Vec<_>>());
                self.being_deleted(&living).for_each(|position| listing["models"][position]["life"] = json!("dying"));
                (listing, String::new())
            }
            Feed::Stack(_) => (self.stack_resources(*living.first()?, claims), String::new()),
            Feed::MagnumClusters => {
                let clusters: Vec<_> = living.iter().map(|&index| self.stack(index)).collect();
                let mut listing = openstack::clusters(&clusters.iter().collect::<Vec<_>>());
                self.being_deleted(&living)
                    .for_each(|position| listing["clusters"][position]["status"] = json!("DELETE_IN_PROGRESS"));
                (listing, "scope=magnum:lab".into())
            }
            Feed::Resources(site, kind) => {
                let listed = self
                    .fleet
                    .resources
                    .iter()
                    .filter(|it| self.fleet.feed_of(it) == feed && it.life.contains(&self.at));
                let listed = Vec::from_iter(listed.map(|resource| self.resource(resource)));
                (
                    site.listing(kind, &Vec::from_iter(&listed)),
                    format!("scope={}&kinds={}", site.scope(), kind.listed_as()),
                )
            }
        })
    }

    /// Their positions among the clusters.
    fn being_deleted(&self, clusters: &[usize]) -> impl Iterator<Item = usize> {
        (0..clusters.len()).filter(|&position| self.fleet.clusters[clusters[position]].deleting.contains(&self.at))
    }

    fn resource(&self, resource: &Resource) -> resources::Resource {
        let attachment = resource.attachments.iter().find(|(_, span)| span.contains(&self.at));
        resources::Resource {
            created_at: self.clock.shows(resource.life.start),
            attachment: attachment.map(|&(vm, _)| (self.fleet.vms[vm].id.clone(), resource.goes_with_its_vm)),
            is_busy: resource.busy.contains(&self.at),
            ..resource.idle.clone()
        }
    }

    fn holder(&self, Holder { name, resource, life, retains, .. }: &Holder) -> Value {
        let (held, created) = (&self.fleet.resources[*resource].idle, self.clock.shows(life.start));
        if held.kind == ResourceKind::Disk {
            return kubernetes::volume(name, created, &held.provider_id(), if *retains { "Retain" } else { "Delete" });
        }
        let annotations = Value::from_iter(retains.then_some(("loadbalancer.openstack.org/keep-floatingip", "true")));
        kubernetes::service(name, created, &held.address()).with(json!({"metadata": {"annotations": annotations}}))
    }

    pub fn instance(&self, vm: &Vm) -> Instance {
        let Cluster { platform, account, region, network, .. } = self.fleet.clusters[vm.cluster];
        let (cluster, claim) = (self.fleet.tag_of(vm.cluster), self.fleet.claim_name(vm.cluster, vm.number));
        let state = match self.at - vm.life.end {
            MINUTE.. => "terminated",
            0.. => "shutting-down",
            _ if vm.pause.contains(&self.at) => "stopped",
            _ => "running",
        };
        let restarted_at = (vm.pause.end <= self.at).then(|| self.clock.shows(vm.pause.end));
        let plain = Instance::new(&vm.id, self.clock.shows(vm.life.start));
        let plain = Instance { state, account, region, network, restarted_at, address: vm.address.clone(), ..plain };
        let owned = plain.clone().tag(&format!("kubernetes.io/cluster/{cluster}"), "owned");
        // Of the clusters that EKS could run, only one that is deleted needs to say so.
        let has_a_deletion = self.fleet.clusters.iter().any(|cluster| cluster.life.end < MAX);
        let of_eks = if has_a_deletion { owned.clone().tag("eks:cluster-name", &cluster) } else { owned.clone() };
        let of_cluster_api =
            owned.clone().tag(&format!("sigs.k8s.io/cluster-api-provider-aws/cluster/{cluster}"), "owned");
        // No copy can carry a tag that begins with `aws:`.
        match (platform, vm.purpose) {
            (Platform::MachineApi, _) => owned.tag("Name", &claim),
            (Platform::ClusterApi, Purpose::Bastion) => {
                of_cluster_api.tag("sigs.k8s.io/cluster-api-provider-aws/role", "bastion")
            }
            (Platform::ClusterApi, _) => of_cluster_api.tag("MachineName", &format!("default/{claim}")),
            (Platform::Gardener, _) => plain
                .tag(&format!("kubernetes.io/cluster/{cluster}"), "1")
                .tag("kubernetes.io/role/node", "1")
                .tag("Name", &claim),
            (Platform::Terraform, _) => plain.tag("Name", &claim),
            (Platform::Karpenter, Purpose::Copy) => of_eks.tag("karpenter.sh/nodepool", "default"),
            (Platform::Karpenter, _) => {
                of_eks.tag("karpenter.sh/nodepool", "default").tag("aws:ec2:fleet-id", &format!("fleet-{}", vm.id))
            }
            (Platform::AutoScaling, Purpose::Copy) => of_eks,
            (Platform::AutoScaling, _) => of_eks.tag("aws:autoscaling:groupName", group_of(vm)),
            _ => {
                self.juju_tags(vm).as_object().unwrap().iter().fold(plain, |it, (key, value)| it.tag(key, value.text()))
            }
        }
    }

    pub fn named(&self, vm: &Vm) -> named::Vm {
        let plain = named::Vm {
            launched_at: self.clock.shows(vm.life.start),
            restarted_at: (vm.pause.end <= self.at).then(|| self.clock.shows(vm.pause.end)),
            is_stopped: vm.pause.contains(&self.at),
            address: vm.address.clone(),
            ..vm.named.clone().unwrap()
        };
        let cluster = self.fleet.tag_of(vm.cluster);
        match self.fleet.clusters[vm.cluster].platform {
            Platform::MachineApi => plain.owned_by(&cluster),
            Platform::ClusterApi => plain.of_cluster_api(&cluster),
            Platform::AutoScaling => plain.of_managed(&cluster),
            _ => plain.tags(&self.juju_tags(vm)),
        }
    }

    fn guest(&self, hypervisor: Hypervisor, vm: &Vm) -> Value {
        let (cluster, name) = (self.fleet.tag_of(vm.cluster), self.fleet.claim_name(vm.cluster, vm.number));
        let name = if vm.purpose == Purpose::Copy { format!("{name}_restored") } else { name };
        let (guest, when_stopped) = match hypervisor {
            Hypervisor::Proxmox => (proxmox::running(&vm.id, &name, &vm.uuid), json!({"status": "stopped"})),
            Hypervisor::Vsphere => {
                let tags =
                    Value::from_iter((vm.tagged_at <= self.at).then(|| (format!("openshift-{cluster}"), cluster)));
                let guest = vsphere::powered_on(&name, &vm.id, &vm.uuid).with(json!({"categories": tags}));
                (guest, json!({"runtime": {"powerState": "poweredOff"}}))
            }
        };
        if vm.pause.contains(&self.at) { guest.with(when_stopped) } else { guest }
    }

    fn model(&self, index: usize) -> Model {
        let cluster = &self.fleet.clusters[index];
        Model { controller: cluster.manager_at(self.at).unwrap_or("unread"), ..Model::new(cluster.name, index as u32) }
    }

    fn is_paused(&self, cluster: usize) -> bool {
        self.fleet.clusters[cluster].moved.as_ref().is_some_and(|it| (it.paused_at..it.gap.start).contains(&self.at))
    }

    fn juju_tags(&self, vm: &Vm) -> Value {
        if self.at < vm.tagged_at { json!({}) } else { self.model(vm.cluster).tags(vm.number) }
    }

    fn machines<'a>(&self, vms: impl Iterator<Item = &'a Vm>) -> Value {
        let mut vms: Vec<&Vm> = vms.collect();
        vms.sort_by_key(|vm| vm.life.start);
        let latest: BTreeMap<&str, &Vm> = vms.into_iter().map(|vm| (vm.id.as_str(), vm)).collect();
        let machine = |(id, vm): (&str, &Vm)| {
            let power = if vm.pause.contains(&self.at) { "off" } else { "on" };
            let held = maas::deployed(id, &self.juju_tags(vm)).with(json!({"power_state": power}));
            if self.at < vm.life.end { Some(held) } else { id.starts_with("hw").then(|| maas::ready(id)) }
        };
        latest.into_iter().filter_map(machine).collect()
    }

    pub fn server(&self, vm: &Vm) -> Value {
        let status = if vm.pause.contains(&self.at) { "SHUTOFF" } else { "ACTIVE" };
        openstack::server(vm.number, self.clock.shows(vm.life.start)).with(json!({"id": vm.id, "status": status}))
    }

    fn recorded(&self, claim: &Claim) -> Option<&Vm> {
        claim.vm.filter(|_| claim.recorded_at <= self.at).map(|vm| &self.fleet.vms[vm])
    }

    fn provider_id(&self, vm: &Vm) -> String {
        if vm.has_unknown_id {
            return format!("outpost://rack-7/{}", vm.id);
        }
        if let Some(hypervisor) = self.fleet.clusters[vm.cluster].hypervisor {
            return format!("{hypervisor:?}://{}", vm.uuid).to_lowercase();
        }
        let by_id = || format!("{}:///{}", if vm.id.starts_with("i-") { "aws" } else { "openstack" }, vm.id);
        vm.named.as_ref().map_or_else(by_id, named::Vm::provider_id)
    }

    fn node(&self, node: &Node) -> Value {
        let (vm, is_new) = (&self.fleet.vms[node.vm], self.at < node.initialised_at);
        let provider_id = if is_new { String::new() } else { self.provider_id(vm) };
        let uuid = match &vm.named {
            Some(named) if named.cloud == Cloud::Azure => azure::uuid(named),
            None if self.fleet.clusters[vm.cluster].hypervisor.is_some() => vm.uuid.clone(),
            None if !vm.id.starts_with("i-") => vm.id.clone(),
            _ => String::new(),
        };
        let object = kubernetes::node(&self.fleet.node_name(node.vm), self.clock.shows(node.created_at), &provider_id)
            .with(json!({
                "metadata": {"uid": format!("node-of-{}@{}", vm.id, node.created_at)},
                "status": {"addresses": [{"address": vm.address}], "nodeInfo": {"systemUUID": uuid}},
            }));
        let object = if is_new { object } else { self.marked_by_its_owner(object, vm) };
        match self.fleet.silent_since(node, self.at) {
            _ if is_new => kubernetes::tainted(&object, "node.cloudprovider.kubernetes.io/uninitialized"),
            Some(since) => {
                let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "timeAdded": self.clock.shows(since)});
                kubernetes::not_ready(&object).with(json!({"spec": {"taints": [taint]}}))
            }
            None => object,
        }
    }

    fn marked_by_its_owner(&self, node: Value, vm: &Vm) -> Value {
        let claim = self.fleet.claim_name(vm.cluster, vm.number);
        let metadata = match self.fleet.clusters[vm.cluster].platform {
            Platform::ClusterApi => return kubernetes::of_cluster_api(&node, &self.fleet.tag_of(vm.cluster), &claim),
            Platform::MachineApi => {
                json!({"annotations": {"machine.openshift.io/machine": format!("openshift-machine-api/{claim}")}})
            }
            Platform::Karpenter => json!({"labels": {"karpenter.sh/nodepool": "default"}}),
            Platform::Gardener => json!({"labels": {"node.gardener.cloud/machine-name": claim}}),
            _ => return node,
        };
        node.with(json!({"metadata": metadata}))
    }

    pub fn machine(&self, claim: &Claim) -> Value {
        let (name, cluster) = (self.fleet.claim_name(claim.cluster, claim.number), self.fleet.tag_of(claim.cluster));
        let arrived_at =
            self.fleet.clusters[claim.cluster].moved.as_ref().map(|it| it.gap.end).filter(|&at| at <= self.at);
        let (created, vm) = (
            self.clock.shows(arrived_at.map_or(claim.life.start, |at| at.max(claim.life.start))),
            self.recorded(claim),
        );
        let provider_id = vm.map(|vm| self.provider_id(vm)).unwrap_or_default();
        let object = match self.fleet.clusters[claim.cluster].platform {
            Platform::MachineApi => kubernetes::machine(&name, created, &provider_id)
                .with(json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-cluster": cluster}}})),
            Platform::ClusterApi => kubernetes::cluster_api_machine(&name, created, &provider_id)
                .with(json!({"spec": {"clusterName": cluster}})),
            Platform::Gardener => kubernetes::gardeners_machine(&cluster, &name, created, &provider_id),
            _ => kubernetes::node_claim(&name, created, &provider_id),
        };
        let node_name =
            claim.vm.filter(|_| vm.is_some() && claim.booted_at <= self.at).map(|vm| self.fleet.node_name(vm));
        let mut object = object.with(json!({"status": {"nodeName": node_name}}));
        if self.is_paused(claim.cluster) && self.fleet.clusters[claim.cluster].platform == Platform::ClusterApi {
            object = object.with(json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}));
        }
        if claim.deleting_at <= self.at {
            kubernetes::deleting(&object, self.clock.shows(claim.deleting_at))
        } else {
            object
        }
    }

    fn juju_machine(&self, claim: &Claim) -> Value {
        let waiting = juju::machine("pending", self.clock.shows(claim.life.start));
        let Some(vm) = self.recorded(claim) else { return self.with_life(waiting, claim) };
        let id = vm.named.as_ref().map_or(&vm.id, |it| &it.name);
        let id = if vm.has_unknown_id { format!("rack-7/{id}") } else { id.clone() };
        let machine = if self.at < claim.booted_at {
            juju::machine(&id, self.clock.shows(claim.recorded_at)).with(json!({"juju-status": waiting["juju-status"]}))
        } else {
            let agent = if self.at < vm.life.end + MINUTE { "started" } else { "down" };
            juju::machine(&id, self.clock.shows(claim.booted_at)).with(json!({"juju-status": {"current": agent}}))
        };
        self.with_life(machine, claim)
    }

    fn with_life(&self, machine: Value, claim: &Claim) -> Value {
        machine.with(json!({"juju-status": {"life": (claim.deleting_at <= self.at).then_some("dying")}}))
    }

    fn stack(&self, index: usize) -> openstack::Cluster {
        openstack::Cluster { name: self.fleet.clusters[index].name, stack: index }
    }

    fn stack_resources<'a>(&self, index: usize, claims: impl Iterator<Item = &'a Claim>) -> Value {
        let claims: Vec<&Claim> = claims.collect();
        let member = |claim: &&Claim| {
            (claim.number, self.clock.shows(claim.life.start), self.recorded(claim).map_or("", |vm| &vm.id))
        };
        let mut listing = self.stack(index).resources(&claims.iter().map(member).collect::<Vec<_>>());
        for (position, _) in claims.iter().enumerate().filter(|(_, claim)| claim.deleting_at <= self.at) {
            listing["resources"][position + 1]["resource_status"] = json!("DELETE_IN_PROGRESS");
        }
        listing
    }
}

/// Its Auto Scaling group, if it has one.
pub fn group_of(vm: &Vm) -> &'static str {
    if vm.purpose == Purpose::Bastion { "bastions" } else { "workers" }
}

/// Half of a listing, with a token for the rest, if its API has pages.
pub fn first_page(mut listing: Value) -> Option<Value> {
    let tokens = [
        ("Reservations", json!({"NextToken": "more"})),
        ("items", json!({"metadata": {"continue": "more"}})),
        ("servers", json!({"servers_links": [{"rel": "next"}]})),
        ("value", json!({"nextLink": "more"})),
        ("clusters", json!({"next": "more"})),
    ];
    let (key, token) = tokens.into_iter().find(|(key, _)| listing.get(key).is_some())?;
    let items = listing[key].as_array_mut()?;
    items.truncate(items.len() / 2);
    Some(listing.with(token))
}
