//! States that are polled: in a folder, with the real OpenTofu; and in moto's S3.

use std::process::Command;

use serde_json::json;

use super::moto::Moto;
use crate::harness::{Json, Ledger, NOTHING, Run, at, installed};
use crate::sources::aws::{self, Instance};
use crate::sources::terraform::{SECRET, instance, state};

const HASTY: &str = "[grace]\norphan = '0s'\nghost = '0s'\n[[source]]\ntype = 'terraform'\n";

fn list_now(ledger: &Ledger, instances: &[&Instance]) {
    ledger.import(aws::describe(instances), &format!("--complete --scope {} --observed-at now", aws::SCOPE));
}

fn with_tofu(ledger: &Ledger, folder: &str, script: &str) -> Run {
    let path = format!("{}:/usr/bin:/bin", installed("opentofu").unwrap().display());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", script]).current_dir(ledger.path(folder)).env_clear();
    let run = Run::of(
        shell
            .env("PATH", path)
            .env("HOME", ledger.path(""))
            .env("TERRAFORM", "tofu")
            .env("AWS_EC2_METADATA_DISABLED", "true"),
    );
    assert_eq!(run.status, 0, "{script}: {run:?}");
    run
}

#[test]
fn a_ghost_is_taken_out_of_its_own_state_alone() {
    let Some(_) = installed("opentofu") else { return };
    let ledger = Ledger::configured(&format!("{HASTY}url = 'stacks'"));
    ledger.write(
        "stacks/web/terraform.tfstate",
        state("web-lineage", &[instance("a", "i-1"), instance("b", "i-2")]).to_string(),
    );
    ledger.write("stacks/db/terraform.tfstate", state("db-lineage", &[instance("b", "i-3")]).to_string());
    let [first, ended, third] = ["i-1", "i-2", "i-3"].map(|id| Instance::new(id, at("07:00")));
    list_now(&ledger, &[&first, &ended, &third]);
    ledger.text("scan");
    list_now(&ledger, &[&first, &third]);
    ledger.text("scan");
    assert_eq!(ledger.findings(), ["confirmed ghost: i-2"]);

    let script = ledger.text("plan");
    assert!(with_tofu(&ledger, "stacks/db", &script).stderr.contains("Passed over"), "{script}");
    with_tofu(&ledger, "stacks/web", &script);
    ledger.text("scan");
    assert_eq!(ledger.findings(), NOTHING, "{script}");
    assert_eq!(ledger.json("claims").column("vm"), ["aws:i-1", "aws:i-3"]);
}

#[test]
fn what_opentofu_writes_is_read_and_its_encrypted_state_is_a_failure() {
    let Some(_) = installed("opentofu") else { return };
    let ledger = Ledger::configured(&format!("{HASTY}url = 'stacks'"));
    let data = format!("resource \"terraform_data\" \"it\" {{\n input = \"{SECRET}\"\n}}\n");
    ledger.write("stacks/plain/main.tf", &data);
    with_tofu(
        &ledger,
        "stacks/plain",
        "tofu init; tofu show -json > empty; tofu apply -auto-approve; tofu show -json > shown; tofu plan -out saved; tofu show -json saved > plan",
    );
    assert_eq!(ledger.json("import stacks/plain/empty stacks/plain/shown --scope terraform:plain")["skipped"], 1);
    assert!(ledger.refusal("import stacks/plain/plan").contains("this is a plan"));
    ledger.text("scan");
    assert_eq!(ledger.ailments(), NOTHING);

    let encryption = "terraform {\n encryption {\n key_provider \"pbkdf2\" \"it\" {\n passphrase = \"sixteen characters or more\"\n }\n \
        method \"aes_gcm\" \"it\" {\n keys = key_provider.pbkdf2.it\n }\n state {\n method = method.aes_gcm.it\n }\n }\n}\n";
    ledger.write("stacks/secret/main.tf", data + encryption);
    with_tofu(&ledger, "stacks/secret", "tofu init; tofu apply -auto-approve");
    ledger.refusal("scan");
    assert!(
        ledger.failures().contains("secret/terraform.tfstate: record 1: this state is encrypted"),
        "{}",
        ledger.failures()
    );
    assert!(!ledger.keeps(SECRET));
}

#[test]
fn a_vm_that_the_states_must_hold_is_confirmed_only_by_a_read_of_them_all() {
    let Some(moto) = Moto::start() else { return };
    let source = format!("{HASTY}url = 's3://states/prod/'\nowns = 'ManagedBy=terraform'");
    let ledger = Ledger::configured(&source).and_env(moto.variables());
    let managed = |id| Instance::new(id, at("07:00")).tag("ManagedBy", "terraform");
    let vms = [
        managed("i-1"),
        managed("i-2"),
        managed("i-3"),
        managed("i-4").tag("aws:autoscaling:groupName", "web"),
        Instance::new("i-5", at("07:00")),
    ];
    let put =
        |key: &str, content: serde_json::Value| moto.put(&format!("/states/prod/{key}"), content.to_string().into());
    moto.make_bucket("states");
    list_now(&ledger, &vms.each_ref());
    assert!(ledger.run("scan").status == 1 && ledger.failures().contains("has no state"));

    put("web.tfstate", state("one", &[instance("a", "i-1")]));
    put("db", json!({"serial": 1, "lineage": "two", "encrypted_data": "AAAA", "encryption_version": "v0"}));
    ledger.refusal("scan");
    assert_eq!(ledger.findings(), NOTHING);

    put("db", state("two", &[instance("a", "i-2")]));
    put("db.tflock", json!({"Operation": "OperationTypeApply"}));
    ledger.text("scan");
    assert_eq!(ledger.findings(), NOTHING);

    moto.delete("s3", "/states/prod/db.tflock");
    ledger.text("scan");
    list_now(&ledger, &vms.each_ref());
    assert_eq!(ledger.findings(), ["confirmed orphan (never-claimed): i-3"], "{}", ledger.text("leaks"));
    assert!(ledger.text("plan").contains("terminate-instances --instance-ids i-3"), "{}", ledger.text("plan"));
    assert!(ledger.text("doctor --permissions terraform").contains("arn:*:s3:::states/prod/*"));
}
