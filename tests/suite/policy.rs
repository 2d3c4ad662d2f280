//! One ledger gives one answer, whoever forgets `--config`.

use crate::harness::{Json, Ledger, Server, at};
use crate::sources::aws::Instance;

fn of_team(name: &str) -> String {
    format!("[[team]]\nname = '{name}'\nselector = '!x'\n")
}

/// It has a VM, and a configuration file for each of some teams.
fn ledger() -> Ledger {
    let ledger = Ledger::new().without_config();
    ledger.write("launch", Instance::new("i-1", at("08:00")).launch().to_string());
    ["web", "shop", "a", "b", "c"].iter().for_each(|name| ledger.write(&format!("{name}.toml"), of_team(name)));
    ledger
}

fn team(ledger: &Ledger, flags: &str) -> String {
    ledger.json(&format!("vms {flags}")).column("team").concat()
}

#[test]
fn the_default_file_is_read_unless_another_is_named() {
    let ledger = ledger();
    ledger.text("import launch");
    ledger.write(".config/vmledger/vmledger.toml", of_team("usual"));
    assert_eq!([team(&ledger, ""), team(&ledger, "--config web.toml")], ["usual", "web"]);

    ledger.write(".config/vmledger/vmledger.toml", "colour = 1");
    assert!(ledger.refusal("vms").contains(".config/vmledger/vmledger.toml: line 1"));
    ledger.text("completions bash");
}

#[test]
fn the_ledger_remembers_what_import_or_serve_last_gave_it() {
    let ledger = ledger();
    ledger.text("import launch --config web.toml");
    ledger.text("import launch");
    ledger.text("import launch --config shop.toml --dry-run");
    ledger.write("tokens.toml", "stale_after = '2h'");
    ledger.text("import launch --config tokens.toml");
    assert_eq!([team(&ledger, ""), team(&ledger, "--known-at now"), team(&ledger, "--config tokens.toml")], ["web"; 3]);

    drop(Server::start(&ledger, "serve --config shop.toml"));
    assert_eq!(Server::start(&ledger, "serve").ask("/v1/vms").ok().column("team"), ["shop"]);

    ledger.write("shop.toml", "");
    ledger.text("import launch --config shop.toml");
    assert_eq!(team(&ledger, ""), "-", "a policy that is taken out of its file is gone");
}

#[test]
fn a_query_by_another_policy_answers_by_that_and_disturbs_nothing() {
    let ledger = ledger();
    ledger.text("import launch --config web.toml");
    let own = ledger.store_files();
    for name in ["shop", "a", "b", "c"] {
        assert_eq!(team(&ledger, &format!("--config {name}.toml")), name);
    }
    assert!(own[0].exists());
    assert_eq!((team(&ledger, ""), ledger.store_files().len()), ("web".into(), 3), "two others are kept");
}
