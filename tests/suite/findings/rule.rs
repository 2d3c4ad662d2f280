use model::ResourceKind::Disk;
use serde_json::json;

use super::Worker;
use crate::harness::{Json, Ledger, NOTHING, at, repository};
use crate::sources::aws::Instance;
use crate::sources::resources::{Resource, Site};

const LONG_STOPPED: &str = r#"
[[rule]]
name = "long-stopped"
when = 'vm.state == "stopped" && vm.standing == "unowned"'
for = "2h"
message = "Stopped, and still paying for its disks"
"#;

fn rule(when: &str) -> String {
    format!("[[rule]]\nname = 'it'\nwhen = {}\n", json!(when))
}

fn stopped_since_nine(ledger: &Ledger) -> Instance {
    let vm = Instance::new("i-7", at("07:00"));
    ledger.list_vms("08:00", &[&vm]);
    ledger.list_vms("09:00", &[&vm.now("stopped")]);
    ledger.list_vms("10:55", &[&vm.now("stopped")]);
    vm
}

#[test]
fn opens_at_a_read_after_its_period_and_applies_to_the_past() {
    let ledger = Ledger::new();
    let vm = stopped_since_nine(&ledger);
    ledger.list_vms("11:30", &[&vm.now("stopped")]);
    ledger.list_vms("12:00", &[&vm]);
    ledger.write("vmledger.toml", LONG_STOPPED);
    let open_at = |clock| ledger.findings_with(&format!("--at {}", at(clock)));
    assert_eq!([open_at("11:29"), open_at("11:30"), open_at("12:00")], [vec![], vec!["confirmed rule: i-7"], vec![]]);
    let finding = &ledger.json("leaks --all")["items"][0];
    assert_eq!(json!([finding["rule"], finding["since"]]), json!(["long-stopped", at("09:00")]));
    assert!(finding["summary"].text().ends_with(": Stopped, and still paying for its disks."), "{finding}");
}

#[test]
fn a_plan_acts_on_it_only_when_it_is_named_and_never_on_a_vm_that_is_held() {
    let (ledger, worker) = (Ledger::configured(&rule("vm.instance_type == 'm5.large' ")), Worker::new(1, "07:00"));
    ledger.list_vms("08:00", &[&worker.vm, &Instance::new("i-7", at("07:00"))]);
    ledger.list_cluster("08:00", &[&worker.claim, &worker.node]);
    let steps = |named: &str| {
        let plan = ledger.json(&format!("plan {named} --at {}", at("08:01")));
        let mut steps: Vec<String> =
            plan.items().iter().map(|step| format!("{} {}", step["vm"].text(), step["withheld"])).collect();
        steps.sort();
        steps
    };
    assert_eq!(steps(""), [r#"aws:i-1 "unnamed""#, r#"aws:i-7 "unnamed""#]);
    assert_eq!(steps("it"), [r#"aws:i-1 "held""#, "aws:i-7 null"]);
}

#[test]
fn one_about_resources_deletes_only_those_that_are_unused() {
    let ledger = Ledger::configured(&rule("resource.size_gib >= 100"));
    let disk = |number| Resource::new(Site::AWS, Disk, number, at("07:00"));
    ledger.list_resources(
        "08:00",
        Site::AWS,
        Disk,
        &[&disk(1), &Resource { attachment: Some(("i-7".into(), true)), ..disk(2) }],
    );
    assert_eq!(ledger.findings(), ["confirmed rule: vol-00000001", "confirmed rule: vol-00000002"]);
    let script = ledger.text(&format!("plan it --at {}", at("08:01")));
    assert!(
        script.contains("delete-volume --volume-id vol-00000001") && !script.contains("--volume-id vol-00000002"),
        "{script}"
    );
}

#[test]
fn one_that_cannot_be_right_is_refused_with_its_line() {
    for (when, problem) in [
        ("vm.state ==", "does not compile"),
        ("vm.stat == \"stopped\"", "`vm` has no field `stat`"),
        ("vm.state == stopped", "names `stopped`"),
        ("vm.name.startswith(\"a\")", "no function `startswith`"),
        ("vm.name == resource.name", "just one of"),
    ] {
        let refusal = Ledger::configured(&rule(when)).refusal("leaks");
        assert!(refusal.contains("line 3: ") && refusal.contains(problem), "{refusal}");
    }
    assert!(Ledger::configured(&rule("vm.alive").repeat(2)).refusal("leaks").contains("needs a `name` of its own"));
}

#[test]
fn one_that_fails_on_some_vm_is_a_blind_spot_and_where_says_so_first() {
    let ledger = Ledger::configured(&rule("vm.tags.env == \"dev\""));
    let [tagged, bare] = [Instance::new("i-1", at("07:00")).tag("env", "dev"), Instance::new("i-2", at("07:00"))];
    ledger.list_vms("08:00", &[&tagged, &bare]);
    assert_eq!(ledger.findings(), ["confirmed rule: i-1"]);
    assert!(ledger.gaps("rule")[0]["message"].text().starts_with("the rule it fails on aws:i-2: "));
    assert!(ledger.refusal(r#"vms --where 'vm.tags.env == "dev"'"#).contains("`where` fails on aws:i-2"));
    assert_eq!(ledger.json("vms --where '!has(vm.tags.env)'").column("id"), ["aws:i-2"]);

    ledger.list_vms("09:00", &[&tagged]);
    assert!(ledger.gaps("rule").is_empty());
}

#[test]
fn a_rule_sees_each_field_as_the_json_has_it() {
    let (ledger, worker) = (Ledger::new(), Worker::new(1, "07:00"));
    ledger.trail(&[worker.vm.launch()]);
    ledger.list_vms("08:00", &[&worker.vm]);
    ledger.list_cluster("08:00", &[&worker.claim, &worker.node]);
    let disk = Resource {
        attachment: Some(("i-1".into(), true)),
        cluster: Some("prod".into()),
        ..Resource::new(Site::AWS, Disk, 1, at("07:00"))
    };
    ledger.list_resources("08:00", Site::AWS, Disk, &[&disk]);
    let mut rules = Vec::new();
    for (variable, list) in [(engine::VM, "vms"), (engine::RESOURCE, "resources")] {
        let (item, name) = (ledger.json(list)["items"][0].take(), variable.name);
        for field in variable.fields {
            rules.push(format!(
                "[[rule]]\nname = '{name}.{field}'\nwhen = '{name}.{field} == {}'\n",
                item.get(field).unwrap()
            ));
        }
    }
    ledger.write("vmledger.toml", rules.concat());
    assert_eq!(ledger.json("leaks").items().len(), rules.len(), "{}", ledger.text("leaks -o csv"));
}

#[test]
fn the_manuals_rules_fail_on_nothing_that_is_bare() {
    let manual = std::fs::read_to_string(repository().join("docs/configuration.md")).unwrap();
    let rules: String = manual
        .split("```")
        .filter_map(|block| block.strip_prefix("toml\n"))
        .filter(|block| block.starts_with("[[rule]]"))
        .collect();
    assert_eq!(rules.matches("[[rule]]").count(), 5);
    let ledger = Ledger::configured(&rules);
    ledger.import(
        json!({"Reservations": [{"Instances": [{"InstanceId": "i-1", "State": {"Name": "running"}}]}]}),
        "--observed-at now",
    );
    ledger.import(json!({"Addresses": [{"AllocationId": "eipalloc-1"}]}), "--observed-at now");
    assert!(ledger.gaps("rule").is_empty());
    assert_eq!(ledger.findings(), NOTHING);
}
