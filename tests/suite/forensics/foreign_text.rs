//! A VM whose name and tags hold HTML, a formula, shell syntax and terminal escapes stays text everywhere.

use std::process::Command;

use serde_json::json;

use crate::harness::browser::Browser;
use crate::harness::{Json, Ledger, NOTHING, Run, Server, at};
use crate::sources::aws::Instance;
use crate::sources::kubernetes::{self, list, node, node_claim};

const MARKUP: &str = r#"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>"'[a](b)|`c`"#;
const SHELL: &str = "$(touch pwned); `touch pwned` '\" && touch pwned";
const ESCAPES: &str = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\0\ntouch pwned";

/// An orphan at 08:30, with a Node of the given name.
fn hostile(node_name: &str) -> Ledger {
    let name = format!("=cmd|' /C calc'!A0{MARKUP}{SHELL}{ESCAPES}");
    let cluster = format!("kubernetes.io/cluster/{name}");
    let vm = |id| {
        Instance::new(id, at("08:00")).tag(&cluster, "owned").tag("karpenter.sh/nodepool", &name).tag("Name", &name)
    };
    let (orphan, held) = (vm("i-1"), vm("i-2"));
    let ledger = Ledger::new();
    ledger.trail(&[orphan.launch().with(json!({"userIdentity": {"arn": name}}))]);
    ledger.list_vms("08:30", &[&orphan, &held]);
    let nodes = [(node_name, &orphan), ("node-2", &held)].map(|(name, vm)| node(name, at("08:02"), &vm.provider_id()));
    let objects =
        list(&[&kubernetes::not_ready(&nodes[0]), &nodes[1], &node_claim("claim-2", at("08:00"), &held.provider_id())]);
    ledger.import(objects, &format!("--complete --cluster 'my prod' --observed-at {}", at("08:30")));
    ledger
}

fn window() -> String {
    format!("--from {} --to {}", at("07:00"), at("09:00"))
}

#[test]
fn in_tables_csv_and_reports() {
    let ledger = hostile(MARKUP);
    let diff = format!("diff {} {}", at("07:00"), at("09:00"));
    for command in [format!("replay {}", window()), diff, format!("waste {} --by cluster", window()), "plan".into()] {
        for format in ["table", "csv", "json"] {
            let output = ledger.text(&format!("{command} -o {format}"));
            assert!(
                output.contains("calc") && !output.contains(|c| c != '\n' && text::is_control(c)),
                "{command}: {output}"
            );
            assert!(
                format != "csv" || !["\n=", "\"=", ",="].iter().any(|it| output.contains(it)),
                "{command}: {output}"
            );
        }
    }
    let markdown = ledger.text(&format!("replay {} --report -", window()));
    assert!(markdown.contains(r"&lt;img src=x") && markdown.contains(r"\[a\](b)\|\`c\`"), "{markdown}");
    assert!(!markdown.contains(|c| c == '<' || (c != '\n' && text::is_control(c))), "{markdown}");
}

#[test]
fn in_the_commands_that_a_shell_is_given() {
    let ledger = hostile(SHELL);
    for program in ["kubectl", "aws"] {
        ledger.write_program(&format!("bin/{program}"), r#"printf '%s\n' "$@""#);
    }
    // Each guard is run, and is taken to have passed.
    let script = ledger.text(&format!("plan --at {}", at("08:31"))).replace("  test ", "  true ");
    let path = format!("{}:/usr/bin:/bin", ledger.path("bin").display());
    // The second runs its comments too, as zsh does with what is pasted into it.
    for script in [script.clone(), script.replace("# ", ": ")] {
        let run =
            Run::of(Command::new("/bin/sh").args(["-c", &script]).env("PATH", &path).current_dir(ledger.path("")));
        let arguments: Vec<&str> = run.stdout.lines().collect();
        assert_eq!(
            (&arguments[..4], arguments[9], run.status),
            (&["--context", "my prod", "drain", SHELL][..], "i-1", 0),
            "{script}"
        );
    }
    assert!(!ledger.path("pwned").exists());
    for name in ["--all", ESCAPES] {
        assert_eq!(hostile(name).json(&format!("plan --at {}", at("08:31"))).column("withheld"), ["unsafe-name"]);
    }
}

#[test]
fn in_pages_and_the_html_report() {
    let Some(browser) = Browser::start() else { return };
    let ledger = hostile(MARKUP);
    let (server, finding) = (Server::start(&ledger, "serve"), ledger.json("leaks")["items"][0].take());
    ledger.text(&format!("replay {} --report report.html", window()));
    let pages = [
        "/",
        "/vms",
        "/vms/i-1",
        "/replay",
        &format!("/findings/{}", finding["id"].text()),
        &format!("/evidence/{}", finding["evidence"][0].text()),
    ];
    let report = format!("file://{}", ledger.path("report.html").display());
    for url in pages.map(|page| format!("{}{page}", server.url)).into_iter().chain([report]) {
        browser.open(&url);
        browser.sees("main", MARKUP);
        assert_eq!(browser.evaluate("document.querySelectorAll('main :is(img, script)').length"), 0, "{url}");
        assert!(!browser.evaluate("document.body.textContent").text().contains(['\u{1b}', '\u{202e}']), "{url}");
        assert_eq!(browser.complaints(), NOTHING, "{url}");
    }
}
