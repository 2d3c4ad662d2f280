//! The release archive and the Debian package, built around the binary under test.

use std::fs;
use std::process::Command;

use crate::harness::{Ledger, NOTHING, Run, Server, block_on, installed, repository};

#[test]
fn the_package_and_the_archive_hold_all_that_is_needed_to_run() {
    let Some(_) = installed("dpkg") else { return };
    let home = Ledger::new();
    let shell = |script: &str| {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).current_dir(home.path("")).env("REPOSITORY", repository());
        let run = Run::of(command.env("BINARY", env!("CARGO_BIN_EXE_vmledger")));
        assert_eq!(run.status, 0, "{script}: {run:?}");
        run.stdout
    };
    shell(r#""$REPOSITORY/deploy/package/build"; cd dist; sha256sum --check SHA256SUMS"#);
    shell("dpkg-deb --extract dist/*.deb root; tar --extract --file dist/*.tar.gz; diff --recursive root vmledger-*/");
    assert!(shell("dpkg-deb --field dist/*.deb Depends").contains("libc6"));
    assert!(shell("zcat root/usr/share/man/man1/vmledger-import.1.gz").contains(r"\-\-observed\-at"));
    let completing = "source root/usr/share/bash-completion/completions/vmledger
        COMP_WORDS=(vmledger lea) COMP_CWORD=1; _vmledger vmledger lea vmledger; echo $COMPREPLY";
    assert_eq!(shell(completing), "leaks\n");

    // The unit's own command, with its paths moved under the folder.
    let unit = fs::read_to_string(home.path("root/usr/lib/systemd/system/vmledger.service")).unwrap();
    let start = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart"))
        .unwrap()
        .replace(['=', ' '], " ")
        .replace(" /", " root/");
    let words: Vec<&str> = start.split_whitespace().chain(["--listen", "127.0.0.1:0"]).collect();
    let server =
        Server::of(&home, Command::new(home.path(words[0])).args(&words[1..]).env_clear().current_dir(home.path("")));
    let page =
        block_on(async { server.request(reqwest::Method::GET, "/").send().await.unwrap().text().await.unwrap() });
    assert!(page.contains("<title>"), "{page}");
}

#[test]
fn the_example_configuration_is_sound_with_every_line_turned_on() {
    let example = fs::read_to_string(repository().join("deploy/package/vmledger.toml")).unwrap();
    let lines =
        example.lines().map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line));
    let turned_on = Vec::from_iter(lines).join("\n");
    assert!(turned_on.contains("\n[[source]]"));
    assert_eq!(Ledger::configured(&turned_on).findings(), NOTHING);
}
