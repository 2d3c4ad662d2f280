//! Real Kafka and PostgreSQL servers, on free loopback ports.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rustix::process::Signal;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use crate::harness::{Process, Run, block_on, eventually, free_port, installed, repository, script};

pub fn programs() -> Option<PathBuf> {
    installed("kafka-and-postgres")
}

/// One that PostgreSQL's user can enter.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
    folder
}

pub struct Peers {
    pub kafka: Kafka,
    pub postgres: Postgres,
}

impl Peers {
    /// For a test that stops them.
    pub fn own(brokers: usize) -> Option<Self> {
        programs()?;
        Some(Self { kafka: Kafka::of(brokers, brokers), postgres: Postgres::start("postgres", "") })
    }

    /// Only the first broker must stay up.
    pub fn with_one_controller(brokers: usize) -> Option<Self> {
        programs()?;
        Some(Self { kafka: Kafka::of(brokers, 1), postgres: Postgres::start("postgres", "") })
    }

    /// They are started once, and serve the whole run.
    pub fn shared() -> Option<&'static Self> {
        static RUNNING: OnceLock<Option<Peers>> = OnceLock::new();
        programs()?;
        let start = || {
            let peers = Self::own(1)?;
            peers.kafka.nodes[0].process.end_with_the_run();
            peers.postgres.process.end_with_the_run();
            Some(peers)
        };
        RUNNING.get_or_init(start).as_ref()
    }
}

pub struct Kafka {
    /// A node's id is its index plus one.
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub process: Process,
    port: u16,
    command: Command,
    folder: TempDir,
}

impl Node {
    pub fn start(port: u16, controller_port: u16, properties: &[String]) -> Self {
        let (folder, mut command) = (folder(), Command::new(script("kafka")));
        command.arg(programs().unwrap()).arg(folder.path());
        command.args([port, controller_port].map(|port| port.to_string())).args(properties);
        Self { process: Process::start(&mut command, folder.path()), port, command, folder }
    }

    pub fn start_again(&mut self) {
        self.process = Process::start(&mut self.command, self.folder.path());
    }
}

impl Kafka {
    fn of(brokers: usize, controllers: usize) -> Self {
        let ports: Vec<_> = (1..=brokers).map(|id| (id, free_port(), free_port())).collect();
        let voters: Vec<_> =
            ports[..controllers].iter().map(|(id, _, port)| format!("{id}@127.0.0.1:{port}")).collect();
        let node = |&(id, port, controller_port)| {
            let mut properties =
                vec![format!("node.id={id}"), format!("controller.quorum.voters={}", voters.join(","))];
            if id > controllers {
                properties.extend([
                    "process.roles=broker".into(),
                    format!("listeners=PLAINTEXT://127.0.0.1:{port}"),
                    "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT".into(),
                ]);
            }
            Node::start(port, controller_port, &properties)
        };
        Self::when_ready(ports.iter().map(node).collect())
    }

    pub fn when_ready(nodes: Vec<Node>) -> Self {
        let mut kafka = Self { nodes };
        let (client, brokers) = (kafka.config().create::<BaseConsumer>().unwrap(), kafka.nodes.len());
        let are_all_up = |_: &Process| {
            client.fetch_metadata(None, Duration::from_secs(1)).ok().filter(|it| it.brokers().len() == brokers)
        };
        kafka.nodes[0].process.until("every broker is up", are_all_up);
        kafka
    }

    pub fn brokers(&self) -> String {
        self.nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect::<Vec<_>>().join(",")
    }

    pub fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.brokers()).set("allow.auto.create.topics", "false");
        config.set("reconnect.backoff.max.ms", "200").clone()
    }
}

pub struct Postgres {
    pub process: Process,
    pub port: u16,
    login: String,
    command: Command,
    folder: TempDir,
}

impl Postgres {
    pub fn start(user: &str, password: &str) -> Self {
        let (folder, port, mut command) = (folder(), free_port(), Command::new(script("postgres")));
        command.arg(programs().unwrap()).arg(folder.path()).arg(port.to_string());
        command.args(["-c", "fsync=off", "-c", "max_connections=200"]);
        command.envs([("POSTGRES_USER", user), ("POSTGRES_PASSWORD", password)]);
        let process = Process::start(&mut command, folder.path()).ended_by(Signal::QUIT);
        let postgres = Self { process, port, login: format!("{user}:{password}"), command, folder };
        postgres.wait();
        postgres
    }

    /// As after a crash: it has to recover when it starts again.
    pub fn stop(&mut self) {
        self.process.stop(Signal::QUIT);
    }

    pub fn start_again(&mut self) {
        self.process = Process::start(&mut self.command, self.folder.path()).ended_by(Signal::QUIT);
        self.wait();
    }

    fn wait(&self) {
        eventually("PostgreSQL is up", || block_on(PgConnection::connect(&self.url("postgres"))).ok());
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://{}@127.0.0.1:{}/{database}", self.login, self.port)
    }

    /// Makes the role that Grafana reads with. Its password is `reader`.
    pub fn add_reader(&self, database: &str) {
        let mut psql = Command::new(programs().unwrap().join("postgres/psql"));
        psql.args([&self.url(database), "-v", "ON_ERROR_STOP=1", "-f"])
            .arg(repository().join("deploy/grafana/reader.sql"));
        let run = Run::of(psql.env("GRAFANA_DATABASE_PASSWORD", "reader"));
        assert_eq!(run.status, 0, "{}", run.stderr);
    }

    /// The first column of each row, which must be a `bigint`.
    pub fn run(&self, database: &str, statement: &str) -> Vec<i64> {
        block_on(async {
            let mut connection = PgConnection::connect(&self.url(database)).await.unwrap();
            sqlx::query_scalar(AssertSqlSafe(statement)).fetch_all(&mut connection).await.unwrap()
        })
    }
}
