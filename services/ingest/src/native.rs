//! Events that arrive ready-made.

use std::sync::Arc;

use ledger::{event, validity};
use log::Log;
use proto::{Change, Event};
use store::Store;

use crate::batch::Batch;
use crate::{Error, Report, Until};

/// Takes all of the events or none. Those that name no source get this one.
pub async fn append(
    log: &Log,
    store: &Arc<Store>,
    mut events: Vec<Event>,
    source: &str,
    until: Until,
) -> Result<Report, Error> {
    for (event, number) in events.iter_mut().zip(1..) {
        if event::is_shared(event) || matches!(event.change, Some(Change::Listing(_))) {
            let cause = format!("`{}` is part of a listing, which only an import can write", event::kind(event));
            return Err(Error::Invalid { number, cause });
        }
        if matches!(event.change, Some(Change::Polled(_))) {
            return Err(Error::Invalid { number, cause: "only a poller can write `polled`".into() });
        }
        event.recorded_at = None;
        event::fill_in(event, source);
        validity::check(event).map_err(|cause| Error::Invalid { number, cause: cause.to_string() })?;
    }
    let report = Report { records: events.len() as u64, ..Report::default() };
    let mut batch = Batch::new(log, store, until);
    batch.write(events).await?;
    batch.finish(report).await
}
