//! Proxmox VE's API, against a fake.

use serde_json::{Value, json};

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, Run, at};
use crate::sources::kubernetes::{cluster_api_machine, list, node, not_ready};
use crate::sources::proxmox;

const PASSWORD: &str = "correct-horse";

#[derive(Default)]
struct Proxmox {
    /// Each VMID, with the number of the VM that has it.
    vms: Vec<(u32, u32)>,
    hidden: Option<u32>,
    tasks: Vec<Value>,
    is_unprivileged: bool,
    is_down: bool,
}

fn uuid(number: u32) -> String {
    format!("7dd7b9d0-3c52-4f0e-9d0c-{number:012}")
}

fn row(&(vmid, number): &(u32, u32), is_down: bool) -> Value {
    let bare = json!({"id": format!("qemu/{vmid}"), "type": "qemu", "vmid": vmid, "node": "pve1", "status": "unknown"});
    if is_down {
        bare
    } else {
        bare.with(json!({"status": "running", "template": 0, "name": format!("web-{number}"), "tags": "a;b"}))
    }
}

fn task(kind: &str, vmid: u32, status: &str) -> Value {
    proxmox::task(kind, &vmid.to_string(), ingest::now()).with(json!({"status": status}))
}

fn answer(proxmox: &mut Proxmox, request: &Request) -> Reply {
    if request.header("authorization") != "PVEAPIToken=vmledger@pve!reader=hush" {
        return Reply::new(401, "");
    }
    let number_of = |vmid: &str| proxmox.vms.iter().find(|vm| vm.0.to_string() == vmid).map(|vm| vm.1);
    let is_shown = |vm: &&(u32, u32)| !proxmox.is_unprivileged && proxmox.hidden != Some(vm.0);
    let data = match request.path.strip_prefix("/api2/json/").unwrap().split('/').collect::<Vec<_>>()[..] {
        ["access", "permissions"] if proxmox.is_unprivileged => json!({}),
        ["access", "permissions"] => json!({request.param("path"): {"VM.Audit": 1, "Sys.Audit": 1}}),
        ["cluster", "resources"] => proxmox.vms.iter().filter(is_shown).map(|vm| row(vm, proxmox.is_down)).collect(),
        ["cluster", "nextid"] if number_of(request.param("vmid")).is_some() => return Reply::new(400, ""),
        ["cluster", "nextid"] => request.param("vmid").into(),
        ["nodes"] => json!([{"node": "pve1", "status": "online"}, {"node": "pve2", "status": "offline"}]),
        ["nodes", "pve1", "tasks"] => {
            proxmox.tasks.iter().skip(request.param("start").parse().unwrap()).take(500).cloned().collect()
        }
        ["nodes", "pve1", "qemu", vmid, "config"] => json!({
            "smbios1": format!("base64=1,uuid={}", uuid(number_of(vmid).unwrap())),
            "meta": "creation-qemu=8.1.5,ctime=1600000000",
            "cipassword": PASSWORD,
        }),
        _ => return Reply::new(595, ""),
    };
    Reply::new(200, json!({"data": data}))
}

fn start(vms: &[(u32, u32)]) -> (Fake<Proxmox>, Ledger) {
    let proxmox = Fake::start(Proxmox { vms: vms.into(), ..Proxmox::default() }, answer);
    let source = format!("[[source]]\ntype = 'proxmox'\nurl = '{}'\ntoken = {{ file = 'token' }}", proxmox.url);
    let ledger = Ledger::configured(&format!("[grace]\norphan = '0s'\nghost = '0s'\n{source}"));
    ledger.write("token", "vmledger@pve!reader=hush\n");
    ledger.text("scan");
    (proxmox, ledger)
}

fn list_cluster(ledger: &Ledger, objects: &[&Value]) {
    ledger.import(list(objects), "--cluster prod --complete --observed-at now");
}

#[test]
fn a_vm_that_is_hidden_or_on_a_node_that_is_down_has_not_ended() {
    let (proxmox, ledger) = start(&[(100, 1), (101, 2)]);
    proxmox.state().is_down = true;
    ledger.text("scan");
    assert_eq!(ledger.json("vms").column("name"), ["web-1", "web-2"]);

    proxmox.state().hidden = Some(101);
    assert_eq!(ledger.run("scan --check").status, 4);
    assert_eq!(ledger.failures(), "proxmox/vms failed: VM 101 exists, and Proxmox hides it from the token");
    proxmox.state().is_unprivileged = true;
    assert_eq!(ledger.run("scan --check").status, 4);
    assert_eq!(ledger.alive(), ["proxmox:100", "proxmox:101"]);

    *proxmox.state() = Proxmox::default();
    ledger.text("scan");
    assert_eq!(ledger.alive(), NOTHING);
    assert!(!ledger.keeps("hush") && !ledger.keeps(PASSWORD));
}

#[test]
fn a_machine_does_not_hold_the_next_vm_with_its_vmid() {
    let (proxmox, ledger) = start(&[(100, 1)]);
    let [first, second] = [1, 2].map(|number| {
        cluster_api_machine(&format!("web-{number}"), at("08:00"), &format!("proxmox://{}", uuid(number)))
    });
    list_cluster(&ledger, &[&first]);
    assert_eq!(ledger.json("claims").column("vm"), ["proxmox:100"]);

    proxmox.state().vms = vec![(100, 2)];
    ledger.text("scan");
    list_cluster(&ledger, &[&first, &second]);
    let leaks = ledger.json("leaks");
    assert_eq!([leaks.column("kind"), leaks.column("name")], [["ghost"], ["web-1"]], "{}", ledger.text("leaks"));
    assert_eq!(leaks["balance"]["claimed"], 1);
}

