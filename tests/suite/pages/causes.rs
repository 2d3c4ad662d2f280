//! The worst comes first, and a cause has one page, with one plan and one acknowledgement.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::findings::Worker;
use crate::forensics::{with_orphans, with_these};
use crate::harness::browser::{Browser, ENTER};
use crate::harness::{Json, Ledger, NOTHING, Server, at};
use crate::incidents::Incident;
use crate::sources::aws::Instance;

#[test]
fn the_demo_is_recent_and_leads_with_its_dearest_leak_and_a_script() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo");
    let causes = |command| BTreeSet::from_iter(ledger.json(command).column("cause").into_iter().map(String::from));
    assert_eq!(causes("demo --no-serve").len(), causes("demo --no-serve --original-dates").len());
    assert_eq!(demo.ask("/v1/leaks?older_than=4weeks").ok().items().len(), 0);

    browser.open(&demo.url);
    browser.sees("h1", "Over 7,446.00 USD a month: 98 open findings");
    assert_eq!(browser.texts(".findings .cost")[..2], ["4,380.00 USD a month", "2,190.00 USD a month"]);
    browser.type_into("order", "oldest");
    browser.click("Show");
    browser.sees(".findings li", "ghost");
    browser.type_into("kind", "launch-storm");
    browser.click("Show");
    browser.sees("h1", "6,570.00 USD a month: 2 open findings");

    browser.open(&demo.url);
    browser.click("launch-storm");
    browser.sees("#script", "commands for 30 findings, and 0 withheld");
    assert_eq!(browser.texts("#clean-up .notice"), NOTHING);
    assert_eq!(browser.complaints(), NOTHING);
}

/// Too far apart to be a storm.
pub fn ten_orphans() -> Ledger {
    let orphan =
        |number: u64| Instance::of_karpenter(&format!("i-{number}"), at("08:00") - Duration::from_hours(3 * number));
    with_these("", &Vec::from_iter((1..=10).map(orphan)))
}

pub fn one_page_cleans_up_and_acknowledges_all(ledger: &Ledger) {
    let Some(browser) = Browser::start() else { return };
    let server = Server::start(ledger, "serve");
    browser.open(&server.url);
    browser.sees(".findings li", "10 VMs");
    browser.click("orphan");
    browser.sees(".eyebrow", "of 10 findings");
    assert_eq!(browser.texts("tbody tr").len(), 10);
    browser.sees(".checks", "passed for all 10");

    browser.sees("#clean-up .notice", "days old");
    assert_eq!(browser.texts("#script"), NOTHING);
    browser.click("Show the commands anyway");
    browser.sees("#script", "commands for 10 findings");
    browser.sees("#clean-up .notice", "days old");
    let below_the_time = |script: &str| script.trim().split_once('\n').unwrap().1.to_owned();
    let script = below_the_time(&browser.download("Download it"));
    assert_eq!(script, below_the_time(&browser.texts("#script")[0]));
    assert_eq!(script, below_the_time(&ledger.text("plan --max-age 100y")));
    browser.click("Copy the script");
    browser.sees("#copied", "Copied");

    browser.type_into("reason", &format!("for the vendor{ENTER}"));
    browser.sees("#acknowledge", "Acknowledged for 10 findings");
    assert_eq!(ledger.findings(), NOTHING);
    browser.click("Let it show again");
    browser.sees("#acknowledge", "Withdrawn for 10 findings");
    assert_eq!(ledger.findings().len(), 10);
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn a_row_of_ten_opens_all_ten() {
    one_page_cleans_up_and_acknowledges_all(&ten_orphans());
}

#[test]
fn an_acknowledged_storm_is_not_called_no_leaks() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 30);
    ledger.text(&format!("ack {} --reason known", ledger.json("leaks --kind launch-storm")["items"][0]["id"].text()));
    let server = Server::start(&ledger, "serve");
    browser.open(&server.url);
    browser.sees("h1", "No new leaks");
    browser.sees("h1", "; 1 acknowledged (30 VMs)");
}

#[test]
fn a_replay_shows_its_causes_or_counts_the_rest() {
    let Some(browser) = Browser::start() else { return };
    let orphan = |number| {
        Instance::of_karpenter(&format!("i-{number}"), at("08:00") - Duration::from_hours(number))
            .tag("team", &format!("team-{number}"))
    };
    let ledger = with_these("", &Vec::from_iter((1..=125).map(orphan)));
    let server = Server::start(&ledger, "serve");
    for page in ["/", "/replay"] {
        browser.open(&format!("{}{page}", server.url));
        browser.sees(".rest", "And 25 more causes");
        assert_eq!(browser.texts(".findings > li").len(), 100);
    }
}

#[test]
fn a_post_mortem_gives_each_vm_its_launcher_and_each_launch_its_day() {
    let (ledger, worker) = (Ledger::new(), Worker::new(0, "06:00"));
    let day_before = at("07:00") - Duration::from_hours(24);
    let orphans = [("i-1", day_before), ("i-2", at("07:10")), ("i-3", at("07:40"))]
        .map(|(id, at)| Instance::of_karpenter(id, at));
    let mut launches = orphans.each_ref().map(Instance::launch);
    launches[2]["userIdentity"]["arn"] = "arn:aws:iam::011122223333:user/other".into();
    ledger.trail(&launches);
    ledger.list_vms("08:30", &Vec::from_iter(orphans.iter().chain([&worker.vm])));
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);

    ledger.text(&format!("replay --from {} --to {} --report report.md", at("06:30"), at("09:00")));
    let report = std::fs::read_to_string(ledger.path("report.md")).unwrap();
    let launchers = report.lines().find(|line| line.contains("**Launched by:**")).unwrap();
    let [first, second] = <[&str; 2]>::try_from(Vec::from_iter(launchers.split("; "))).expect(launchers);
    assert!(first.contains("user/deployer") && first.ends_with("(aws:i-1, aws:i-2)"), "{launchers}");
    assert!(second.contains("user/other") && second.ends_with("(aws:i-3)"), "{launchers}");
    assert!(report.contains("2026-02-09 07:00:00 to 2026-02-10 07:10:00"), "{report}");
}

#[test]
fn a_replay_and_its_post_mortem_begin_with_the_first_launch() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Incident::named("orphans-from-two-files").played();
    let first = ledger.json("vms --standing orphaned").column("launched_at").into_iter().min().unwrap().to_owned();
    let server = Server::start(&ledger, "serve");
    browser.open(&format!("{}/replay", server.url));
    let began = format!("**Began:** {},", first.replace('T', " ").replace('Z', ""));
    assert!(browser.download("Markdown").contains(&began), "{began} {}", browser.download("Markdown"));
    assert!(browser.download("HTML").contains("<dt>Began</dt>"));
    assert!(browser.evaluate("document.querySelector('[name=from]:not([type=hidden])').value").text() < &*first);

    browser.open(&format!("{}/?provider=aws", server.url));
    browser.click("orphan");
    browser.click("Replay it");
    browser.sees("#moment .findings", "3 VMs");
    assert!(
        browser.address().contains("cluster=") && !browser.address().contains("provider="),
        "{}",
        browser.address()
    );
}
