use std::time::Duration;

use tokio::task::{JoinError, JoinSet};
use tokio::time::sleep;

use super::source::Source;
use crate::destination::Destination;

const RENEW_EVERY: Duration = Duration::from_secs(1);

/// Polls the source for as long as no other process does. Returns only if a poller has crashed.
pub async fn follow(source: Source, ledger: Destination) -> JoinError {
    let mut running = JoinSet::new();
    loop {
        match ledger.store.lease(&source.name).await {
            Ok(true) if running.is_empty() => {
                tracing::info!(source = source.name, "this process now polls a source");
                running.extend(source.jobs().into_iter().map(|job| job.keep_polling(ledger.clone())));
            }
            Ok(false) => running.shutdown().await,
            // While the store is down nobody can take over, so whoever was polling goes on.
            Ok(true) | Err(_) => {}
        }
        tokio::select! {
            () = sleep(RENEW_EVERY) => {}
            // Ending the process gives up the lease, so that the source does not go unread in silence.
            Some(Err(crash)) = running.join_next() => return crash,
        }
    }
}
