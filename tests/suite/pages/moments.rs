//! A page keeps to the time that it is about.

use std::time::Duration;

use model::Time;

use crate::findings::Worker;
use crate::forensics::with_orphans;
use crate::harness::browser::{Browser, END, ENTER, HOME};
use crate::harness::{Json, Ledger, NOTHING, Server, at, now};
use crate::sources::aws::{Instance, describe};
use crate::sources::kubernetes::list;

const WINDOW: &str = "from=2026-02-10T07:50:00Z&to=2026-02-10T08:40:00Z";

#[test]
fn neither_the_form_nor_the_slider_cuts_the_milliseconds() {
    let Some(browser) = Browser::start() else { return };
    let (ledger, worker) = (Ledger::new(), Worker::new(0, "06:00"));
    let orphan = Instance::of_karpenter("i-1", at("08:00"));
    let read = "--complete --observed-at 2026-02-10T08:30:00.750Z";
    ledger.import(describe(&[&orphan, &worker.vm]), read);
    ledger.import(list(&[&worker.claim, &worker.node]), &format!("{read} --cluster prod"));
    let server = Server::start(&ledger, "serve");

    browser.open(&format!("{}/replay?to=2026-02-10T08:30:00.750Z", server.url));
    browser.click("Show");
    browser.sees("#moment .tiles", "1\norphaned");
    assert!(browser.address().contains("from=") && browser.address().ends_with("to=2026-02-10T08:30:00.750Z"));
    browser.open(&format!("{}/replay?from=2026-02-10T08:00:00Z&to=2026-02-10T08:30:00.750Z", server.url));
    browser.type_into("time", HOME);
    browser.sees("#moment .tiles", "0\norphaned");
    browser.press(END);
    browser.sees("#moment .tiles", "1\norphaned");
}

#[test]
fn the_replay_shows_the_blind_spots_of_its_moment_and_keeps_that_moment() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 1);
    let server = Server::start(&ledger, "serve");
    browser.open(&format!("{}/replay?{WINDOW}", server.url));
    assert_eq!(browser.texts("#coverage"), NOTHING);
    browser.click("2026-02-10 08:00:00");
    browser.sees("#coverage", "has never been listed");
    assert_eq!(browser.texts("#loading"), [""]);

    let is_kept = || {
        browser.sees("#clock", "2026-02-10 08:00:00");
        assert!(WINDOW.split('&').all(|end| browser.address().contains(end)), "{}", browser.address());
    };
    browser.click("Time and filters");
    browser.fill("provider", &format!("aws{ENTER}"));
    browser.sees("#chips", "aws");
    is_kept();
    browser.click("VMs");
    browser.sees("h1", "VMs");
    browser.click("Replay");
    is_kept();
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn an_age_in_an_address_becomes_a_time() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 1);
    let server = Server::start(&ledger, "serve");
    let start = now();
    browser.open(&format!("{}/replay?from=2h&at=40m", server.url));
    let address = browser.address();
    let times =
        Vec::from_iter(address.split(['?', '&']).skip(1).map(|pair| Time::parse(pair.split_once('=').unwrap().1)));
    for (time, minutes) in <[_; 3]>::try_from(times).expect(&address).into_iter().zip([120, 40, 0]) {
        assert!((start..=now()).contains(&(time.expect(&address) + Duration::from_mins(minutes))), "{address}");
    }
}

#[test]
fn a_storys_line_and_its_evidence_open_at_the_replays_time() {
    let Some(browser) = Browser::start() else { return };
    let ledger = with_orphans("", 1);
    let before_the_end = now();
    let orphan = Instance::of_karpenter("i-1", at("08:00"));
    ledger.trail(&[orphan.termination(at("08:35"))]);
    let server = Server::start(&ledger, "serve");

    browser.open(&format!("{}/replay?{WINDOW}&at=2026-02-10T08:10:00Z", server.url));
    browser.evaluate("document.querySelector('.timeline a[href^=\"/vms/aws:i-1\"]').click()");
    browser.sees("#chips", "2026-02-10T08:10:00Z");
    browser.sees(".eyebrow", "VM aws:i-1");
    assert!(!browser.texts("dl")[0].contains("Ended"));

    let events = ledger.json("events --subject i-1");
    let end = events.items().last().unwrap()["id"].text();
    browser.open(&format!("{}/evidence/{end}?of=aws:i-1&known_at={before_the_end}", server.url));
    browser.sees("[role=alert]", "did not know of an event");
    browser.open(&format!("{}/evidence/{end}?of=aws:i-1&at=2026-02-10T08:10:00Z", server.url));
    browser.sees(".notice", "This had not happened yet");
}
