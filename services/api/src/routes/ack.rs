use std::collections::HashMap;
use std::str::FromStr;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use ledger::Time;
use ledger::view::{Acknowledgement, Finding};
use proto::{Acknowledged, Change, Event};
use serde::{Deserialize, Serialize};
use tokio::sync::MutexGuard;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Caller, Ledger, admin, name_of};
use crate::lookup;
use crate::{Problem, Service, View, When};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct AckParams {
    /// Why it may stay, for whoever looks next
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// When it shows again: RFC 3339, a date, or a length of time such as 4h [default: once it closes and opens anew]
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub until: Option<Expiry>,
    /// Take the place of the acknowledgement that it has
    #[arg(long)]
    pub replace: bool,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Signature {
    /// Who says so. A token's name takes its place
    #[arg(long, env = "USER", hide_env_values = true, value_name = "NAME")]
    pub by: Option<String>,
}

/// Unlike a [`When`], it counts a length of time forward.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expiry(Time);

impl FromStr for Expiry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = Time::parse(text).or_else(|| Some(When::now().0 + humantime::parse_duration(text).ok()?));
        time.map(Self).ok_or_else(|| format!("{text:?} is not a time such as 2026-02-10T08:00:00Z, 2026-02-10 or 4h"))
    }
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Silences an open finding, and a storm's children with it. One that is silenced already is refused with 409.
///
/// `reason`, `until` and `replace` may come as a JSON body instead.
#[utoipa::path(
    put,
    path = "/v1/leaks/{id}/ack",
    params(("id" = String, Path), AckParams, Signature),
    request_body = Option<AckParams>,
    responses((status = OK, body = Finding))
)]
pub async fn ack(
    State(service): Ledger,
    caller: Caller,
    Path(id): Path<String>,
    Query(params): Query<AckParams>,
    Query(Signature { by }): Query<Signature>,
    body: Bytes,
) -> Answer<Finding> {
    let may_replace = params.replace;
    let AckParams { reason, until, replace } = match body.trim_ascii() {
        [] | b"null" => params,
        json => serde_json::from_slice(json).map_err(|error| Problem::bad_request(format!("the body: {error}")))?,
    };
    if reason.trim().is_empty() {
        return Err(Problem::bad_request("give a `reason`, for whoever looks next"));
    }
    if let Some(Expiry(until)) = until.filter(|until| until.0 <= When::now().0) {
        return Err(Problem::bad_request(format!("`until` is {until}, which has passed")));
    }
    let _acknowledging = service.acknowledging.lock().await;
    let (finding, by, until) = (open(&service, &id).await?, name_of(caller).or(by), until.map(|until| until.0));
    match own_word(&finding) {
        Some(first) if (&first.by, &first.reason, first.until) == (&by, &reason, until) => Ok(Json(finding)),
        Some(first) if !replace && !may_replace => Err(taken(first, "give --replace to put yours in its place")),
        _ => say(&service, finding, by, Acknowledged { reason, until: until.map(Into::into), withdrawn: false }).await,
    }
}

/// Fails if one of the events would take the place of an acknowledgement that has not been withdrawn.
///
/// No other is made in this process for as long as the guard is kept.
pub(super) async fn require_no_replacement<'s>(
    service: &'s Service,
    events: &[Event],
) -> Result<Option<MutexGuard<'s, ()>>, Problem> {
    if events.is_empty() {
        return Ok(None);
    }
    let acknowledging = service.acknowledging.lock().await;
    service.store.catch_up().await?;
    let (mut reader, mut standing) = (service.read(&View::default()).await?, HashMap::new());
    for word in events.iter().filter_map(|event| Acknowledgement::of(&event.subject, event)) {
        let first = match standing.remove(&word.finding) {
            Some(first) => first,
            None => lookup::finding(&mut reader, &word.finding).await?.as_ref().and_then(own_word).cloned(),
        };
        let is_repeat =
            |first: &Acknowledgement| (&first.by, &first.reason, first.until) == (&word.by, &word.reason, word.until);
        if let Some(first) = first.filter(|first| !word.withdrawn && !is_repeat(first)) {
            return Err(taken(&first, "withdraw that first"));
        }
        standing.insert(word.finding.clone(), (!word.withdrawn).then_some(word));
    }
    Ok(Some(acknowledging))
}

/// Not that of its storm.
fn own_word(finding: &Finding) -> Option<&Acknowledgement> {
    finding.acknowledgement.as_ref().filter(|word| word.finding == finding.id && finding.closed_at.is_none())
}

fn taken(first: &Acknowledgement, advice: &str) -> Problem {
    Problem::conflict(format!("{} is already {first}; {advice}", first.finding))
}

/// Lets a finding show again.
#[utoipa::path(
    delete,
    path = "/v1/leaks/{id}/ack",
    params(("id" = String, Path), Signature),
    responses((status = OK, body = Finding))
)]
pub async fn unack(
    State(service): Ledger,
    caller: Caller,
    Path(id): Path<String>,
    Query(Signature { by }): Query<Signature>,
) -> Answer<Finding> {
    let finding = open(&service, &id).await?;
    match finding.acknowledgement.as_ref().map(|word| &word.finding) {
        None => Ok(Json(finding)),
        Some(storm) if *storm != finding.id => {
            Err(Problem::conflict(format!("{} is silenced by its storm; run: vmledger unack {storm}", finding.id)))
        }
        Some(_) => {
            let word = Acknowledged { withdrawn: true, ..Acknowledged::default() };
            say(&service, finding, name_of(caller).or(by), word).await
        }
    }
}

async fn latest(service: &Service, id: &str) -> Result<Finding, Problem> {
    service.store.catch_up().await?;
    lookup::finding(&mut service.read(&View::default()).await?, id).await?.ok_or_else(|| lookup::no_finding(id))
}

async fn open(service: &Service, id: &str) -> Result<Finding, Problem> {
    match latest(service, id).await? {
        Finding { id, closed_at: Some(at), .. } => Err(Problem::conflict(format!("{id} has been closed since {at}"))),
        finding => Ok(finding),
    }
}

async fn say(service: &Service, finding: Finding, by: Option<String>, word: Acknowledged) -> Answer<Finding> {
    // It counts only within the episode, and after the word before it, whichever clocks dated those.
    let said = service.store.snapshot().await?.ask(|inquiry| finding.acknowledgements(inquiry)).await?;
    let at = said.last().map_or(finding.opened_at, |last| last.at.next()).max(When::now().0);
    admin::append(service, by, finding.id.as_str().into(), at, None, Change::Acknowledged(word)).await?;
    latest(service, &finding.id).await.map(Json)
}
