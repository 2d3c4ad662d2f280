//! Nova's notifications, through a real RabbitMQ.

use std::net::TcpStream;
use std::ops::Range;
use std::process::Command;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection, ExchangeKind};
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Ledger, Process, Server, at, block_on, eventually, free_port, installed};
use crate::sources::openstack::{notification, server};

struct RabbitMq {
    process: Process,
    command: Command,
    url: String,
    _names: Process,
    files: Ledger,
}

impl RabbitMq {
    fn start() -> Option<Self> {
        let (mut command, files) = (Command::new(installed("rabbitmq")?.join("rabbitmq-server")), Ledger::new());
        let [port, names_port, node_port] = [(); 3].map(|()| free_port().to_string());
        let mut names =
            Process::start(Command::new("epmd").args(["-address", "127.0.0.1", "-port", &names_port]), &files.path(""));
        names.until("it listens", |_| TcpStream::connect(format!("127.0.0.1:{names_port}")).ok());
        files.write("rabbitmq.conf", format!("listeners.tcp.1 = 127.0.0.1:{port}\n"));
        files.write("plugins", "[].");
        let paths = [
            ("HOME", ""),
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "log"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "plugins"),
        ];
        command.envs(paths.map(|(name, path)| (name, files.path(path)))).envs([
            ("ERL_EPMD_PORT", &*names_port),
            ("ERL_EPMD_ADDRESS", "127.0.0.1"),
            ("RABBITMQ_NODENAME", "test@localhost"),
            ("RABBITMQ_DIST_PORT", &node_port),
            ("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-kernel inet_dist_use_interface {127,0,0,1}"),
        ]);
        // Its script passes this signal on.
        let process = Process::start(&mut command, &files.path("")).ended_by(Signal::TERM);
        Some(Self { process, command, url: format!("amqp://guest:guest@127.0.0.1:{port}/"), _names: names, files })
    }

    fn restart(&mut self) {
        self.process.stop(Signal::TERM);
        self.process = Process::start(&mut self.command, &self.files.path("")).ended_by(Signal::TERM);
    }

    fn on_a_channel<T>(&self, act: impl AsyncFn(&Channel) -> lapin::Result<T>) -> T {
        let acting = async || {
            let connection = Connection::connect(&format!("{}%2f", self.url), Default::default()).await?;
            let outcome = act(&connection.create_channel().await?).await?;
            connection.close(200, "done".into()).await.map(|()| outcome)
        };
        eventually("RabbitMQ answers", || block_on(acting()).ok())
    }

    /// As Nova does with `amqp_durable_queues`.
    fn announce(&self, servers: Range<usize>) {
        self.on_a_channel(async |channel| {
            let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
            channel.exchange_declare("nova".into(), ExchangeKind::Topic, durable, Default::default()).await?;
            channel.confirm_select(Default::default()).await?;
            for number in servers.clone() {
                let message = notification("create.start", at("08:00"), &server(number, at("08:00")), "building");
                let wrapped = json!({"oslo.version": "2.0", "oslo.message": message.to_string()}).to_string();
                let (key, persistent) =
                    ("versioned_notifications.info".into(), BasicProperties::default().with_delivery_mode(2));
                channel.basic_publish("nova".into(), key, Default::default(), wrapped.as_bytes(), persistent).await?;
            }
            channel.wait_for_confirms().await
        });
    }

    fn waiting(&self) -> u32 {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        self.on_a_channel(async |channel| channel.queue_declare("vmledger".into(), passive, Default::default()).await)
            .message_count()
    }
}

#[test]
fn none_is_lost_across_a_restart_of_either_side() {
    let Some(mut rabbit) = RabbitMq::start() else { return };
    let source = "[[source]]\ntype = 'nova-notifications'\nurl = { env = 'BROKER' }\nevery = '1s'";
    let ledger = Ledger::configured(source).and_env([("BROKER", &rabbit.url)]);
    let until = |vms| eventually(&format!("it has {vms} VMs"), || (ledger.alive().len() == vms).then_some(()));
    rabbit.announce(0..0);
    let mut server = Server::start(&ledger, "serve");
    eventually("it has its queue", || server.ask("/v1/sources").ok()["pollers"].get(0).cloned());
    rabbit.announce(0..10);
    until(10);

    // It is killed with messages in its hands, and more come while both are down.
    server.process.signal(Signal::STOP);
    rabbit.announce(10..300);
    server.process.stop(Signal::KILL);
    rabbit.restart();
    rabbit.announce(300..310);
    ledger.text("scan");
    assert_eq!(ledger.ailments().len() as u32 + rabbit.waiting(), 300);
    let _server = Server::start(&ledger, "serve");
    until(310);

    rabbit.restart();
    rabbit.announce(310..320);
    until(320);
    assert_eq!(rabbit.waiting(), 0);
    assert!(ledger.text("events").contains("failed: RabbitMQ") && !ledger.keeps("guest"));
}
