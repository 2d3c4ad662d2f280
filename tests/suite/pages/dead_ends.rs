//! A page that cannot show what was asked says why, and keeps what was typed.

use serde_json::json;

use super::{ON_CALL, guarded};
use crate::forensics::with_orphans;
use crate::harness::browser::{Browser, ENTER};
use crate::harness::{Json, Ledger, NOTHING, Server, eventually};

fn value_of(browser: &Browser, field: &str) -> serde_json::Value {
    browser.evaluate(&format!("document.querySelector('main [name={field}]').value"))
}

#[test]
fn a_filter_matches_however_it_is_typed_or_says_that_nothing_does() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 1);
    let server = Server::start(&ledger, "serve");
    for (query, heading) in [
        ("provider=AWS", "1 open finding"),
        ("cluster=prod+", "1 open finding"),
        ("provider=MAAS", "Nothing matches this filter"),
        ("cluster=prdo", "Nothing matches this filter"),
        ("kind=ghost", "No leaks of the kind ghost"),
    ] {
        browser.open(&format!("{}/?{query}", server.url));
        browser.sees("h1", heading);
    }
    assert_eq!(ledger.findings_with("--provider AWS --cluster 'prod '").len(), 1);

    browser.click("Time and filters");
    let suggested = "[...document.querySelector('[name=cluster]').list.options].map(it => it.value)";
    eventually("it suggests the cluster", || (browser.evaluate(suggested) == json!(["prod"])).then_some(()));
}

#[test]
fn search_finds_clusters_and_launchers_and_its_list_has_a_total() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 120);
    let server = Server::start(&ledger, "serve");
    for (search, total) in [
        ("+i-120+", "1 VM, for 70.08 USD a month"),
        ("PROD", "121 VMs"),
        ("user/deployer", "120 VMs, for 8,409.60 USD"),
    ] {
        browser.open(&format!("{}/vms?search={search}", server.url));
        browser.sees("main h2", total);
    }
    browser.open(&format!("{}/vms/i-1", server.url));
    browser.click("arn:aws:iam");
    browser.sees("main h2", "120 VMs");
    browser.click("Sources");
    browser.sees("main", "kubernetes:prod");
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn a_bad_time_selector_or_reason_keeps_its_form() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 1);
    let server = Server::start(&ledger, "serve");
    browser.open(&format!("{}/vms?at=yesterday&selector=team%3Dweb", server.url));
    browser.sees("[role=alert]", "\"yesterday\" is not a time");
    assert_eq!(value_of(&browser, "selector"), "team=web");
    browser.fill("selector", "a in (");
    browser.fill("at", &format!("2026-02-10 08:20{ENTER}"));
    browser.sees("[role=alert]", "selector");
    browser.fill("selector", &format!("!team{ENTER}"));
    browser.sees("#chips", "2026-02-10T08:20:00Z");

    let finding = format!("{}/findings/{}", server.url, ledger.json("leaks")["items"][0]["id"].text());
    browser.open(&format!("{finding}?at=2026-02-10T08:20:00Z"));
    browser.sees("[role=alert]", "had not opened yet at 2026-02-10T08:20:00Z; it opened at 2026-02-10T08:30:00Z");
    browser.click("See it as it is today");
    browser.fill("by", "the night shift");
    browser.fill("reason", &format!("  {ENTER}"));
    browser.sees("[role=alert]", "Nothing was saved: give a `reason`");
    assert_eq!(value_of(&browser, "by"), "the night shift");
    browser.fill("reason", &format!("for the vendor{ENTER}"));
    browser.sees("#acknowledge", "acknowledged by the night shift");
}

#[test]
fn a_wrong_token_or_an_ended_session_loses_nothing() {
    let Some(browser) = Browser::start() else { return };
    let (ledger, server) = guarded();
    browser.open(&format!("{}/findings/{}", server.url, ledger.json("leaks")["items"][0]["id"].text()));
    browser.type_into("token", &format!("not-a-token{ENTER}"));
    browser.sees("[role=alert]", "Refused: the service does not know this token");
    browser.type_into("token", &format!("{ON_CALL}{ENTER}"));
    browser.sees("h1", "orphan");

    browser.forget_cookies();
    browser.type_into("until", "a week");
    browser.type_into("reason", &format!("for the vendor & <b>us</b>{ENTER}"));
    browser.sees("[role=alert]", "nothing was saved");
    browser.type_into("token", &format!("{ON_CALL}{ENTER}"));
    browser.sees("[role=alert]", "has not been saved yet");
    assert_eq!([value_of(&browser, "reason"), value_of(&browser, "until")], ["for the vendor & <b>us</b>", "7d"]);
    assert_eq!(ledger.findings().len(), 1);
    browser.click("Acknowledge");
    browser.sees("#acknowledge", "acknowledged by on-call");
}

#[test]
fn an_empty_ledger_says_where_it_is() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Ledger::new();
    let server = Server::start(&ledger, "serve");
    browser.open(&server.url);
    browser.sees(".lead", &format!("It is kept in the folder {}", ledger.path("data").display()));
}
