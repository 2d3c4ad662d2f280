//! Nova's notifications, from a queue of our own in RabbitMQ. Each is acknowledged only once the log has it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::Options;
use futures::StreamExt;
use futures::stream::ReadyChunks;
use ingest::live::{Connector, Document, Failure, Mode, PollContext, Poller, PollerSpec, Secret, Side, retry};
use lapin::options::{BasicRejectOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties, Consumer, ExchangeKind};
use serde::Deserialize;

use crate::openstack::parse;

const AT_ONCE: u16 = 200;
/// The broker drops a queue that nobody has read for this long, so a ledger that was removed cannot fill its disk.
const ABANDONED_AFTER: Duration = Duration::from_hours(14 * 24);
const DRAINED_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotificationSettings {
    #[serde(deserialize_with = "Secret::located")]
    url: Secret,
    exchange: Option<String>,
    topics: Option<Vec<String>>,
    queue: Option<String>,
    /// No notification names its own.
    region: Option<String>,
}

impl Connector for NotificationSettings {
    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        vec![PollerSpec::new(
            "messages",
            Side::Queue,
            Listener { settings: self.clone(), folder: folder.into(), line: None },
        )]
    }
}

struct Listener {
    settings: NotificationSettings,
    folder: PathBuf,
    /// Dropping it gives whatever is not acknowledged back to the queue.
    line: Option<(Connection, ReadyChunks<Consumer>)>,
}

#[async_trait]
impl Poller for Listener {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (settings, folder) = (&self.settings, &self.folder);
        let (connection, mut messages) = match self.line.take() {
            None if context.mode == Mode::Trial => {
                return retry(context.timeout, || settings.connect(folder)).await.map(drop);
            }
            None => retry(context.timeout, || settings.subscribe(folder)).await?,
            Some(line) => line,
        };
        let end = context.end();
        loop {
            let Some(left) = end.checked_duration_since(Instant::now()) else { break context.leave_backlog() };
            let wait = if context.mode == Mode::Once { DRAINED_AFTER } else { left };
            let Ok(chunk) = tokio::time::timeout(wait, messages.next()).await else { break };
            let chunk = chunk.ok_or_else(|| Failure::transient("RabbitMQ has ended the subscription"))?;
            let mut deliveries = chunk.into_iter().collect::<lapin::Result<Vec<_>>>().map_err(broken)?;
            let documents: Vec<_> = deliveries
                .iter_mut()
                .map(|delivery| Document::unnamed(delivery.routing_key.as_str(), std::mem::take(&mut delivery.data)))
                .collect();
            let scope = settings.region.as_ref().map(|region| format!("openstack:/{region}"));
            let are_sound =
                context.take(documents, parse::NOTIFICATIONS, Options { scope, ..context.options() }).await?;
            for (delivery, is_sound) in deliveries.iter().zip(are_sound) {
                match is_sound {
                    true => delivery.ack(Default::default()).await.map_err(broken)?,
                    // It goes to the queue's dead-letter exchange, if the broker has a policy for one.
                    false => delivery.reject(BasicRejectOptions { requeue: false }).await.map_err(broken)?,
                };
            }
        }
        match context.mode {
            Mode::Follow => self.line = Some((connection, messages)),
            Mode::Once | Mode::Trial => connection.close(200, "done".into()).await.map_err(broken)?,
        }
        Ok(())
    }
}

impl NotificationSettings {
    fn exchange(&self) -> &str {
        self.exchange.as_deref().unwrap_or("nova")
    }

    /// Checks that the exchange is there. It is Nova's to make.
    async fn connect(&self, folder: &Path) -> Result<(Connection, Channel), Failure> {
        let unusable = |_| Failure::permanent("`url` must be like amqp://USER:PASSWORD@HOST:5672/VHOST");
        let mut uri: AMQPUri = self.url.read(folder)?.replacen("rabbit://", "amqp://", 1).parse().map_err(unusable)?;
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        let connection = Connection::connect_uri(uri, ConnectionProperties::default()).await.map_err(broken)?;
        let (channel, passive) = (
            connection.create_channel().await.map_err(broken)?,
            ExchangeDeclareOptions { passive: true, ..Default::default() },
        );
        channel
            .exchange_declare(short(self.exchange())?, ExchangeKind::Topic, passive, FieldTable::default())
            .await
            .map_err(broken)?;
        Ok((connection, channel))
    }

    async fn subscribe(&self, folder: &Path) -> Result<(Connection, ReadyChunks<Consumer>), Failure> {
        let ((connection, channel), queue) =
            (self.connect(folder).await?, short(self.queue.as_deref().unwrap_or("vmledger"))?);
        let mut arguments = FieldTable::default();
        arguments.insert("x-expires".into(), AMQPValue::LongLongInt(ABANDONED_AFTER.as_millis() as i64));
        channel
            .queue_declare(queue.clone(), QueueDeclareOptions { durable: true, ..Default::default() }, arguments)
            .await
            .map_err(broken)?;
        let usual = || vec!["notifications".into(), "versioned_notifications".into()];
        for topic in self.topics.clone().unwrap_or_else(usual) {
            let (exchange, every_priority) = (short(self.exchange())?, short(&format!("{topic}.*"))?);
            channel
                .queue_bind(queue.clone(), exchange, every_priority, Default::default(), FieldTable::default())
                .await
                .map_err(broken)?;
        }
        channel.basic_qos(AT_ONCE, Default::default()).await.map_err(broken)?;
        let consumer = channel
            .basic_consume(queue, "vmledger".into(), Default::default(), FieldTable::default())
            .await
            .map_err(broken)?;
        Ok((connection, consumer.ready_chunks(AT_ONCE.into())))
    }
}

fn short(name: &str) -> Result<lapin::types::ShortString, Failure> {
    if name.len() < 256 { Ok(name.into()) } else { Err(Failure::permanent("a name in RabbitMQ has at most 255 bytes")) }
}

fn broken(error: lapin::Error) -> Failure {
    Failure::transient(format!("RabbitMQ: {}", Failure::root_of(&error)))
}
