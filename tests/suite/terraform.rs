//! States as files: what they claim, and what is found against them.

use model::ResourceKind::Address;
use serde_json::{Value, json};

use crate::findings::Worker;
use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::{self, Instance};
use crate::sources::named::{Cloud, Vm};
use crate::sources::resources::{Resource, Site};
use crate::sources::terraform::{SECRET, instance, resource, state};
use crate::sources::{azure, gcp, maas, openstack, proxmox, vsphere};

fn vms() -> [Instance; 2] {
    ["i-1", "i-2"].map(|id| Instance::new(id, at("07:00")))
}

fn both() -> [Value; 2] {
    [instance("a", "i-1"), instance("b", "i-2")]
}

#[test]
fn a_state_claims_its_vms_on_each_cloud_and_keeps_no_secret() {
    let [on_gcp, on_azure] = Cloud::BOTH.map(|cloud| Vm::new(cloud, "web", at("07:00")));
    let mut counted = instance("this", "i-1").with(json!({"module": r#"module.web["eu"]"#}));
    counted["instances"][0]["index_key"] = 0.into();
    let ledger = Ledger::new();
    ledger.list(
        "08:00",
        state(
            "one",
            &[
                counted,
                instance("looked-up", "i-2").with(json!({"mode": "data"})),
                resource("aws_spot_instance_request", "spot", json!({"id": "sir-1", "spot_instance_id": "i-3"})),
                resource("aws_spot_instance_request", "waiting", json!({"id": "sir-2", "spot_instance_id": ""})),
                resource(
                    "google_compute_instance",
                    "web",
                    json!({"id": "web", "self_link": gcp::instance(&on_gcp)["selfLink"]}),
                ),
                resource(
                    "azurerm_linux_virtual_machine",
                    "web",
                    json!({"id": azure::id(&on_azure), "admin_password": SECRET}),
                ),
                resource("openstack_compute_instance_v2", "web", json!({"id": openstack::uuid(1)})),
                resource("random_password", "db", json!({"id": "none", "result": SECRET})),
            ],
        ),
    );
    let expected = ["aws:i-3", &on_azure.id(), &on_gcp.id(), "aws:i-1", &format!("openstack:{}", openstack::uuid(1))];
    assert_eq!(ledger.json("claims").column("vm"), expected);
    let log = ledger.text("events -o json");
    assert!(log.contains("aws_instance") && !log.contains(SECRET) && !log.contains("aHVzaA"), "{log}");

    ledger.list_vms("08:00", &[&vms()[0], &vms()[1], &Instance::new("i-3", at("07:00"))]);
    assert_eq!(ledger.json("vms").column("standing"), ["claimed", "unowned", "claimed"]);
    let shown = ledger.json("show i-1");
    let lineage = ["Terraform", "input", r#"module.web["eu"]"#, r#"module.web["eu"].aws_instance.this[0]"#, "aws:i-1"];
    assert_eq!((shown["lineage"].column("name"), &shown["vm"]["cluster"]), (lineage.into(), &Value::Null));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn show_json_gives_the_same_claims_with_a_deposed_object_beside_its_successor() {
    let object = |id| json!({"address": "module.web.aws_instance.a", "mode": "managed", "type": "aws_instance", "values": {"id": id, "user_data": SECRET}});
    let module = json!({"address": "module.web", "resources": [object("i-1"), object("i-2").with(json!({"deposed_key": "0a1b"}))]});
    let shown = json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"child_modules": [module]}}});
    let ledger = Ledger::new();
    ledger.write("shown", shown.to_string());
    assert!(ledger.refusal("import shown").contains("add --scope terraform:NAME"));
    ledger.import(shown, &format!("--scope terraform:web --complete --observed-at {}", at("08:00")));
    let claims = ledger.json("claims");
    assert_eq!([claims.column("vm"), claims.column("phase")], [["aws:i-1", "aws:i-2"], ["-", "deposed"]]);

    // Nothing says that this is another state than that.
    ledger.list("08:00", state("one", &both()));
    ledger.list_vms("08:00", &vms().each_ref());
    assert_eq!(ledger.findings(), NOTHING);

    ledger.import(
        json!({"format_version": "1.0"}),
        &format!("--scope terraform:web --complete --observed-at {}", at("09:00")),
    );
    assert_eq!(ledger.json("claims").column("name"), ["aws_instance.a", "aws_instance.b"]);
}

#[test]
fn what_is_no_readable_state_is_refused_and_ends_nothing() {
    let ledger = Ledger::new();
    ledger.list("08:00", state("one", &both()));
    for (content, words) in [
        (json!({"serial": 8, "lineage": "one", "encrypted_data": "AAAA", "encryption_version": "v0"}), "is encrypted"),
        (json!({"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {}}), "this is a plan"),
        (json!({"version": 3, "serial": 8, "lineage": "one", "modules": []}), "not of version 4"),
    ] {
        ledger.write("state", content.to_string());
        let refusal = ledger.refusal("import state --complete --observed-at now --scope terraform:one");
        assert!(refusal.contains("state: record 1: ") && refusal.contains(words), "{refusal}");
    }
    ledger.write("terraform.tfstate.backup", state("one", &[]).to_string());
    ledger.text("import terraform.tfstate.backup --complete --observed-at now");
    assert_eq!(ledger.json("claims").items().len(), 2);
}

#[test]
fn a_vm_that_has_ended_under_a_state_is_a_ghost_and_one_of_another_account_is_not() {
    let (ledger, [kept, ended]) = (Ledger::new(), vms());
    let elsewhere =
        resource("aws_instance", "c", json!({"id": "i-9", "arn": "arn:aws:ec2:us-west-2:444455556666:instance/i-9"}));
    let own = state("one", &[&both()[..], &[elsewhere]].concat());
    ledger.list_vms("07:30", &[&kept, &ended]);
    ledger.list("07:30", &own);
    ledger.trail(&[ended.termination(at("08:00"))]);
    ledger.list_vms("09:00", &[&kept]);
    ledger.list("09:00", &own);
    assert_eq!(ledger.findings(), ["confirmed ghost: i-2"]);
    ledger.list("10:00", state("one", &both()[..1]));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_vm_in_two_states_is_claimed_twice_but_not_in_a_copy_or_under_a_machine() {
    let worker = Worker::new(1, "07:00");
    let ledger = worker.ledger();
    let of = |lineage| state(lineage, &both()[..1]);
    for clock in ["08:00", "08:30"] {
        ledger.list(clock, of("one"));
        ledger.import(of("one"), &format!("--scope terraform:copy --complete --observed-at {}", at(clock)));
        ledger.list_cluster(clock, &[&worker.claim, &worker.node]);
    }
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.vm("i-1")["cluster"], "prod");

    for clock in ["09:00", "09:30"] {
        ledger.list(clock, of("one"));
        ledger.list(clock, of("two"));
    }
    assert_eq!(ledger.findings(), ["confirmed double-claim: i-1"]);
    assert_eq!(ledger.json(&format!("plan --at {}", at("09:31"))).column("withheld"), ["manual"]);
}

#[test]
fn a_vm_that_has_left_its_state_stays_suspected_until_another_has_it() {
    let ledger = Ledger::new();
    for (clock, held) in [("08:00", 2), ("09:00", 1), ("10:00", 1)] {
        ledger.list_vms(clock, &vms().each_ref());
        ledger.list(clock, state("one", &both()[..held]));
    }
    assert_eq!(ledger.findings(), ["suspected orphan (released): i-2"]);
    assert_eq!(ledger.failed_checks("orphan"), ["own-tags"]);
    ledger.list("11:00", state("two", &both()[1..]));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_resource_that_a_state_has_is_no_leftover_of_its_cluster() {
    let worker = Worker::new(1, "07:00").on_eks();
    let (ledger, address) = (
        worker.ledger(),
        Resource { cluster: Some("prod".into()), ..Resource::new(Site::AWS, Address, 1, at("07:00")) },
    );
    ledger.trail(&[worker.vm.termination(at("07:35")), aws::cluster_deletion("prod", at("07:40"))]);
    for clock in ["08:00", "10:00"] {
        ledger.list_resources(clock, Site::AWS, Address, &[&address]);
    }
    assert_eq!(ledger.findings(), ["confirmed leftover: eipalloc-00000001"]);
    ledger.list("10:30", state("one", &[resource("aws_eip", "ingress", json!({"id": address.provider_id()}))]));
    assert_eq!(ledger.findings(), NOTHING);
    assert!(ledger.json("show eipalloc-00000001")["lineage"].column("name").contains(&"aws_eip.ingress"));
}

#[test]
fn a_state_claims_its_vms_on_maas_and_the_hypervisors() {
    let [instance_uuid, bios_uuid] = [1, 2].map(openstack::uuid);
    let objects = [
        resource("maas_instance", "db", json!({"id": "aaaaaa"})),
        resource("maas_machine", "enlisted", json!({"id": "bbbbbb"})),
        resource("proxmox_vm_qemu", "old", json!({"id": "pve1/qemu/100", "name": "old"})),
        resource("proxmox_virtual_environment_vm", "new", json!({"id": "101", "name": "new"})),
        resource("vsphere_virtual_machine", "web", json!({"id": bios_uuid})),
    ];
    let ledger = Ledger::new();
    let read = |clock, db: Value| {
        ledger.list(clock, json!([db, maas::deployed("bbbbbb", &json!({}))]));
        let vms = [("100", "old"), ("101", "new")].map(|(vmid, name)| proxmox::running(vmid, name, vmid));
        ledger.list(clock, json!(vms));
        ledger.list(clock, json!([vsphere::powered_on("web", &instance_uuid, &bios_uuid)]));
        ledger.list(clock, state("one", &objects));
    };
    read("08:00", maas::deployed("aaaaaa", &json!({})));
    assert_eq!(ledger.json("vms --standing unowned").column("id"), ["maas:bbbbbb"]);

    read("09:00", maas::ready("aaaaaa"));
    read("09:30", maas::ready("aaaaaa"));
    assert_eq!(ledger.findings(), ["confirmed ghost: aaaaaa"]);
    // Terraform deploys the same machine again, and its state looks just as it did.
    read("10:00", maas::deployed("aaaaaa", &json!({})));
    read("10:30", maas::deployed("aaaaaa", &json!({})));
    assert_eq!((ledger.findings().len(), ledger.vm("aaaaaa")["standing"].text()), (0, "claimed"));
}
