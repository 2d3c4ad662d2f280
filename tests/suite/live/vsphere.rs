//! vCenter's APIs and the plan's `govc` commands, against vcsim.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, Process, Run, at, free_port, installed};
use crate::sources::kubernetes::{list, machine, node};

const PASSWORD: &str = "s3cr<t&word";

struct Vcenter {
    programs: PathBuf,
    url: String,
    ledger: Ledger,
    _process: Process,
}

impl Vcenter {
    /// It has these many VMs, which are called `DC0_H0_VM0` and so on.
    fn start(vms: usize) -> Option<Self> {
        let programs = installed("vsphere")?;
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("http://{address}");
        let source =
            format!("[[source]]\ntype = 'vsphere'\nurl = '{url}'\nuser = 'reader'\npassword = {{ file = 'password' }}");
        let ledger = Ledger::configured(&format!("[grace]\norphan = '0s'\nghost = '0s'\n{source}"));
        ledger.write("password", PASSWORD);
        let mut vcsim = Command::new(programs.join("vcsim"));
        vcsim.args(["-listen", &address, "-user", "reader", "-password", PASSWORD, "-vms", &vms.to_string()]);
        let mut process = Process::start(vcsim.env("TMPDIR", ledger.path("")), &ledger.path(""));
        process.until("it listens", |process| process.output().contains("listening").then_some(()));
        Some(Self { programs, url, ledger, _process: process })
    }

    fn shell(&self, script: &str) -> Run {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.ledger.path("")).env_clear().env("HOME", self.ledger.path(""));
        shell.env("PATH", format!("{}:/usr/bin:/bin", self.programs.display())).env("GOVC_URL", &self.url);
        let run = Run::of(shell.env("GOVC_USERNAME", "reader").env("GOVC_PASSWORD", PASSWORD));
        assert_eq!(run.status, 0, "{script}: {run:?}");
        run
    }

    fn provider_id(&self, name: &str) -> String {
        format!("vsphere://{}", self.shell(&format!("govc object.collect -s /DC0/vm/{name} config.uuid")).stdout.trim())
    }

    fn alive(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.ledger.json("vms --alive").column("name").iter().map(|name| name.to_string()).collect();
        names.sort();
        names
    }
}

#[test]
#[ignore = "builds vcsim with Go"]
fn openshifts_lost_clone_is_found_and_destroyed_and_a_destroyed_vm_leaves_a_ghost() {
    let Some(vcenter) = Vcenter::start(1) else { return };
    let ledger = &vcenter.ledger;
    let [held, lost] = ["prod-worker-bbbbb", "prod-worker-ccccc"];
    vcenter.shell(&format!(
        "govc tags.category.create openshift-prod; govc tags.create -c openshift-prod prod
         govc vm.power -off DC0_H0_VM0; govc vm.markastemplate DC0_H0_VM0; govc tags.attach prod /DC0/vm/DC0_H0_VM0
         for vm in {held} {lost}; do govc vm.clone -host DC0_H0 -vm DC0_H0_VM0 $vm; govc tags.attach prod /DC0/vm/$vm; done"
    ));
    let provider_id = vcenter.provider_id(held);
    let objects = [&machine(held, at("08:00"), &provider_id), &node(held, at("08:00"), &provider_id)];
    let read_both = || {
        ledger.text("scan");
        ledger.import(list(&objects), "--cluster prod --complete --observed-at now");
        ledger.text("scan");
    };
    read_both();
    assert_eq!(vcenter.alive(), [held, lost]);
    let leaks = ledger.json("leaks");
    assert_eq!(
        ["kind", "confidence", "name"].map(|field| leaks.column(field)),
        [["orphan"], ["confirmed"], [lost]],
        "{}",
        ledger.text("leaks")
    );
    assert!(ledger.text(&format!("show {lost}")).contains("reader"));

    let plan = format!("kubectl() {{ :; }}\n{}", ledger.text("plan"));
    vcenter.shell(&format!("govc vm.disk.create -vm {lost} -name {lost}/volume -size 1M"));
    assert!(vcenter.shell(&plan).stderr.contains("Passed over"), "{plan}");
    vcenter.shell(&format!(
        "govc device.remove -vm {lost} $(govc device.ls -vm {lost} | grep -o '^disk-[^ ]*' | tail -1)"
    ));
    vcenter.shell(&plan);
    read_both();
    assert_eq!((vcenter.alive(), ledger.findings().len()), (vec![held.to_owned()], 0), "{plan}");

    vcenter.shell(&format!("govc vm.destroy {held}"));
    read_both();
    let leaks = ledger.json("leaks");
    assert_eq!(
        ["kind", "confidence"].map(|field| leaks.column(field)),
        [["ghost"], ["confirmed"]],
        "{}",
        ledger.text("leaks")
    );
    assert!(!ledger.keeps(PASSWORD));
}

#[test]
#[ignore = "builds vcsim with Go"]
fn a_listing_has_pages_and_govcs_output_gives_the_same_vms() {
    let Some(vcenter) = Vcenter::start(510) else { return };
    vcenter.shell("govc vm.change -vm DC0_H0_VM0 -e guestinfo.ignition.config.data=boot-secret");
    vcenter.ledger.text("doctor");
    vcenter.ledger.text("scan");
    let from_file = Ledger::new();
    from_file.write("vms.json", vcenter.shell("govc find / -type m | xargs -d '\\n' govc vm.info -json").stdout);
    from_file.text("import vms.json");
    assert_eq!(vcenter.ledger.alive().len(), 510);
    assert_eq!(vcenter.ledger.alive(), from_file.alive());
    assert!(!from_file.keeps("boot-secret"));

    vcenter.ledger.write("password", "wrong");
    vcenter.ledger.refusal("scan");
    assert!(vcenter.ledger.failures().contains("vCenter says"));
}

fn described(number: u32, bios_uuid: &str) -> Value {
    let identity = json!({"instance_uuid": format!("500f1c2e-8d3b-47a1-b6c9-{number:012}"), "bios_uuid": bios_uuid});
    json!({"name": format!("web-{number}"), "power_state": "POWERED_ON", "identity": identity})
}

#[test]
fn two_machines_on_copies_that_share_a_bios_uuid_are_no_double_claim() {
    let shared = "420f5a77-19c4-4be2-a0d3-6e81f29b7c45";
    let machines =
        ["web-a", "web-b"].map(|name| machine(name, at("08:00"), &format!("vsphere://{}", shared.to_uppercase())));
    let ledger = Ledger::new();
    for time in ["09:00", "10:00"] {
        let flags = format!("--complete --observed-at {}", at(time));
        ledger.import(json!([described(1, shared), {"value": described(2, shared)}]), &flags);
        ledger.import(list(&machines.each_ref()), &format!("--cluster prod {flags}"));
    }
    assert_eq!(ledger.findings(), NOTHING);
    assert_eq!(ledger.json("leaks")["balance"]["claimed"], 2);

    ledger.write("list.json", json!([{"vm": "vm-80", "name": "web-1", "power_state": "POWERED_ON"}]).to_string());
    assert!(ledger.refusal("import list.json").contains("lacks the VMs' UUIDs"));
}
