//! Nova's notifications, through a real RabbitMQ.

use std::ops::Range;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::{BasicProperties, ExchangeKind};
use rustix::process::Signal;
use serde_json::json;

use super::rabbitmq::RabbitMq;
use crate::harness::{Ledger, Server, at, eventually};
use crate::sources::openstack::{notification, server};

impl RabbitMq {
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
