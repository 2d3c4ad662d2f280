//! A label must keep its meaning. If another cluster were read under it, those lists would end every claim of the first.

use engine::link::is_retired;
use ingest::live::{Failure, PollContext};
use ingest::now;
use model::Scope;

use super::identity::{ClusterIdentity, Identities};
use super::state::WatchState;
use crate::kubernetes::ids;

/// Fails if the label has meant another cluster, unless that one is retired or the user has pinned this one.
pub async fn check(
    identity: &ClusterIdentity,
    label: &str,
    pinned: Option<&String>,
    own: &Identities,
    context: &PollContext,
) -> Result<(), Failure> {
    let name = identity.name().map_or("unknown", String::as_str);
    match pinned {
        Some(pinned) if identity.is_called(pinned) => return Ok(()),
        Some(_) => {
            return Err(Failure::permanent(format!("the cluster's identity is {name}, not the source's `identity`")));
        }
        None => {}
    }
    // Another source may have had the label. While the store is down, what this poller remembers must do.
    let mut snapshot = context.snapshot().await.ok();
    let mut known = Vec::from_iter(own.get(label).cloned());
    if let Some(snapshot) = &mut snapshot {
        let polls = snapshot.last_polls(None).await?;
        known
            .extend(polls.iter().filter_map(|context| WatchState::parse(&context.checkpoint).identities.remove(label)));
    }
    let Some(last) = known.into_iter().max_by_key(|identity| identity.seen_at) else { return Ok(()) };
    let Some(difference) = identity.difference(&last) else { return Ok(()) };

    let (scope, now) = (Scope::new(ids::scope(label)), now());
    if let Some(snapshot) = &mut snapshot
        && snapshot.load(|loader| async move { is_retired(&loader, &scope, last.seen_at, now).await }).await?
    {
        return Ok(());
    }
    Err(Failure::permanent(format!(
        "{label:?} has come to mean another cluster: {difference}. Give the source a `cluster` of its own; or `vmledger \
             retire` the old one, if it is gone; or, if this is the old one restored, give the source `identity = \"{name}\"`"
    )))
}
