//! One process sends the notifications, and another goes on where it left off.

use rustix::process::Signal;

use super::{Peers, Site};
use crate::harness::{Ledger, Server, eventually};
use crate::notices::{Alertmanager, Inbox, alerts, leak, read, until_settled, until_told, webhook};

#[test]
fn a_leak_and_its_closing_are_told_once_across_a_change_of_projector() {
    let (files, inbox, behind_alertmanager) = (Ledger::new(), Inbox::start(), Inbox::start());
    let (Some(peers), Some(alertmanager)) = (Peers::shared(), Alertmanager::start(&files, &behind_alertmanager)) else {
        return;
    };
    let ledger = Site::on(peers).ledger("");
    ledger.write("vmledger.toml", webhook(&inbox, &ledger) + &alertmanager.entry());
    read(&ledger, &[]);
    let mut first = Server::start(&ledger, "serve");
    first.until_projector();
    first.process.until("it sends", |process| process.output().contains("now sends").then_some(()));
    let second = Server::start(&ledger, "serve");

    read(&ledger, &[&leak("i-1")]);
    until_told(&inbox, &["finding.opened"]);
    until_settled(&ledger, 2);
    assert!(!second.process.output().contains("now sends"));
    first.process.stop(Signal::KILL);
    second.until_projector();
    ledger.text("rebuild");

    read(&ledger, &[]);
    until_told(&inbox, &["finding.opened", "finding.closed"]);
    eventually("the alert is resolved", || (alerts(&behind_alertmanager) == ["firing", "resolved"]).then_some(()));
}
