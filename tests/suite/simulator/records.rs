//! What the fleet's sources log.

use serde_json::{Value, json};

use super::feeds::{Clock, Feed, Feeds};
use super::fleet::{Cluster, Fleet, Hypervisor, MAX, Platform, Purpose, Second, Vm};
use super::listings::{Reader, group_of};
use crate::harness::Json;
use crate::sources::named::{self, Act};
use crate::sources::{aws, kubernetes, maas, openstack, proxmox};

pub struct Record {
    pub at: Second,
    pub content: Value,
    /// Its import's flags.
    pub query: String,
    /// It is never late or lost. It may be all that tells a copy from a leak, or a warm VM from one that should have joined.
    pub is_prompt: bool,
}

pub fn all(fleet: &Fleet, of_cloud: Clock, of_cluster: Clock) -> Vec<Record> {
    let cloud = |at| Reader { fleet, clock: of_cloud, at, blind_to: 0 };
    let mut records = Vec::new();
    for vm in &fleet.vms {
        let feed = Feeds::of(fleet, vm.cluster).cloud;
        let logged = match feed {
            // Azure logs that a scale set has changed, and nothing of its members.
            Feed::Named { are_in_scale_sets: true, .. } => Vec::new(),
            Feed::Named { .. } => of_named(vm, &cloud(vm.life.start).named(vm), of_cloud),
            Feed::Maas => of_maas(vm, of_cloud),
            Feed::Hypervisor(Hypervisor::Proxmox) => of_proxmox(vm, of_cloud),
            Feed::Hypervisor(Hypervisor::Vsphere) => Vec::new(),
            Feed::Nova => of_nova(vm, cloud(vm.life.start)),
            _ => of_cloudtrail(vm, cloud(vm.life.start), cloud(vm.tagged_at)),
        };
        for (at, content) in logged {
            // On AWS a listing tells a copy too, so there its launch may go unrecorded.
            let is_prompt = vm.purpose == Purpose::Copy && vm.named.is_some();
            let content = if vm.purpose == Purpose::Copy { by(&content, "operator") } else { content };
            let content = if vm.is_swept && at > vm.life.end - 20 { by(&content, "janitor") } else { content };
            let query = if feed == Feed::Maas { "utc_offset=%2B00:00" } else { "" };
            records.push(Record { at, content, query: query.into(), is_prompt });
        }
        records.extend(lifecycle(fleet, vm, of_cloud));
    }
    let is_of_eks = |cluster: &&Cluster| {
        cluster.cloud.is_none() && matches!(cluster.platform, Platform::Karpenter | Platform::AutoScaling)
    };
    let deletions = fleet
        .clusters
        .iter()
        .filter(is_of_eks)
        .map(|Cluster { name, life, .. }| (life.end, aws::cluster_deletion(name, of_cloud.shows(life.end))));
    records.extend(deletions.map(|(at, content)| Record { at, content, query: String::new(), is_prompt: false }));
    records.into_iter().chain(audited(fleet, of_cluster)).collect()
}

fn by(record: &Value, principal: &str) -> Value {
    serde_json::from_str(&record.to_string().replace("deployer", principal)).unwrap()
}

/// Where Auto Scaling has put a VM that it launched.
fn lifecycle(fleet: &Fleet, vm: &Vm, clock: Clock) -> Option<Record> {
    let (Cluster { platform, cloud, account, region, .. }, at) = (&fleet.clusters[vm.cluster], vm.life.start + 30);
    if (*platform, *cloud) != (Platform::AutoScaling, None) || vm.purpose == Purpose::Copy {
        return None;
    }
    let destination = if vm.purpose == Purpose::Warm { "WarmPool" } else { "AutoScalingGroup" };
    let detail = json!({"Destination": destination, "AutoScalingGroupName": group_of(vm)});
    let content = aws::put_in_service(&vm.id, clock.shows(at))
        .with(json!({"account": account, "region": region, "detail": detail}));
    Some(Record { at, content, query: String::new(), is_prompt: true })
}

