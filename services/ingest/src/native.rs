//! Events that arrive ready-made.

use std::sync::Arc;

use ledger::event;
use log::Log;
use prost::Message;
use proto::Event;
use store::Store;

use crate::batch::Batch;
use crate::{Error, Report, Until};

/// Well within one message of any log.
const LARGEST_EVENT: usize = 256 * 1024;

/// Takes all of the events or none. Those that name no source get this one.
pub async fn append(
    log: &Log,
    store: &Arc<Store>,
    mut events: Vec<Event>,
    source: &str,
    until: Until,
) -> Result<Report, Error> {
    for (event, number) in events.iter_mut().zip(1..) {
        event::validate(event).map_err(|cause| Error::Invalid { number, cause: cause.to_string() })?;
        if event.encoded_len() > LARGEST_EVENT {
            return Err(Error::Invalid { number, cause: format!("it is larger than {} KiB", LARGEST_EVENT >> 10) });
        }
        (event.occurred_at, event.recorded_at) = (Some(event::time(event).into()), None);
        if event.source.is_empty() {
            event.source = source.into();
        }
        if event.id.is_empty() {
            event.id = event::content_id(event);
        }
    }
    let report = Report { records: events.len() as u64, ..Report::default() };
    let mut batch = Batch::new(log, store, until);
    batch.write(events).await?;
    batch.finish(report).await
}
