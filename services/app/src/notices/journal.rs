//! Writes each opening and closing to the service's own log.

use std::collections::BTreeSet;
use std::convert::Infallible;

use store::FindingFilter;
use text::printable;
use tokio::time::sleep;

use super::LOOK_EVERY;
use crate::error::Error;
use crate::params::View;
use crate::service::Service;

/// What was open when this process began to fold is no news.
pub async fn keep_logging(service: &Service) -> Infallible {
    let (mut open, mut seen) = (None, None);
    loop {
        let head = service.log.head().await.ok();
        if !service.store.is_projector() {
            open = None;
        } else if (head != seen || open.is_none())
            && let Ok(now_open) = log_changes(service, open.as_ref()).await
        {
            (open, seen) = (Some(now_open), head);
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn log_changes(service: &Service, before: Option<&BTreeSet<String>>) -> Result<BTreeSet<String>, Error> {
    service.store.catch_up().await?;
    let open = service.store.snapshot().await?.open_finding_ids().await?;
    let changed: Vec<String> =
        before.into_iter().flat_map(|before| before.symmetric_difference(&open)).cloned().collect();
    if changed.is_empty() {
        return Ok(open);
    }
    let mut reader = service.read(&View::default()).await?;
    let only = FindingFilter { ids: Some(changed.clone()), ..FindingFilter::default() };
    for finding in reader.snapshot.findings(&reader.filter, &only, None, usize::MAX).await? {
        let (id, cause, summary) = (finding.id.as_str(), finding.cause.as_str(), printable(&finding.summary));
        tracing::info!(id, kind = %finding.kind, confidence = %finding.confidence, cause, summary, "a finding has opened");
    }
    changed.iter().filter(|id| !open.contains(*id)).for_each(|id| tracing::info!(id, "a finding has closed"));
    Ok(open)
}
