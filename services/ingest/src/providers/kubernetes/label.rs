//! A label must keep its meaning. If another cluster were read under it, those lists would end every claim of the first.

use ledger::view;

use super::checkpoint::Checkpoint;
use super::identity::{Identities, Identity};
use crate::live::{Failure, Turn, now};

/// Fails if the label has meant another cluster, unless that one is retired or the user has pinned this one.
pub async fn check(
    identity: &Identity,
    label: &str,
    pinned: Option<&String>,
    own: &Identities,
    turn: &Turn,
) -> Result<(), Failure> {
    let name = identity.name().map_or("unknown", String::as_str);
    match pinned {
        Some(pinned) if identity.is_called(pinned) => return Ok(()),
        Some(_) => {
            return Err(Failure::lasting(format!("the cluster's identity is {name}, not the source's `identity`")));
        }
        None => {}
    }
    // Another source may have had the label. While the store is down, what this poller remembers must do.
    let mut snapshot = turn.snapshot().await.ok();
    let mut known = Vec::from_iter(own.get(label).cloned());
    if let Some(snapshot) = &mut snapshot {
        let turns = snapshot.last_turns(None).await?;
        known.extend(turns.iter().filter_map(|turn| Checkpoint::parse(&turn.checkpoint).identities.remove(label)));
    }
    let Some(last) = known.into_iter().max_by_key(|identity| identity.seen_at) else { return Ok(()) };
    let Some(difference) = identity.difference(&last) else { return Ok(()) };

    let (scope, now) = (formats::kubernetes_scope(label), now());
    if let Some(snapshot) = &mut snapshot
        && snapshot.ask(|inquiry| view::is_retired(inquiry, &scope, last.seen_at, now)).await?
    {
        return Ok(());
    }
    Err(Failure::lasting(format!(
        "{label:?} has come to mean another cluster: {difference}. Give the source a `cluster` of its own; or `vmledger \
             retire` the old one, if it is gone; or, if this is the old one restored, give the source `identity = \"{name}\"`"
    )))
}
