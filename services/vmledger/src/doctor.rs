//! Tries the ledger and each source, and records nothing.

use app::{Location, Service};
use futures::future::join_all;
use ingest::live::{Job, Mode, PollReport, Side, Source, WebhookEndpoint};
use serde::Serialize;
use store::Duty;
use text::count;

use crate::cli::Choice;
use crate::config::Config;
use crate::scan;

#[derive(Serialize)]
pub struct Diagnosis {
    pub ok: bool,
    pub items: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct Diagnostic {
    pub name: String,
    pub ok: bool,
    pub detail: Option<String>,
}

impl Diagnostic {
    fn new(name: &str, outcome: anyhow::Result<Option<String>>) -> Self {
        Self {
            name: name.into(),
            ok: outcome.is_ok(),
            detail: outcome.unwrap_or_else(|error| Some(format!("{error:#}"))),
        }
    }
}

pub async fn run(config: &Config, choice: &Choice) -> Diagnosis {
    let mut items = match async { anyhow::Ok(open(config.location()?, config).await?) }.await {
        Ok(service) => {
            let checks =
                vec![Diagnostic::new("log", log(&service).await), Diagnostic::new("store", store(&service).await)];
            service.close().await;
            checks
        }
        Err(error) => vec![Diagnostic::new("ledger", Err(error))],
    };
    items.extend(sources(config, choice).await.unwrap_or_else(|error| vec![Diagnostic::new("sources", Err(error))]));
    Diagnosis { ok: items.iter().all(|check| check.ok), items }
}

async fn open(location: Location, config: &Config) -> Result<Service, app::Error> {
    Service::open(location, config.settings.clone(), Duty::None).await
}

async fn log(service: &Service) -> anyhow::Result<Option<String>> {
    service.log.head().await?;
    Ok(service.log.fragility().await?.map(String::from))
}

async fn store(service: &Service) -> anyhow::Result<Option<String>> {
    let lag = service.store.snapshot().await?.lag().await?;
    match lag.halted {
        Some(cause) => Err(store::Error::Halted(cause).into()),
        None => Ok((lag.events > 0).then(|| format!("it has yet to fold {}", count(lag.events as usize, "event")))),
    }
}

/// They are tried against a throw-away ledger, so that a broken one hides nothing.
async fn sources(config: &Config, choice: &Choice) -> anyhow::Result<Vec<Diagnostic>> {
    let (sources, folder) = (scan::sources(config, choice)?, tempfile::tempdir()?);
    let ledger = open(Location::Embedded(folder.path().into()), config).await?.destination();
    let (mut checks, mut jobs) = (Vec::new(), Vec::new());
    for (source, survey) in sources.iter().zip(join_all(sources.iter().map(|source| source.survey(&ledger))).await) {
        let said = Vec::from_iter(survey.summary.into_iter().chain(survey.skipped));
        checks.extend((!said.is_empty()).then(|| Diagnostic::new(&source.name, Ok(Some(said.join("; "))))));
        jobs.extend(survey.pollers);
    }
    let order: Vec<String> = jobs.iter().map(|job| job.name.clone()).collect();
    let report = |job: Job, outcome: PollReport| {
        // An empty region that is in order is not worth a line.
        let is_dull = outcome.is_skipped || (outcome.is_idle && job.side == Side::Vms);
        let (ok, detail) = (outcome.problem.is_none(), outcome.problem.or(outcome.warning).or(outcome.remark));
        checks.extend((!is_dull || detail.is_some()).then_some(Diagnostic { name: job.name, ok, detail }));
    };
    scan::poll_all(jobs, &ledger, Mode::Trial, report).await?;
    checks.sort_by_cached_key(|check| order.iter().position(|name| *name == check.name));
    for endpoint in sources.iter().filter_map(Source::endpoint) {
        checks.push(Diagnostic::new(&endpoint.name, webhook(&endpoint, config).await));
    }
    Ok(checks)
}

async fn webhook(
    endpoint @ WebhookEndpoint { name, kind, sender, .. }: &WebhookEndpoint,
    config: &Config,
) -> anyhow::Result<Option<String>> {
    endpoint.try_out().await?;
    let is_guarded = sender.proves_itself || config.tokens()?.iter().any(|token| token.source.as_ref() == Some(name));
    anyhow::ensure!(is_guarded, "no token is bound to it; add a [[token]] with source = {name:?}");
    Ok(Some(format!("its sender should post to /v1/webhooks/{kind}")))
}
