//! Events are sent all the while, and one thing after another dies.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use prost::Message as _;
use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::{PATIENCE, Peers, Site, launch};
use crate::harness::{Json, Ledger, Server, at, block_on, client, eventually};

/// Requests that are each sent again, to any ingest process, until one is acknowledged.
#[derive(Default)]
struct Traffic {
    urls: Mutex<Vec<String>>,
    acknowledged: Mutex<Vec<String>>,
    has_ended: AtomicBool,
}

impl Traffic {
    async fn send(&self, sender: &str) {
        let client = client();
        for name in (0..).map(|number| format!("{sender}{number}")) {
            // All requests change one VM too, so that two projectors at once would lose an update.
            let tag = json!({"subject": format!("aws:i-{sender}"), "occurred_at": at("09:00"), "tagged": {"tags": {&name: ""}}});
            let events: Value = (0..4).map(|vm| launch(&format!("i-{name}-{vm}"))).chain([tag]).collect();
            loop {
                tokio::time::sleep(Duration::from_millis(150)).await;
                if self.has_ended.load(Ordering::Relaxed) {
                    return;
                }
                let url = fastrand::choice(self.urls.lock().unwrap().clone()).unwrap();
                match client.post(format!("{url}/v1/events")).json(&events).send().await.map(|it| it.status().as_u16())
                {
                    Ok(200) => break,
                    Ok(503) | Err(_) => {}
                    Ok(status) => panic!("a sender was answered {status}"),
                }
            }
            self.acknowledged.lock().unwrap().push(name);
        }
    }

    /// Waits for more to be acknowledged, and for queries to see it.
    fn flows_to(&self, api: &Server) {
        let before = self.acknowledged.lock().unwrap().len();
        let name = eventually("more is acknowledged", || self.acknowledged.lock().unwrap().get(before + 8).cloned());
        eventually("queries see it", || (api.ask(&format!("/v1/vms/i-{name}-0")).status == 200).then_some(()));
    }
}

/// Ends the traffic when the test does, also by failing.
struct Ending<'a>(&'a Traffic);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.has_ended.store(true, Ordering::Relaxed);
    }
}

/// Puts the active one first.
fn find_active(projectors: &mut [Server; 2]) {
    let active = eventually("one of them is the projector", || {
        let are_active = projectors.each_ref().map(Server::is_projector);
        (are_active[0] != are_active[1]).then_some(usize::from(are_active[1]))
    });
    projectors.swap(0, active);
}

/// Freezes the projector while it is in a step, with the fence's row locked.
fn freeze_in_a_step(peers: &Peers, site: &Site, projector: &Server) {
    block_on(async {
        let mut obstacle = PgConnection::connect(&site.database_url).await.unwrap();
        sqlx::raw_sql("BEGIN; LOCK vmledger.entities IN EXCLUSIVE MODE").execute(&mut obstacle).await.unwrap();
        let is_waiting = || peers.postgres.run(&site.name, "SELECT 1::bigint FROM pg_locks WHERE NOT granted").pop();
        std::thread::scope(|threads| threads.spawn(|| eventually("it is in a step", is_waiting)).join().unwrap());
        projector.process.signal(Signal::STOP);
    });
}

#[test]
#[ignore = "it is long"]
fn every_acknowledged_event_is_there_exactly_once() {
    let Some(mut peers) = Peers::own(3) else { return };
    let site = Site::on(&peers);
    let ledger = site.ledger("");
    let start = |role| Server::start(&ledger, &format!("serve --role {role}"));
    let (mut projectors, mut ingests, api) = (["project"; 2].map(start), ["ingest"; 2].map(start), start("api"));
    let traffic = Traffic::default();
    let aim = |ingests: &[Server]| *traffic.urls.lock().unwrap() = ingests.iter().map(|it| it.url.clone()).collect();
    aim(&ingests);

    std::thread::scope(|threads| {
        let _ending = Ending(&traffic);
        for sender in ["a", "b", "c"] {
            let traffic = &traffic;
            threads.spawn(move || block_on(traffic.send(sender)));
        }
        traffic.flows_to(&api);

        find_active(&mut projectors);
        projectors[0].process.stop(Signal::KILL);
        traffic.flows_to(&api);
        projectors[0] = start("project");

        ingests[0].process.stop(Signal::KILL);
        traffic.flows_to(&api);
        ingests[0] = start("ingest");
        aim(&ingests);

        let metadata =
            peers.kafka.config().create::<BaseConsumer>().unwrap().fetch_metadata(Some(&site.name), PATIENCE);
        let metadata = metadata.unwrap();
        let partition = &metadata.topics()[0].partitions()[0];
        assert_eq!(partition.replicas().len(), 3);
        peers.kafka.nodes[partition.leader() as usize - 1].process.stop(Signal::KILL);
        traffic.flows_to(&api);

        peers.postgres.stop();
        peers.postgres.start_again();
        traffic.flows_to(&api);

        for is_in_a_step in [true, false] {
            find_active(&mut projectors);
            match is_in_a_step {
                true => freeze_in_a_step(&peers, &site, &projectors[0]),
                false => projectors[0].process.signal(Signal::STOP),
            }
            projectors[1].until_projector();
            traffic.flows_to(&api);
            projectors[0].process.signal(Signal::CONT);
            traffic.flows_to(&api);
        }
    });

    assert_eq!(ledger.json("verify")["differences"], json!([]));
    assert_has_all(&ledger, &traffic.acknowledged.lock().unwrap());

    // The store has folded each message once, and has counted each that a sender repeated as a duplicate.
    let messages = peers.kafka.messages(&site.name);
    let ids: HashSet<_> = messages.iter().map(|it| proto::Event::decode(it.payload().unwrap()).unwrap().id).collect();
    let sum =
        |of| peers.postgres.run(&site.name, &format!("SELECT sum({of})::bigint FROM vmledger.batches"))[0] as usize;
    assert_eq!([sum("events"), sum("events + duplicates")], [ids.len(), messages.len()]);
    find_active(&mut projectors);
    println!("{} messages, {} of them distinct", messages.len(), ids.len());
}

fn assert_has_all(ledger: &Ledger, acknowledged: &[String]) {
    let vms = ledger.json("vms");
    let ids: BTreeSet<&str> = vms.column("id").into_iter().collect();
    let tags: BTreeSet<&String> = vms.items().iter().flat_map(|vm| vm["tags"].as_object().unwrap().keys()).collect();
    for name in acknowledged {
        assert!(tags.contains(name) && (0..4).all(|vm| ids.contains(&*format!("aws:i-{name}-{vm}"))), "{name} is lost");
    }
}
