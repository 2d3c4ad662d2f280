use model::ResourceKind::{Address, Disk, Interface, LoadBalancer};
use serde_json::{Value, json};

use super::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes::{self, service, volume};
use crate::sources::resources::{Maker, Resource, Site};

/// The cluster `prod`, with one worker that stays.
struct Cluster {
    ledger: Ledger,
    worker: Worker,
}

impl Cluster {
    fn new() -> Self {
        let worker = Worker::new(1, "07:00").on_eks();
        Self { ledger: worker.ledger(), worker }
    }

    fn read(&self, clock: &str, holders: &[&Value], resources: &[&Resource]) {
        self.ledger.list_vms(clock, &[&self.worker.vm]);
        self.read_as("prod", clock, &[&[&self.worker.claim, &self.worker.node], holders].concat());
        self.read_resources(clock, resources);
    }

    fn read_as(&self, label: &str, clock: &str, objects: &[&Value]) {
        let kinds = format!("{},{}", kubernetes::KINDS, kubernetes::RESOURCE_HOLDERS);
        self.ledger.import(
            kubernetes::list(objects),
            &format!("--complete --cluster {label} --kinds {kinds} --observed-at {}", at(clock)),
        );
    }

    fn read_resources(&self, clock: &str, resources: &[&Resource]) {
        for alike in resources.chunk_by(|one, other| one.kind == other.kind) {
            self.ledger.list_resources(clock, Site::AWS, alike[0].kind, alike);
        }
    }

    fn step(&self, clock: &str) -> Value {
        self.ledger.json(&format!("plan --at {}", at(clock)))["items"][0].take()
    }
}

fn of_prod(kind: model::ResourceKind, maker: Maker) -> Resource {
    Resource { maker, cluster: Some("prod".into()), ..Resource::new(Site::AWS, kind, 1, at("07:00")) }
}

fn disk_and_volume(policy: &str) -> (Resource, Value) {
    let disk = of_prod(Disk, Maker::StorageDriver("pvc-1".into()));
    let volume = volume("pvc-1", at("07:01"), &disk.provider_id(), policy);
    (disk, volume)
}

#[test]
fn a_disk_that_outlives_its_volume_is_deleted_after_a_snapshot_and_the_finding_closes() {
    let (cluster, (disk, volume)) = (Cluster::new(), disk_and_volume("Delete"));
    cluster.read("08:00", &[&volume], &[&disk]);
    cluster.read("09:00", &[], &[&disk]);
    cluster.read("09:55", &[], &[&disk]);
    assert_eq!(cluster.ledger.findings(), NOTHING);

    cluster.read("10:05", &[], &[&disk]);
    assert_eq!(cluster.ledger.findings(), ["confirmed leftover: vol-00000001"]);
    assert_eq!(cluster.ledger.json("leaks")["cost"]["per_month"], 8.0);
    let step = cluster.step("10:06");
    let [commands, guards] = ["commands", "guards"].map(|field| step[field].to_string());
    assert!(commands.find("create-snapshot").unwrap() < commands.find("delete-volume").unwrap(), "{step}");
    assert!(guards.contains("= available") && guards.contains("get persistentvolumes"), "{step}");
    assert_eq!(cluster.step("10:30")["withheld"], "stale");

    cluster.ledger.list_resources("11:00", Site::AWS, Disk, &[]);
    assert_eq!(cluster.ledger.findings(), NOTHING);
    assert_eq!(cluster.ledger.json("show vol-00000001")["resource"]["ended_at"], json!(at("11:00")));
}

#[test]
fn a_disk_that_may_have_gone_before_its_cluster_was_read_waits_for_its_next_listing() {
    let (cluster, (disk, volume)) = (Cluster::new(), disk_and_volume("Delete"));
    cluster.read("08:00", &[&volume], &[&disk]);
    cluster.read("09:00", &[], &[&disk]);
    cluster.read_resources("10:01", &[&disk]);
    cluster.read("10:09", &[], &[]);
    assert_eq!(cluster.ledger.failed_checks("leftover"), ["listed"]);
    cluster.read_resources("10:15", &[&disk]);
    assert_eq!(cluster.ledger.findings(), ["confirmed leftover: vol-00000001"]);
}

