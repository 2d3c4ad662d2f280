//! A real RabbitMQ.

use std::net::TcpStream;
use std::process::Command;

use lapin::{Channel, Connection};
use rustix::process::Signal;

use crate::harness::{Ledger, Process, block_on, eventually, free_port, installed};

pub struct RabbitMq {
    process: Process,
    command: Command,
    pub url: String,
    _names: Process,
    files: Ledger,
}

impl RabbitMq {
    pub fn start() -> Option<Self> {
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

    pub fn restart(&mut self) {
        self.process.stop(Signal::TERM);
        self.process = Process::start(&mut self.command, &self.files.path("")).ended_by(Signal::TERM);
    }

    pub fn on_a_channel<T>(&self, act: impl AsyncFn(&Channel) -> lapin::Result<T>) -> T {
        let acting = async || {
            let connection = Connection::connect(&format!("{}%2f", self.url), Default::default()).await?;
            let outcome = act(&connection.create_channel().await?).await?;
            connection.close(200, "done".into()).await.map(|()| outcome)
        };
        eventually("RabbitMQ answers", || block_on(acting()).ok())
    }
}