fn of_cloudtrail(vm: &Vm, at_launch: Reader, once_tagged: Reader) -> Vec<(Second, Value)> {
    let (instance, shows) = (at_launch.instance(vm), |time| at_launch.clock.shows(time));
    let launch = match at_launch.fleet.clusters[vm.cluster].platform {
        Platform::Karpenter if vm.purpose == Purpose::Worker => instance.fleet_launch(),
        _ => instance.launch(),
    };
    let end =
        if vm.is_reclaimed { instance.eviction(shows(vm.life.end)) } else { instance.termination(shows(vm.life.end)) };
    let tags = once_tagged.instance(vm).tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    vec![
        (vm.life.start, launch),
        (
            if instance.tags.is_empty() { vm.tagged_at } else { MAX },
            instance.tagging("CreateTags", shows(vm.tagged_at), tags),
        ),
        (vm.pause.start, instance.state_change("StopInstances", shows(vm.pause.start), "stopping")),
        (vm.pause.end, instance.state_change("StartInstances", shows(vm.pause.end), "pending")),
        (vm.life.end, end),
    ]
}

fn of_named(vm: &Vm, named: &named::Vm, clock: Clock) -> Vec<(Second, Value)> {
    let acts = [
        (vm.life.start, Act::Create),
        (vm.pause.start, Act::Stop),
        (vm.pause.end, Act::Start),
        (vm.life.end, Act::Delete),
    ];
    let entries = |(at, act): (Second, Act)| {
        act.times(Clock::TRUE.shows(at)).map(Clock::truth_of).into_iter().zip(named.logged(act, clock.shows(at)))
    };
    let called_off = entries((vm.deletion_called_off_at, Act::Delete)).take(1);
    acts.into_iter().flat_map(entries).chain(called_off).collect()
}

/// The events of a composed VM go with it.
fn of_maas(vm: &Vm, clock: Clock) -> Vec<(Second, Value)> {
    let (start, end) = (vm.life.start, if vm.id.starts_with("hw") { vm.life.end } else { MAX });
    let changes = [(start, "Allocated"), (start, "Deploying"), (end, "Releasing"), (end, "Ready")].into_iter().zip(0..);
    changes
        .map(|((at, status), step)| {
            (at, maas::status_change(4 * (at + MAX) as u64 + step, &vm.id, clock.shows(at), status))
        })
        .collect()
}

/// The task that clones a VM names only its template.
fn of_proxmox(vm: &Vm, clock: Clock) -> Vec<(Second, Value)> {
    let tasks = [
        (vm.life.start + 20, "qmstart"),
        (vm.pause.start, "qmstop"),
        (vm.pause.end, "qmstart"),
        (vm.life.end, "qmdestroy"),
    ];
    tasks.map(|(at, kind)| (at, proxmox::task(kind, &vm.id, clock.shows(at)))).into()
}

fn of_nova(vm: &Vm, reader: Reader) -> Vec<(Second, Value)> {
    let changes = [
        (vm.life.start, "create.start", "building"),
        (vm.life.start + 20, "create.end", "active"),
        (vm.pause.start, "power_off.end", "stopped"),
        (vm.pause.end, "power_on.end", "active"),
        (vm.deletion_called_off_at, "delete.start", "active"),
        (vm.life.end, "delete.start", "active"),
        (vm.life.end + 3, "delete.end", "deleted"),
    ];
    let notification =
        |(at, action, state)| (at, openstack::notification(action, reader.clock.shows(at), &reader.server(vm), state));
    changes.map(notification).into()
}

fn audited(fleet: &Fleet, clock: Clock) -> Vec<Record> {
    let mut records = Vec::new();
    for claim in fleet.claims.iter().filter(|claim| fleet.clusters[claim.cluster].is_audited) {
        let query = match Feeds::of(fleet, claim.cluster).claims {
            Some(Feed::Kubernetes(label)) => format!("cluster={label}"),
            Some(Feed::Management(label) | Feed::Seed(label)) => format!("cluster={label}-management"),
            _ => continue,
        };
        let writes = [
            (claim.life.start, "create"),
            (claim.recorded_at, "patch"),
            (claim.booted_at, "patch"),
            (claim.life.end, "delete"),
        ];
        records.extend(writes.map(|(at, verb)| {
            let object = Reader { fleet, clock, at, blind_to: 0 }.machine(claim);
            let object = if verb == "delete" { object.with(json!({"metadata": {"finalizers": []}})) } else { object };
            Record {
                at,
                content: kubernetes::audit(verb, clock.shows(at), &object),
                query: query.clone(),
                is_prompt: false,
            }
        }));
    }
    records
}
