use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinError, JoinSet};
use tokio::time::sleep;

use super::source::Source;
use super::survey::{SURVEY, Survey};
use crate::destination::Destination;

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// Regions and accounts seldom come or go.
const SURVEY_EVERY: Duration = Duration::from_hours(1);
const SURVEY_AGAIN_AFTER: Duration = Duration::from_mins(1);

/// Polls the source for as long as no other process does. Returns only if a poller has crashed.
pub async fn follow(source: Source, ledger: Destination) -> JoinError {
    let mut running = JoinSet::new();
    loop {
        match ledger.store.lease(&source.name).await {
            Ok(true) if running.is_empty() => {
                tracing::info!(source = source.name, "this process now polls a source");
                running.spawn(poll_all(source.clone(), ledger.clone()));
            }
            Ok(false) => running.shutdown().await,
            // While the store is down nobody can take over, so whoever was polling goes on.
            Ok(true) | Err(_) => {}
        }
        tokio::select! {
            () = sleep(RENEW_EVERY) => {}
            // Ending the process gives up the lease, so that the source does not go unread in silence.
            Some(Ok(crash) | Err(crash)) = running.join_next() => return crash,
        }
    }
}

/// Keeps a poller running for each thing that the latest survey has found.
async fn poll_all(source: Source, ledger: Destination) -> JoinError {
    let (mut tasks, mut running) = (JoinSet::<Infallible>::new(), HashMap::<String, AbortHandle>::new());
    let (mut last_said, outcome) = (Vec::<String>::new(), format!("{}/{SURVEY}", source.name));
    loop {
        let Survey { pollers, summary, skipped, problem, is_provisional } = source.survey(&ledger).await;
        let said = Vec::from_iter(summary.into_iter().chain(skipped));
        said.iter()
            .filter(|line| !last_said.contains(line))
            .for_each(|line| tracing::info!(source = source.name, "{}", text::printable(line)));
        last_said = said;

        // What a survey that went wrong did not find may still be there.
        let is_whole = problem.is_none() && !is_provisional;
        let is_over = |name: &String| *name == outcome || (is_whole && pollers.iter().all(|job| job.name != *name));
        running.extract_if(|name, _| is_over(name)).for_each(|(_, task)| task.abort());
        for job in pollers {
            running.entry(job.name.clone()).or_insert_with(|| tasks.spawn(job.keep_polling(ledger.clone())));
        }

        let mut pause = std::pin::pin!(sleep(if is_whole { SURVEY_EVERY } else { SURVEY_AGAIN_AFTER }));
        loop {
            tokio::select! {
                () = &mut pause => break,
                Some(Err(ended)) = tasks.join_next() => if ended.is_panic() { return ended },
            }
        }
    }
}
