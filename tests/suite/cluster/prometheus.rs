//! A real Prometheus with the project's own configuration and rules.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::forensics::with_orphans;
use crate::harness::{
    Answer, Json, Ledger, Process, Run, Server, block_on, client, eventually, free_port, installed, repository,
};

pub struct Prometheus {
    url: String,
    _process: Process,
}

fn folder() -> PathBuf {
    repository().join("deploy/prometheus")
}

impl Prometheus {
    pub fn scraping(server: &Server, token: &str, ledger: &Ledger) -> Option<Self> {
        let (programs, address) = (installed("prometheus")?, format!("127.0.0.1:{}", free_port()));
        let configuration = fs::read_to_string(folder().join("prometheus.yml")).unwrap();
        let configuration =
            configuration.replace("vmledger:8470", &server.url["http://".len()..]).replace("/run/secrets/", "");
        ledger.write("prometheus/prometheus.yml", configuration.replace("30s", "2s"));
        ledger.write("prometheus/rules.yml", fs::read(folder().join("rules.yml")).unwrap());
        ledger.write("prometheus/metrics-token", token);
        let mut command = Command::new(programs.join("prometheus"));
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address={address}"),
        ]);
        let mut process = Process::start(command.current_dir(ledger.path("prometheus")), &ledger.path(""));
        process.until("it is ready", |process| process.output().contains("ready to receive").then_some(()));
        Some(Self { url: format!("http://{address}"), _process: process })
    }

    /// Waits until the expression has a value, and gives each series. A busy machine lets some scrapes time out, so it
    /// asks about the time of one that did not.
    pub fn query(&self, expression: &str) -> Value {
        let ask = |parameters: &[(&str, &str)]| {
            let request = client().get(format!("{}/api/v1/query", self.url)).query(parameters);
            Some(Answer::to(request).ok()["data"]["result"].take()).filter(|series| !series.items().is_empty())
        };
        eventually(&format!("{expression} has a value"), || {
            let scraped = ask(&[("query", "timestamp(up) and up == 1")])?;
            ask(&[("query", expression), ("time", scraped[0]["value"][1].text())])
        })
    }
}

#[test]
fn promtool_passes_the_metrics_the_configuration_and_the_tests_of_the_rules() {
    let Some(programs) = installed("prometheus") else { return };
    let ledger = with_orphans(
        "[prices]\naws = 1\n[[team]]\nname = \"a \\\"b\\\"\\n\\\\\"\nselector = 'karpenter.sh/nodepool'",
        3,
    );
    let server = Server::start(&ledger, "serve");
    server.ask("/v1/vms/i-1").ok();
    server.ask("/i-2");
    let metrics =
        block_on(async { server.request(reqwest::Method::GET, "/metrics").send().await?.text().await }).unwrap();
    assert!(
        metrics.contains(r#"vmledger_http_requests_total{route="/v1/vms/{id}",method="GET",status="200"} 1"#),
        "{metrics}"
    );
    assert!(!["i-1", "i-2", "i-3"].iter().any(|id| metrics.contains(id)), "{metrics}");
    ledger.write("metrics", &metrics);

    for arguments in [
        "check metrics",
        "check config --syntax-only prometheus.yml",
        "check rules rules.yml",
        "test rules rules.test.yml",
    ] {
        let mut command = Command::new(programs.join("promtool"));
        command.args(arguments.split(' ')).current_dir(folder()).stdin(fs::File::open(ledger.path("metrics")).unwrap());
        let run = Run::of(&mut command);
        assert_eq!(run.status, 0, "{arguments}: {run:?}");
    }
}
