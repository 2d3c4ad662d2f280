//! What things cost with no configuration, and the filters and orders that go by it.

use serde_json::json;

use super::with_these;
use crate::harness::{Json, Ledger, NOTHING, Server, at};
use crate::sources::aws::{CALLER, Instance};

/// By the list, they cost 70.08 and 140.16 USD a month.
fn orphans() -> [Instance; 4] {
    let orphan = |id, launched| Instance::of_karpenter(id, at(launched));
    [
        orphan("i-1", "07:00").tag("Team", "web").tag("Name", "b"),
        orphan("i-2", "08:00").of_type("m5.xlarge").tag("team", "data").tag("Name", "a"),
        orphan("i-3", "07:30").of_type("z9.huge").tag("team", "web"),
        orphan("i-4", "07:45").now("stopped"),
    ]
}

#[test]
fn leaks_are_priced_by_the_list_the_dearest_first_and_by_team() {
    let ledger = with_these("", &orphans());
    let leaks = ledger.json("leaks");
    let cost = json!({"per_hour": 0.288, "per_month": 210.24, "currency": "USD", "basis": "estimated", "unpriced_vms": 2, "unpriced_resources": 0, "other_currencies": []});
    assert_eq!(leaks["cost"], cost);
    assert_eq!(leaks["teams"].column("team"), ["data", "web", "-"]);

    let table = ledger.text("leaks");
    let position = |words| table.find(words).unwrap_or_else(|| panic!("no {words} in {table}"));
    assert!(position("m5.xlarge  us-west-2") < position("m5.large ") && position("m5.large ") < position("z9.huge"));
    position("Team data. Launched by user/deployer.");
    position("Wasted: 210.24 USD a month (estimated), and 2 VMs with no price");
    assert!(ledger.text("leaks -o csv").contains(&format!("m5.xlarge,us-west-2,{CALLER},0.192,140.16,USD,estimated")));
    assert!(ledger.text("show i-2").contains("140.16 USD a month (estimated)"));
    assert_eq!(["i-3", "i-4"].map(|id| ledger.vm(id)["cost"].take()), [json!(null), json!(null)]);

    let plan = ledger.text(&format!("plan --at {} -l team=data", at("08:30")));
    assert!(
        plan.contains("They save 140.16 USD a month, estimated.") && plan.contains("It costs 140.16 USD a month"),
        "{plan}"
    );
    let report = ledger.text(&format!("replay --from {} --to {} --report -", at("07:00"), at("09:00")));
    assert!(report.contains("**Cost:** 140.16 USD a month (estimated)"), "{report}");

    let server = Server::start(&ledger, "serve");
    let metrics =
        crate::harness::block_on(async { server.request(reqwest::Method::GET, "/metrics").send().await?.text().await })
            .unwrap();
    assert!(
        metrics.contains(r#"vmledger_leak_monthly_cost{team="data",acknowledged="false",currency="USD"} 140.16"#),
        "{metrics}"
    );
}

#[test]
fn currencies_are_never_added_to_each_other() {
    let ledger = with_these("[prices]\ncurrency = 'EUR'\n'm5.large' = 1", &orphans()[..2]);
    assert!(ledger.text("leaks").contains("730.00 EUR and 140.16 USD a month (mixed)"));
    let total = ledger.json(&format!("waste --from {} --to {}", at("08:00"), at("09:00")))["total"].take();
    assert_eq!(
        json!([total["cost"], total["known_cost"], total["currency"], total["other_currencies"][0]["amount"]]),
        json!([null, 1.0, "EUR", 0.192])
    );
}

#[test]
fn lists_are_sorted_and_filtered_alike_by_the_command_and_by_pages_of_the_route() {
    let ledger = with_these("", &orphans());
    let server = Server::start(&ledger, "serve");
    for (query, ids) in [
        ("sort=cost", "i-2 i-1 i-3 i-4"),
        ("sort=age", "i-1 i-3 i-4 i-2"),
        ("sort=name", "i-2 i-1 i-3 i-4"),
        ("type=M5.XLARGE", "i-2"),
        ("region=eu-west-1", ""),
        ("launched_by=Deployer&older_than=75m&sort=age", "i-1 i-3"),
    ] {
        let query = format!("{query}&at={}", at("09:00"));
        let flags = format!("--{}", query.replace('&', " --").replace('_', "-"));
        let expected = Vec::from_iter(ids.split_whitespace().map(|id| format!("aws:{id}")));
        assert_eq!(ledger.json(&format!("vms --standing orphaned {flags}")).column("id"), expected, "{flags}");

        let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = server.ask(&format!("/v1/vms?standing=orphaned&limit=1&{query}{after}")).ok();
            paged.extend(page.column("id").into_iter().map(String::from));
            cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
        }
        assert_eq!(paged, expected, "{query}");
        for leaks in [ledger.json(&format!("leaks {flags}")), server.ask(&format!("/v1/leaks?{query}")).ok()] {
            let vms = Vec::from_iter(leaks.items().iter().map(|finding| finding["vms"][0].text()));
            assert_eq!(
                (vms.len(), vms.first().copied()),
                (expected.len(), expected.first().map(String::as_str)),
                "{query}"
            );
        }
    }
    assert_eq!(ledger.findings_with(&format!("--since {}", at("08:31"))), NOTHING);
    assert_eq!(ledger.findings_with(&format!("--since {}", at("08:30"))).len(), 4);
}

