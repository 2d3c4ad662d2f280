//! Polls each source once.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::ensure;
use futures::future::join_all;
use futures::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use ingest::Destination;
use ingest::live::{Job, Mode, PollReport, SKIPPED, Side, Source};
use serde_json::json;
use text::{count, list};

use crate::cli::Choice;
use crate::config::Config;
use crate::output::tell;

/// An organisation can have thousands of pollers.
const POLLERS_AT_ONCE: usize = 32;

pub struct Scan {
    pub takes_messages: bool,
    pub history: Option<Duration>,
    pub is_quiet: bool,
}

/// Those that the flags name; else those of the configuration; else those that this machine has a login for.
pub fn sources(config: &Config, choice: &Choice) -> anyhow::Result<Vec<Source>> {
    let Choice { profile, region, organization_role, all_projects, all_subscriptions, context } = choice;
    let aws = |name: String, profile| json!({"type": "aws", "name": name, "profile": profile, "regions": region, "organization_role": organization_role});
    let mut entries: Vec<_> = profile.iter().map(|name| aws(format!("aws:{name}"), Some(name))).collect();
    entries.extend(
        (profile.is_empty() && (!region.is_empty() || organization_role.is_some())).then(|| aws("aws".into(), None)),
    );
    entries.extend(all_projects.then(|| json!({"type": "gcp", "all_projects": true})));
    entries.extend(all_subscriptions.then(|| json!({"type": "azure", "all_subscriptions": true})));
    entries.extend(
        context.iter().map(|name| json!({"type": "kubernetes", "name": format!("kubernetes:{name}"), "context": name})),
    );
    if entries.is_empty() && !config.settings.sources.is_empty() {
        return Ok(config.settings.sources.clone());
    }
    // A leak shows only with both sides, so flags for one side leave the other as it would be without them.
    if config.settings.sources.is_empty() {
        let named: Vec<_> = entries.iter().map(|entry| entry["type"].clone()).collect();
        let others = providers::logged_in().filter(|&kind| !named.contains(&kind.into()));
        entries.extend(others.map(|kind| json!({"type": kind})));
    }
    ensure!(
        !entries.is_empty(),
        "found no AWS profile, kubeconfig or other login; log in to a cloud or a cluster, or add a [[source]] to the configuration"
    );
    Ok(entries.into_iter().map(providers::source).collect::<Result<_, _>>()?)
}

impl Scan {
    /// Tells whether any source has failed. Once it returns, queries see what it read.
    pub async fn run(&self, sources: &[Source], ledger: &Destination) -> anyhow::Result<bool> {
        let jobs = self.jobs(sources, ledger).await;
        // The bar draws nothing unless standard error is a terminal.
        let bar = if self.is_quiet { ProgressBar::hidden() } else { ProgressBar::new(jobs.len() as u64) };
        bar.set_style(ProgressStyle::with_template("{spinner} {pos} of {len} read, in {elapsed}")?);
        bar.enable_steady_tick(Duration::from_millis(100));

        let (mut has_failed, mut warnings) = (false, BTreeMap::<String, Vec<String>>::new());
        let report = |job: Job, outcome: PollReport| {
            has_failed |= outcome.problem.is_some();
            if let Some(news) = news(job.side, &outcome) {
                bar.suspend(|| self.say(&format!("{}: {news}", job.name)));
            }
            if let Some(warning) = outcome.warning {
                warnings.entry(warning).or_default().push(job.name);
            }
            bar.inc(1);
        };
        poll_all(jobs, ledger, Mode::Once, report).await?;
        bar.finish_and_clear();
        for (warning, mut names) in warnings {
            names.sort();
            // What the login may not read would otherwise be in every mail from cron.
            if !(self.is_quiet && warning.starts_with(SKIPPED)) {
                tell(&format!("warning: {}: {warning}", list(names)));
            }
        }
        Ok(has_failed)
    }

    async fn jobs(&self, sources: &[Source], ledger: &Destination) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (source, survey) in sources.iter().zip(join_all(sources.iter().map(|source| source.survey(ledger))).await) {
            survey.summary.iter().chain(&survey.skipped).for_each(|line| self.say(&format!("{}: {line}", source.name)));
            jobs.extend(survey.pollers);
        }
        // A message that is taken is gone from its queue, and a service's ledger may be waiting for it.
        for job in jobs.extract_if(.., |job| job.side == Side::Queue && !self.takes_messages) {
            self.say(&format!("{}: left in their queue, for `serve`; --take-messages takes them", job.name));
        }
        jobs.iter_mut().for_each(|job| job.history = self.history);
        jobs
    }

    fn say(&self, line: &str) {
        if !self.is_quiet {
            tell(line);
        }
    }
}

fn news(side: Side, outcome: &PollReport) -> Option<String> {
    let is_worth_counting = outcome.records > 0 || (side == Side::Vms && !outcome.is_idle);
    match (&outcome.problem, &outcome.remark) {
        (Some(_), _) => Some("failed".into()),
        (None, Some(remark)) if side == Side::FollowUp => Some(remark.clone()),
        (None, _) => is_worth_counting.then(|| count(outcome.records as usize, "record")),
    }
}

/// Reads the VMs, then their claims and their history, and then what those give reason to ask.
pub async fn poll_all(
    mut jobs: Vec<Job>,
    ledger: &Destination,
    mode: Mode,
    mut report: impl FnMut(Job, PollReport),
) -> store::Result<()> {
    for sides in [&[Side::Vms][..], &[Side::Claims, Side::Resources, Side::History, Side::Queue], &[Side::FollowUp]] {
        let mut due: Vec<Job> = jobs.extract_if(.., |job| sides.contains(&job.side)).collect();
        // A claim shows most if it is read soon after its VM.
        due.sort_by_key(|job| job.side != Side::Claims);
        let poll = async |mut job: Job| (job.poll(ledger, mode).await, job);
        let mut polls = stream::iter(due).map(poll).buffer_unordered(POLLERS_AT_ONCE);
        while let Some((outcome, job)) = polls.next().await {
            report(job, outcome);
        }
        if sides != [Side::Vms] {
            ledger.store.catch_up().await?;
        }
    }
    Ok(())
}