#[test]
fn a_retained_disk_is_only_worth_a_look_even_once_its_cluster_has_gone() {
    let (cluster, (disk, volume)) = (Cluster::new(), disk_and_volume("Retain"));
    cluster.read("08:00", &[&volume], &[&disk]);
    cluster.read("09:00", &[], &[&disk]);
    cluster.ledger.trail(&[cluster.worker.vm.termination(at("09:30")), aws::cluster_deletion("prod", at("09:40"))]);
    cluster.read_resources("12:00", &[&disk]);
    assert_eq!(cluster.ledger.findings(), NOTHING);
    assert_eq!(cluster.ledger.json("leaks")["worth_a_look"]["unused"]["dearest"].column("id"), [disk.id()]);
}

#[test]
fn a_disk_whose_volume_was_never_seen_stays_suspected() {
    let (cluster, (disk, _)) = (Cluster::new(), disk_and_volume("Delete"));
    cluster.read("08:00", &[], &[&disk]);
    cluster.read("10:00", &[], &[&disk]);
    assert_eq!(cluster.ledger.failed_checks("leftover"), ["disposable"]);
    assert_eq!(cluster.step("10:01")["withheld"], "suspected");
}

#[test]
fn a_plan_of_the_past_spares_a_disk_that_another_cluster_has_adopted_since() {
    let (cluster, (disk, first)) = (Cluster::new(), disk_and_volume("Delete"));
    cluster.read("08:00", &[&first], &[&disk]);
    cluster.read("09:00", &[], &[&disk]);
    cluster.read("10:05", &[], &[&disk]);
    let in_tree = json!({"spec": {"csi": null, "awsElasticBlockStore": {"volumeID": "aws://us-west-2a/vol-00000001"}}});
    cluster.read_as("other", "10:30", &[&volume("by-hand", at("10:20"), "", "Retain").with(in_tree)]);
    assert_eq!(cluster.ledger.findings(), NOTHING);
    assert_eq!(cluster.step("10:06")["withheld"], "held");
}

#[test]
fn a_context_that_was_switched_confirms_nothing() {
    let (cluster, (disk, volume)) = (Cluster::new(), disk_and_volume("Delete"));
    cluster.read("08:00", &[&volume], &[&disk]);
    for clock in ["09:00", "10:30"] {
        cluster.read_as("prod", clock, &[&kubernetes::node("stranger", at("07:00"), "aws:///us-west-2a/i-9")]);
        cluster.read_resources(clock, &[&disk]);
    }
    assert_eq!(cluster.ledger.failed_checks("leftover"), ["same-owner"]);
}

#[test]
fn the_volumes_of_a_cluster_that_was_read_by_mistake_are_not_confirmed_once_the_right_one_is_read_again() {
    let (cluster, (disk, volume)) = (Cluster::new(), disk_and_volume("Delete"));
    let other = Instance { network: "vpc-2", ..Instance::of_karpenter("i-9", at("07:00")) };
    cluster.ledger.list_vms("08:00", &[&cluster.worker.vm, &other]);
    cluster.read_as("prod", "08:00", &[&kubernetes::node("stranger", at("07:00"), &other.provider_id()), &volume]);
    for clock in ["08:30", "10:00"] {
        cluster.read_as("prod", clock, &[&cluster.worker.claim, &cluster.worker.node]);
        cluster.read_resources(clock, &[&disk]);
    }
    assert_eq!(cluster.ledger.failed_checks("leftover"), ["same-owner"]);
}

#[test]
fn a_load_balancer_is_confirmed_only_once_it_has_no_targets() {
    let (cluster, balancer) = (Cluster::new(), of_prod(LoadBalancer, Maker::CloudController("front".into())));
    let busy = Resource { is_busy: true, ..balancer.clone() };
    cluster.read("08:00", &[&service("front", at("07:00"), &balancer.address())], &[&busy]);
    cluster.read("09:00", &[], &[&busy]);
    cluster.read("10:05", &[], &[&busy]);
    assert_eq!(cluster.ledger.failed_checks("leftover"), ["idle"]);
    cluster.read("10:10", &[], &[&balancer]);
    assert_eq!(cluster.ledger.findings(), ["confirmed leftover: 0000000000000001"]);
}

