//! How many copies a new topic gets, and what the loss of one broker would do to a topic.

use rdkafka::admin::{ConfigResource, ConfigSource};

/// The most that a topic gets unless the user asks for more.
pub const USUAL: i32 = 3;

/// How many brokers the cluster is meant to have, at the least. Its metadata names only those that are up.
pub fn brokers_meant(live: usize, bootstrap: &str, broker: Option<&ConfigResource>) -> usize {
    let set = |key| broker?.get(key).filter(|entry| entry.source != ConfigSource::Default)?.value.as_deref();
    let factors = ["default.replication.factor", "offsets.topic.replication.factor"].map(|key| set(key)?.parse().ok());
    let are_voters_brokers = set("process.roles").is_some_and(|roles| roles.contains("controller"));
    let voters = set("controller.quorum.voters").filter(|_| are_voters_brokers).map(|list| list.split(',').count());
    let named = bootstrap.split(',').filter(|address| !address.trim().is_empty()).count();
    factors.into_iter().chain([voters]).flatten().fold(live.max(named), usize::max)
}

/// Settings with which ingest goes on while one broker restarts, if there is another.
pub fn settings(replicas: i32) -> &'static [(&'static str, &'static str)] {
    match replicas {
        // An acknowledgement is no fsync, and there may be no other copy to make up for that.
        ..=2 => &[("min.insync.replicas", "1"), ("flush.messages", "1")],
        _ => &[("min.insync.replicas", "2")],
    }
}

pub fn fragility(replicas: u64, fewest_in_step: u64) -> Option<&'static str> {
    if replicas < 2 || fewest_in_step < 2 {
        Some("an acknowledged event may have only one copy, so keep exports")
    } else if fewest_in_step >= replicas {
        Some(
            "ingest stops whenever one broker is down or restarts, because min.insync.replicas needs every replica; \
             add a replica, or lower that setting",
        )
    } else {
        None
    }
}
