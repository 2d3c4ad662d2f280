//! Polls each source once.

use anyhow::ensure;
use app::Service;
use futures::future::join_all;
use indicatif::{ProgressBar, ProgressStyle};
use ingest::live::{Job, Mode, Side, Source};
use serde_json::json;
use text::count;

use crate::cli::Choice;
use crate::config::Config;
use crate::output::tell;

/// Those that the flags name; else those of the configuration; else those that this machine has a login for.
pub fn sources(config: &Config, Choice { profile, region, context }: &Choice) -> anyhow::Result<Vec<Source>> {
    let profiles = profile
        .iter()
        .map(|name| json!({"type": "aws", "name": format!("aws:{name}"), "profile": name, "regions": region}));
    let regions = (profile.is_empty() && !region.is_empty()).then(|| json!({"type": "aws", "regions": region}));
    let contexts =
        context.iter().map(|name| json!({"type": "kubernetes", "name": format!("kubernetes:{name}"), "context": name}));
    let mut entries: Vec<_> = profiles.chain(regions).chain(contexts).collect();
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

/// A message that is taken is gone from its queue, and a service's ledger may be waiting for it.
pub fn jobs(sources: &[Source], takes_messages: bool, is_quiet: bool) -> Vec<Job> {
    let all = sources.iter().flat_map(Source::jobs);
    let (jobs, left): (Vec<Job>, Vec<Job>) = all.partition(|job| takes_messages || job.side != Side::Queue);
    for job in left.iter().filter(|_| !is_quiet) {
        tell(&format!("{}: left in their queue, for `serve`; --take-messages takes them", job.name));
    }
    jobs
}

/// Tells whether any source has failed. Once it returns, queries see what it read.
pub async fn run(service: &Service, jobs: Vec<Job>, is_quiet: bool) -> anyhow::Result<bool> {
    let ledger = service.destination();
    // The bar draws nothing unless standard error is a terminal.
    let bar = if is_quiet { ProgressBar::hidden() } else { ProgressBar::new(jobs.len() as u64) };
    bar.set_style(ProgressStyle::with_template("{spinner} {pos} of {len} read, in {elapsed}")?);
    bar.enable_steady_tick(std::time::Duration::from_millis(100));

    let run = async |mut job: Job| {
        let outcome = job.poll(&ledger, Mode::Once).await;
        let news = match &outcome.problem {
            Some(_) => Some("failed".into()),
            None => (outcome.records > 0 || job.side == Side::Vms).then(|| count(outcome.records as usize, "record")),
        };
        if let Some(news) = news.filter(|_| !is_quiet) {
            bar.suspend(|| tell(&format!("{}: {news}", job.name)));
        }
        if let Some(warning) = &outcome.warning {
            bar.suspend(|| tell(&format!("warning: {}: {warning}", job.name)));
        }
        bar.inc(1);
        outcome.problem.is_some()
    };
    let (history, listings): (Vec<Job>, Vec<Job>) =
        jobs.into_iter().partition(|job| matches!(job.side, Side::History | Side::Queue));
    let (vms, claims): (Vec<Job>, Vec<Job>) = listings.into_iter().partition(|job| job.side == Side::Vms);
    let in_order =
        async { [join_all(vms.into_iter().map(run)).await, join_all(claims.into_iter().map(run)).await].concat() };
    let (listings, history) = tokio::join!(in_order, join_all(history.into_iter().map(run)));
    bar.finish_and_clear();
    service.store.catch_up().await?;
    Ok(listings.contains(&true) || history.contains(&true))
}
