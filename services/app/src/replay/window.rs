//! The window that fits an incident.

use std::time::Duration;

use explain::{Finding, VmView};
use model::Time;
use store::FindingFilter;

use crate::error::Error;
use crate::params::{View, When, Window};
use crate::service::Service;

/// How much of the calm before and after an incident is taken in.
const MARGIN: Duration = Duration::from_mins(15);

impl Window {
    /// From the first launch of the findings' VMs, until the last finding has closed or until now. `None` without a finding.
    pub fn around<'a>(findings: &[&Finding], vms: impl Iterator<Item = &'a VmView>, now: Time) -> Option<Self> {
        let since = findings.iter().map(|finding| finding.since).min()?;
        let from = vms.filter_map(|vm| vm.launched_at).fold(since, Time::min) - MARGIN;
        let end = |finding: &&Finding| finding.closed_at.map_or(now, |at| now.min(at + MARGIN)).max(finding.opened_at);
        Some(Self { from: Some(When(from)), to: findings.iter().map(end).max().map(When) })
    }
}

impl Service {
    /// That of the open findings; else of the cause that closed last; else the day before the latest read.
    pub async fn incident_window(&self, view: &View) -> Result<Window, Error> {
        let mut reader = self.read(view).await?;
        let (mut findings, mut flagged) = reader.findings(&FindingFilter::default()).await?;
        if findings.is_empty() {
            (findings, flagged) = reader.findings(&FindingFilter { closed: true, ..FindingFilter::default() }).await?;
            let last = findings.iter().max_by_key(|finding| finding.closed_at).map(|finding| finding.cause.clone());
            findings.retain(|finding| Some(&finding.cause) == last.as_ref());
        }
        let of_findings = findings.iter().flat_map(|finding| flagged.vms(finding));
        if let Some(window) = Window::around(&Vec::from_iter(&findings), of_findings, view.now()) {
            return Ok(window);
        }
        let latest = reader.snapshot.last_listings(Time::LATEST).await?.into_iter().map(|listing| listing.at).max();
        Ok(Window { from: None, to: view.at.or(latest.map(When)) })
    }
}