#[test]
fn what_one_vm_has_left_is_one_cause_and_confirmed_only_if_it_was_to_go() {
    let (ledger, vm) = (Ledger::new(), Instance::new("i-7", at("07:00")));
    let free =
        [(Disk, 1), (Disk, 2), (Address, 3)].map(|(kind, number)| Resource::new(Site::AWS, kind, number, at("07:00")));
    let attached = |index: usize, goes| Resource { attachment: Some((vm.id.clone(), goes)), ..free[index].clone() };
    ledger.list_vms("08:00", &[&vm]);
    ledger.list_resources("08:00", Site::AWS, Disk, &[&attached(0, true), &attached(1, false)]);
    ledger.list_resources("08:00", Site::AWS, Address, &[&attached(2, false)]);
    ledger.trail(&[vm.termination(at("09:00"))]);
    for clock in ["09:05", "10:10"] {
        ledger.list_vms(clock, &[]);
        ledger.list_resources(clock, Site::AWS, Disk, &[&free[0], &free[1]]);
        ledger.list_resources(clock, Site::AWS, Address, &[&free[2]]);
    }
    let expected = [
        "confirmed leftover: vol-00000001",
        "suspected leftover: eipalloc-00000003",
        "suspected leftover: vol-00000002",
    ];
    assert_eq!(ledger.findings(), expected);
    let (leaks, shown) = (ledger.json("leaks"), ledger.json("show i-7"));
    assert_eq!(leaks.column("cause"), [leaks["items"][0]["cause"].text(); 3]);
    assert_eq!([shown["resources"].items().len(), shown["findings"].items().len()], [3, 3]);
    assert_eq!(ledger.json("show vol-00000001")["lineage"].column("name"), ["aws:i-7", "aws:disk/vol-00000001"]);

    ledger.text("ack vol-00000002 --reason 'has the old logs'");
    assert_eq!(ledger.findings(), expected[..2]);
}

#[test]
fn the_keep_tag_and_a_services_hold_each_spare_a_resource() {
    let cluster = Cluster::new();
    let lambdas = of_prod(Interface, Maker::Service);
    let tag = json!({"Tags": [{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}, {"Key": "vmledger-keep", "Value": "yes"}]});
    let kept = json!({"Addresses": [of_prod(Address, Maker::Person).record().with(tag)]});
    cluster.ledger.trail(&[cluster.worker.vm.termination(at("07:35")), aws::cluster_deletion("prod", at("07:40"))]);
    for clock in ["08:00", "10:00"] {
        cluster.read_resources(clock, &[&lambdas]);
        cluster.ledger.import(&kept, &format!("--complete --scope {} --observed-at {}", aws::SCOPE, at(clock)));
    }
    assert_eq!(cluster.ledger.findings(), NOTHING);
    assert_eq!(cluster.ledger.findings_with("--all"), ["confirmed leftover: eipalloc-00000001"]);
    assert_eq!(cluster.step("10:01")["withheld"], "acknowledged");
}

#[test]
fn an_orphans_plan_says_what_will_outlive_it_and_does_not_count_that_as_saved() {
    let (cluster, orphan) = (Cluster::new(), Worker::new(2, "07:00"));
    let disk = |number, goes| Resource {
        attachment: Some(("i-2".into(), goes)),
        ..Resource::new(Site::AWS, Disk, number, at("07:00"))
    };
    cluster.ledger.list_vms("08:00", &[&cluster.worker.vm, &orphan.vm]);
    cluster.read_as("prod", "08:00", &[&cluster.worker.claim, &cluster.worker.node]);
    cluster.read_resources("08:00", &[&disk(1, true), &disk(2, false)]);
    let script = cluster.ledger.text(&format!("plan --at {}", at("08:01")));
    assert!(
        script.contains("# Its disk vol-00000002 will outlive it, at 8.00 USD a month")
            && !script.contains("vol-00000001"),
        "{script}"
    );
    assert!(script.contains("They save 78.08 USD") && script.contains("It costs 86.08 USD"), "{script}");
}
