//! How each cloud spells Gardener's and kOps' tags.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{gardeners_machine, list, node};
use crate::sources::named::{Cloud, Vm};
use crate::sources::{azure, gcp, openstack};

const SHOOT: &str = "shoot--shop--dev";
const NAMES: [&str; 2] = ["shoot--shop--dev-cpu-z1-6d8f7-bbbbb", "shoot--shop--dev-cpu-z1-6d8f7-ccccc"];

/// The first of the two VMs has a Machine and a Node, and the other has neither.
fn assert_one_orphan(listing: &Value, flags: &str, [in_machine, in_node]: [&str; 2]) {
    let ledger = Ledger::new();
    let import = |content: &Value, flags: &str| {
        ledger.import(content, &format!("{flags} --complete --observed-at {}", at("09:00")))
    };
    import(listing, flags);
    import(&list(&[&gardeners_machine(SHOOT, NAMES[0], at("08:00"), in_machine)]), "--cluster seed");
    import(&list(&[&node("node-1", at("08:03"), in_node)]), "--cluster dev");
    let leaks = ledger.json("leaks");
    let found = ["kind", "confidence", "name", "cluster"].map(|field| leaks.column(field));
    assert_eq!(found, [["orphan"], ["confirmed"], [NAMES[1]], [SHOOT]], "{}", ledger.text("leaks"));
    assert_eq!(leaks["balance"]["claimed"], 1);
}

#[test]
fn gardeners_vms_are_held_by_the_seeds_machines_on_gcp() {
    let vms = NAMES.map(|name| Vm::new(Cloud::Gcp, name, at("08:00")));
    let tags = json!({"tags": {"items": [SHOOT, format!("kubernetes-io-cluster-{SHOOT}"), "kubernetes-io-role-node"]}});
    let listing = json!(vms.iter().map(|vm| gcp::instance(vm).with(tags.clone())).collect::<Value>());
    assert_one_orphan(&listing, "", [&vms[0].provider_id().replace("gce://", "gce:///"), &vms[0].provider_id()]);
}

fn dashed_tags() -> Value {
    json!({format!("kubernetes.io-cluster-{SHOOT}"): "1", "kubernetes.io-role-node": "1"})
}

#[test]
fn gardeners_vms_are_held_by_the_seeds_machines_on_azure() {
    let vms = NAMES.map(|name| Vm::new(Cloud::Azure, name, at("08:00")).tags(&dashed_tags()));
    assert_one_orphan(
        &azure::page(&vms.each_ref()),
        "",
        [&format!("azure:///west1/{}", NAMES[0]), &vms[0].provider_id()],
    );
}

#[test]
fn gardeners_vms_are_held_by_the_seeds_machines_on_openstack() {
    let servers = [0, 1].map(|number| {
        openstack::server(number, at("08:00")).with(json!({"name": NAMES[number], "metadata": dashed_tags()}))
    });
    let ids = ["one/", ""].map(|region| format!("openstack:///{region}{}", openstack::uuid(0)));
    assert_one_orphan(&openstack::servers(&servers.each_ref()), "", [&ids[0], &ids[1]]);
}

#[test]
fn a_seed_that_a_shoot_has_left_confirms_nothing_of_it() {
    let tagged = |id, shoot: &str, name| {
        Instance::new(id, at("08:00"))
            .tag(&format!("kubernetes.io/cluster/{shoot}"), "1")
            .tag("kubernetes.io/role/node", "1")
            .tag("Name", name)
    };
    let vms = [tagged("i-1", SHOOT, NAMES[0]), tagged("i-2", "shoot--shop--other", "other")];
    let machines = [(SHOOT, NAMES[0], "i-1"), ("shoot--shop--other", "other", "i-2")]
        .map(|(shoot, name, id)| gardeners_machine(shoot, name, at("08:00"), &format!("aws:///us-west-2/{id}")));
    let ledger = Ledger::new();
    for (clock, held) in [("08:30", &machines[..]), ("09:00", &machines[1..]), ("10:00", &machines[1..])] {
        ledger.list_vms(clock, &vms.each_ref());
        ledger.import(list(&Vec::from_iter(held)), &format!("--cluster seed --complete --observed-at {}", at(clock)));
    }
    assert_eq!(ledger.findings(), ["suspected orphan (released): i-1"]);
}

#[test]
fn kops_tags_name_a_cluster_and_make_no_orphan() {
    let ledger = Ledger::new();
    let grouped =
        |cloud, key, cluster| Vm { group: Some("nodes".into()), ..Vm::new(cloud, "0", at("08:00")).tag(key, cluster) };
    let metadata = json!({"k8s": "lab.example.com", "KopsInstanceGroup": "bastions", "KopsRole": "Bastion"});
    ledger.list("09:00", gcp::aggregated("shop", &[&grouped(Cloud::Gcp, "k8s-io-cluster-name", "lab-example-com")]));
    ledger.list("09:00", azure::page(&[&grouped(Cloud::Azure, "KubernetesCluster", "lab.example.com")]));
    ledger.list("09:00", openstack::servers(&[&openstack::server(1, at("08:00")).with(json!({"metadata": metadata}))]));
    let vms = ledger.json("vms");
    assert_eq!(vms.column("cluster"), ["lab.example.com", "lab-example-com", "lab.example.com"]);
    assert_eq!(vms["items"][2]["roles"], json!(["bastion"]));
    assert_eq!(ledger.findings(), NOTHING);
}
