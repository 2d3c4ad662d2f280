//! What the ledger has been given, and its answers do not reflect.

use model::validity;
use store::{Deferred, RefusedDelivery};
use text::count;

use super::report::{Gap, GapKind};
use crate::error::Error;
use crate::service::QueryContext;

const MOST_UNREADABLE: usize = 100;

pub async fn unfolded(reader: &mut QueryContext) -> Result<Vec<Gap>, Error> {
    Ok([lag_gaps(reader).await?, refusals(reader).await?, deferred(reader).await?].concat())
}

/// What the log has, or may have, and the store lacks.
async fn lag_gaps(QueryContext { snapshot, lag, .. }: &mut QueryContext) -> Result<Vec<Gap>, Error> {
    let gap = |kind, message| Gap::new(kind, None, message);
    let behind = format!("the answer does not reflect the latest {} of the log", count(lag.events as usize, "event"));
    let stopped = lag.halted.as_ref().map(|cause| gap(GapKind::Halted, format!("the projector has stopped: {cause}")));
    let unreachable =
        lag.log_problem.as_ref().map(|cause| gap(GapKind::Unreachable, format!("the log may have more: {cause}")));
    let unreadable = snapshot.unreadable(MOST_UNREADABLE).await?.into_iter().map(|(batch, problem)| {
        let message = format!("{problem}. To dismiss it: vmledger retract {batch}");
        Gap::new(GapKind::Unreadable, Some(&batch), message)
    });
    let behind = lag.is_overdue.then(|| gap(GapKind::Behind, behind));
    Ok(behind.into_iter().chain(stopped.or(unreachable)).chain(unreadable).collect())
}

async fn refusals(QueryContext { snapshot, filter, .. }: &mut QueryContext) -> Result<Vec<Gap>, Error> {
    let mut refusals = snapshot.open_refusals(None, MOST_UNREADABLE).await?;
    refusals.retain(|refusal| refusal.at <= filter.at);
    let gap = |RefusedDelivery { id, at, source, delivery, cause, .. }| {
        let message = format!(
            "{source} refused {delivery} at {}: {}. To dismiss it: vmledger retract {id}",
            at.format("%FT%TZ"),
            cause.unwrap_or_default()
        );
        Gap::new(GapKind::Unreadable, Some(&id), message)
    };
    Ok(refusals.into_iter().map(gap).collect())
}

async fn deferred(QueryContext { snapshot, filter, .. }: &mut QueryContext) -> Result<Vec<Gap>, Error> {
    let gap = |Deferred { batch, events, until }| {
        let message = format!(
            "batch {batch} has {} dated in the future, up to {until}, and none counts before its time; {}. To take it back: \
             vmledger retract {batch}",
            count(events as usize, "event"),
            validity::likely_cause(until.since(filter.now)),
        );
        Gap::new(GapKind::Future, Some(&batch), message)
    };
    Ok(snapshot.deferred(None, MOST_UNREADABLE).await?.into_iter().map(gap).collect())
}
