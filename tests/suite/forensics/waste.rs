use serde_json::{Value, json};

use super::{with_orphans, with_these};
use crate::harness::{Json, Ledger, at};
use crate::sources::aws::Instance;

const TEAMS: &str = "[[team]]\nname = 'web'\nselector = 'team=web'\n";

fn waste(ledger: &Ledger, from: &str, to: &str) -> Value {
    ledger.json(&format!("waste --from {} --to {}", at(from), at(to)))
}

#[test]
fn hours_count_from_when_each_orphan_began_and_a_stopped_one_costs_nothing() {
    let orphan = |id| Instance::of_karpenter(id, at("08:00"));
    let (ended, stopped) = (orphan("i-1").tag("team", "web"), orphan("i-2"));
    let ledger =
        with_these(&format!("{TEAMS}[prices]\ncurrency = 'EUR'\nm5.large = 0.5"), &[ended.clone(), stopped.clone()]);
    ledger.trail(&[ended.termination(at("10:00")), stopped.state_change("StopInstances", at("09:00"), "stopped")]);

    let rows = |from, to| {
        Vec::from_iter(
            waste(&ledger, from, to).items().iter().map(|it| json!([it["name"], it["vm_hours"], it["cost"]])),
        )
    };
    assert_eq!(rows("07:00", "12:00"), [json!(["web", 2.0, 1.0]), json!([null, 4.0, 0.5])]);
    assert_eq!(rows("08:06", "08:12"), [json!([null, 0.1, 0.05]), json!(["web", 0.1, 0.05])]);
    assert_eq!(rows("10:00", "11:00"), [json!([null, 1.0, 0.0])]);
    assert!(rows("06:00", "08:00").is_empty());
    let table = ledger.text(&format!("waste --from {} --to {} --by cluster", at("07:00"), at("12:00")));
    assert!(table.contains("prod     2    6.0       0.0        0.0           1.50 EUR  configured"), "{table}");
}

#[test]
fn an_unknown_cost_is_null_and_a_partly_known_one_is_a_floor() {
    let total = |ledger: &Ledger| waste(ledger, "08:00", "10:00")["total"].take();
    let unheard_of = |id| Instance::of_karpenter(id, at("08:00")).of_type("z9.huge");
    let unpriced = total(&with_these("[prices]\n'c5.large' = 1", &[unheard_of("i-1"), unheard_of("i-2")]));
    assert_eq!(
        ["vm_hours", "unpriced_vm_hours", "cost", "known_cost"].map(|it| unpriced[it].as_f64()),
        [Some(4.0), Some(4.0), None, None]
    );
    assert_eq!(total(&with_orphans("[prices]\naws = 1\n'm5.large' = 2\n'aws:m5.large' = 3", 1))["cost"], 6.0);
    assert_eq!(total(&with_orphans("[prices]\naws = 1", 1))["cost"], 2.0);

    let ledger = with_orphans("[prices]\n'm5.large' = 1", 1);
    ledger.trail(&[Instance::of_karpenter("i-7", at("07:00")).fleet_launch()]);
    ledger.list_cluster("07:30", &[&crate::findings::Worker::new(0, "06:00").claim]);
    let mixed = total(&ledger);
    assert_eq!(["suspected_vm_hours", "cost", "known_cost"].map(|it| mixed[it].as_f64()), [Some(0.5), None, Some(2.0)]);
}

#[test]
fn a_price_that_is_no_price_is_refused() {
    for price in ["-1", "'cheap'", "nan", "true"] {
        assert!(
            Ledger::configured(&format!("[prices]\naws = {price}")).refusal("waste").contains("such as 0.096"),
            "{price}"
        );
    }
}
