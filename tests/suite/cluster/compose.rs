//! Starts what `docker-compose.yml` would, with its commands and environment, and without containers.

use std::process::Command;

use reqwest::Method;
use serde_json::Value;

use super::launch;
use super::peers::{Kafka, Node, Postgres, programs};
use crate::harness::{Answer, Json, Ledger, Run, Server, free_port, repository};

const TOKEN: &str = "a-token-of-this-test";
const PASSWORD: &str = "a-password-of-this-test";

#[test]
fn its_commands_and_environment_give_a_working_ledger() {
    let Some(programs) = programs() else { return };
    let file = std::fs::read_to_string(repository().join("docker-compose.yml")).unwrap();
    let as_written = serde_saphyr::from_str::<Value>(&file).unwrap()["services"].take();
    for (name, service) in as_written.as_object().unwrap() {
        assert!(service["ports"].items().iter().all(|port| port.text().starts_with("127.0.0.1:")), "{name}");
        let mounts =
            service["volumes"].items().iter().filter_map(|volume| volume.text().strip_prefix("./")?.split(':').next());
        assert!(mounts.into_iter().all(|source| repository().join(source).exists()), "{name}");
        assert!(service["image"].as_str().is_none_or(|image| image.contains(':') && image.contains('.')), "{name}");
    }

    let login = &as_written["postgres"]["environment"];
    let postgres = Postgres::start(login["POSTGRES_USER"].text(), PASSWORD);
    postgres.run("postgres", &format!("CREATE DATABASE {}", login["POSTGRES_DB"].text()));
    postgres.add_reader(login["POSTGRES_DB"].text());

    // Every host becomes loopback, every port a free one, and every volume a path of this machine.
    let (ledger, [inside, controller, host, http]) = (Ledger::new(), [(); 4].map(|()| free_port()));
    let (source, target) = as_written["vmledger"]["volumes"][0].text().trim_end_matches(":ro").split_once(':').unwrap();
    let ports = [(19092, inside), (19093, controller), (9092, host), (8470, http), (5432, postgres.port)];
    let localised = |text: &str| {
        let text = match text.strip_prefix("${").and_then(|variable| variable.split(':').next()) {
            Some("VMLEDGER_TOKEN") => return TOKEN.into(),
            Some("METRICS_TOKEN") => return format!("{TOKEN}-too"),
            Some("POSTGRES_PASSWORD") => return PASSWORD.into(),
            _ => text
                .replace("0.0.0.0:", "127.0.0.1:")
                .replace("kafka:", "127.0.0.1:")
                .replace("@postgres:", "@127.0.0.1:"),
        };
        let text = ports.iter().fold(text, |text, (old, new)| match text == old.to_string() {
            true => new.to_string(),
            false => text.replace(&format!(":{old}"), &format!(":{new}")),
        });
        text.replace(target, repository().join(source).to_str().unwrap()).replace("/var/lib/kafka/", "")
    };
    let words = |list: &Value| list.items().iter().map(|word| localised(word.text())).collect::<Vec<String>>();
    let environment = |service: &str| {
        let variables = as_written[service]["environment"].as_object().unwrap().iter();
        variables.map(|(name, value)| (name.clone(), localised(value.text()))).collect::<Vec<_>>()
    };

    // The image makes a property of each such variable.
    let property = |(name, value): (String, String)| {
        format!("{}={value}", name["KAFKA_".len()..].to_lowercase().replace('_', "."))
    };
    let properties: Vec<String> = environment("kafka").into_iter().map(property).collect();
    let _kafka = Kafka::when_ready(vec![Node::start(host, controller, &properties)]);

    let mut command = Command::new(env!("CARGO_BIN_EXE_vmledger"));
    command.args(words(&as_written["vmledger"]["command"])).env_clear().envs(environment("vmledger"));
    let server = Server::of(&ledger, &mut command);

    for service in ["kafka", "postgres", "vmledger"] {
        let check = words(&as_written[service]["healthcheck"]["test"]);
        let mut command = match check[1].as_str() {
            "/opt/kafka/bin/kafka-topics.sh" => {
                let mut java = Command::new("java");
                java.arg("-cp").arg(programs.join("libs/*")).arg("org.apache.kafka.tools.TopicCommand");
                java
            }
            "pg_isready" => Command::new(programs.join("postgres/pg_isready")),
            program => Command::new(program),
        };
        assert_eq!(Run::of(command.args(&check[2..]).env("no_proxy", "*")).status, 0, "{service}");
    }
    assert_eq!(server.ask("/v1/leaks").status, 401);
    Answer::to(server.request(Method::POST, "/v1/events?wait=true").bearer_auth(TOKEN).json(&launch("i-1"))).ok();
    let client = ledger.with_env([("VMLEDGER_SERVER", server.url.as_str()), ("VMLEDGER_TOKEN", TOKEN)]);
    assert_eq!(client.json("vms").column("id"), ["aws:i-1"]);
    let is_readable =
        "SELECT count(*) FROM information_schema.table_privileges WHERE grantee = 'grafana' AND table_name = 'vms'";
    assert_eq!(postgres.run("vmledger", is_readable), [1]);
    assert!(![TOKEN, PASSWORD].iter().any(|secret| server.process.output().contains(secret)));
}