#[test]
fn waste_is_added_up_by_anything_and_acknowledged_hours_stand_apart() {
    let ledger = with_these("team_tag = 'Name'", &orphans());
    ledger.text("ack i-1 --reason 'the vendor wants it'");
    let waste = |by: &str| ledger.json(&format!("waste --from {} --to now --by {by}", at("08:00")));
    assert_eq!(waste("team").column("name"), ["a", "b", "-"]);
    assert_eq!(waste("type").column("name"), ["m5.xlarge", "m5.large", "z9.huge"]);
    assert_eq!(waste("launcher").column("name"), [CALLER]);
    assert_eq!(waste("tag:team").column("name"), ["data", "-", "web"]);
    let by_vm = waste("vm");
    let is_acknowledged = |row: &serde_json::Value| row["acknowledged_vm_hours"] == row["vm_hours"];
    assert_eq!(
        Vec::from_iter(by_vm.items().iter().filter(|row| is_acknowledged(row)).map(|row| row["name"].text())),
        ["aws:i-1"]
    );
    assert_eq!(ledger.run("waste --by colour").status, 2);
}

#[test]
fn what_nothing_owns_is_worth_a_look_and_the_rule_that_is_printed_works() {
    let ledger = Ledger::new();
    let mut vms = Vec::from_iter((0..70).map(|number| Instance::new(&format!("i-{number}"), at("07:00"))));
    vms.push(Instance::new("i-gpu", at("01:00")).of_type("p3.2xlarge").tag("Name", "Packer Builder"));
    vms.push(Instance::new("i-kept", at("01:00")).of_type("p3.16xlarge").tag("vmledger-keep", ""));
    ledger.trail(&[vms[70].launch()]);
    ledger.import(crate::sources::aws::describe(&Vec::from_iter(&vms)), "--complete --observed-at now");

    let look = ledger.json("leaks")["worth_a_look"].take();
    assert_eq!(json!([look["vms"], look["cost"]["per_hour"]]), json!([71, 9.78]));
    assert_eq!(look["dearest"].column("id"), ["aws:i-gpu", "aws:i-0", "aws:i-1", "aws:i-10", "aws:i-11"]);
    let table = ledger.text("leaks --check");
    assert!(table.starts_with("No leaks.") && table.contains("2,233.80 USD  user/deployer"), "{table}");
    assert_eq!(ledger.text("leaks --check --quiet"), "");

    ledger.write("vmledger.toml", &table[table.find("[[owner]]").unwrap()..table.find("\"6h\"").unwrap() + 4]);
    assert_eq!(ledger.findings(), ["confirmed orphan (expired): i-gpu"]);
}
