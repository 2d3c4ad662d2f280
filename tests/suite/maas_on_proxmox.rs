//! MAAS machines that are a hypervisor's VMs.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::juju::CORE;
use crate::sources::maas::{deployed, ready};
use crate::sources::proxmox::running;

fn uuid(vmid: u32) -> String {
    format!("7dd7b9d0-3c52-4f0e-9d0c-{vmid:012}")
}

fn on_vm(machine: Value, vmid: u32) -> Value {
    machine.with(json!({"power_type": "proxmox", "hardware_uuid": uuid(vmid).to_uppercase()}))
}

fn list_vms(ledger: &Ledger, clock: &str, vmids: &[u32]) {
    let vm = |&vmid: &u32| running(&vmid.to_string(), &format!("vm-{vmid}"), &uuid(vmid));
    ledger.list(clock, vmids.iter().map(vm).collect::<Value>());
}

fn switching(address: &str, vmid: &str) -> Value {
    json!({"power_address": address, "power_vm_name": vmid, "power_user": "maas@pve", "power_token_secret": "hush"})
}

#[test]
fn a_machines_lineage_reaches_its_vm_and_a_spare_one_holds_its_vm_too() {
    let ledger = Ledger::new();
    list_vms(&ledger, "08:00", &[100, 101, 102]);
    ledger.list("08:00", json!([on_vm(deployed("aaaaaa", &json!({})), 100), on_vm(ready("bbbbbb"), 101)]));
    let standing = |vmid| ledger.vm(&format!("proxmox:{vmid}"))["standing"].take();
    assert_eq!([100, 101, 102].map(standing), ["claimed", "claimed", "unowned"]);
    let lineage = ledger.json("show maas:aaaaaa")["lineage"].take();
    assert_eq!((lineage.column("kind").last(), lineage.column("name").last()), (Some(&"HostVM"), Some(&"proxmox:100")));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn two_machines_that_switch_one_vm_are_a_double_claim_until_one_is_deleted() {
    let ledger = Ledger::new();
    let twin = ready("bbbbbb").with(json!({"power_type": "proxmox"}));
    let machines = [on_vm(deployed("aaaaaa", &json!({})), 100), twin, on_vm(ready("cccccc"), 900)];
    // The third has the same VMID on another cluster.
    let mut power = json!({"aaaaaa": switching("pve1", "100"), "bbbbbb": switching("pve1", "100"), "cccccc": switching("far", "100")});
    for clock in ["08:00", "08:30"] {
        list_vms(&ledger, clock, &[100]);
        ledger.list(clock, json!(machines));
        ledger.list(clock, &power);
    }
    assert_eq!(ledger.findings(), ["confirmed double-claim: 100"]);
    assert_eq!(ledger.json(&format!("plan --at {}", at("08:31"))).column("withheld"), ["held"]);
    assert!(!ledger.text("events -o json").contains("hush"));
    assert!(ledger.text("leaks").contains("Read: 2 accounts, 0 clusters"));

    power.as_object_mut().unwrap().remove("bbbbbb");
    ledger.list("09:00", json!([machines[0], machines[2]]));
    ledger.list("09:00", &power);
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn a_machine_is_judged_as_before_while_its_hypervisor_is_not_read() {
    let findings = |machine: Value| {
        let ledger = Ledger::new();
        for clock in ["08:00", "08:30", "09:00"] {
            ledger.list(clock, json!([machine]));
            ledger.list(clock, CORE.status(&[]));
        }
        (ledger.findings(), ledger.json("sources")["gaps"].column("kind").join(" "))
    };
    let machine = deployed("aaaaaa", &CORE.tags(0));
    assert_eq!(findings(on_vm(machine.clone(), 100)), findings(machine));
}

#[test]
fn one_machine_by_itself_is_no_listing() {
    let ledger = Ledger::new();
    ledger.list("08:00", json!([on_vm(ready("aaaaaa"), 100), on_vm(ready("bbbbbb"), 101)]));
    ledger.list("09:00", on_vm(ready("aaaaaa"), 100));
    assert_eq!(ledger.json("vms").column("state"), ["free", "free"]);
}