#[test]
fn a_node_goes_on_with_a_vm_that_is_restored_under_its_vmid() {
    let (proxmox, ledger) = start(&[(100, 1)]);
    let worker = node("web-1", at("08:00"), "proxmox://cluster-1/100");
    list_cluster(&ledger, &[&worker]);
    proxmox.state().vms = vec![(100, 2)];
    ledger.text("scan");
    list_cluster(&ledger, &[&worker]);
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.json("leaks")["balance"]["claimed"], 1);
}

#[test]
fn a_node_on_another_cluster_with_the_same_vmid_is_no_confirmed_ghost() {
    for (name, expected) in [("web-1", "confirmed"), ("elsewhere", "suspected")] {
        let (proxmox, ledger) = start(&[(100, 1), (101, 2)]);
        let worker = not_ready(&node(name, at("08:00"), "proxmox://cluster-2/100"));
        list_cluster(&ledger, &[&worker]);
        ledger.text("scan");
        proxmox.state().vms.remove(0);
        for _ in 0..2 {
            ledger.text("scan");
            list_cluster(&ledger, &[&worker]);
        }
        assert_eq!(ledger.json("leaks --kind ghost").column("confidence"), [expected], "{}", ledger.text("leaks"));
    }
}

#[test]
fn tasks_tell_who_made_and_ended_a_vm_and_a_clone_says_nothing_of_its_original() {
    let (proxmox, ledger) = start(&[(100, 1)]);
    let others = [task("qmclone", 9000, "OK"), task("qmdestroy", 100, "VM 100 is running - destroy failed")];
    let own = [task("qmcreate", 101, "OK"), task("qmdestroy", 101, "OK")];
    proxmox.state().tasks = others.iter().cycle().take(600).chain(&own).cloned().collect();
    ledger.text("scan");
    let vms = ledger.json("vms");
    assert_eq!(vms.column("id"), ["proxmox:100", "proxmox:101"]);
    assert!(ledger.text("show proxmox:101").contains("ops@pve"));
    assert_eq!(ledger.json("events").column("source").iter().filter(|&&source| source == "proxmox-tasks").count(), 2);
}

#[test]
fn a_file_has_neither_containers_nor_templates_and_sites_keep_vmids_apart() {
    let template = row(&(9000, 9), false).with(json!({"template": 1}));
    let rows = json!([row(&(100, 1), false), template, {"id": "lxc/102", "type": "lxc", "vmid": 102}, {"id": "/pool/a", "type": "pool"}]);
    let ledger = Ledger::new();
    ledger.import(json!({"data": rows}), "--site east --complete --observed-at now");
    ledger.import(&rows, "--site west --complete --observed-at now");
    assert_eq!(ledger.alive(), ["proxmox:east/100", "proxmox:west/100"]);
}

#[test]
fn a_plan_passes_over_the_next_vm_with_the_vmid() {
    let (_proxmox, ledger) = start(&[(100, 1)]);
    let sources = std::fs::read_to_string(ledger.path("vmledger.toml")).unwrap();
    ledger.write("vmledger.toml", format!("{sources}\n[[rule]]\nname = 'all'\nwhen = 'vm.name != \"\"'\nfor = '0s'"));
    ledger.text("scan");
    ledger.write("plan.sh", ledger.text("plan all"));
    let calls_where_it_is = |number| {
        let config = json!({"name": "web-1", "smbios1": format!("uuid={}", uuid(number))});
        ledger.write_program("pvesh", &format!("if [ $1 = get ]; then echo '{config}'; else echo $* >&2; fi"));
        let run = Run::of(&mut ledger.in_shell("PATH=.:/usr/bin:/bin; . ./plan.sh", ""));
        run.stderr.lines().filter(|line| line.contains(" /nodes/")).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(calls_where_it_is(2), NOTHING);
    assert_eq!(calls_where_it_is(1), ["create /nodes/pve1/qemu/100/status/stop", "delete /nodes/pve1/qemu/100"]);
}

#[test]
fn the_start_of_the_next_vm_with_its_vmid_does_not_show_a_released_vm_alive() {
    let ledger = Ledger::new();
    let vms =
        json!([(100, 1), (101, 2)].map(|(vmid, number)| proxmox::running(&vmid.to_string(), "web", &uuid(number))));
    let [kept, released] = [1, 2].map(|number| {
        cluster_api_machine(&format!("web-{number}"), at("07:00"), &format!("proxmox://{}", uuid(number)))
    });
    let list_machines = |clock, machines: &[&Value]| {
        ledger.import(list(machines), &format!("--cluster hub --complete --observed-at {}", at(clock)))
    };
    ledger.list("08:00", &vms);
    list_machines("08:00", &[&kept, &released]);
    list_machines("08:10", &[&kept]);
    ledger.import(json!([proxmox::task("qmstart", "101", at("08:40"))]), "");
    list_machines("08:50", &[&kept]);
    assert_eq!(ledger.failed_checks("orphan"), ["listed", "idle"]);
    ledger.list("09:00", &vms);
    assert_eq!(ledger.failed_checks("orphan"), ["idle"]);
}
