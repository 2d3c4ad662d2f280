//! The commands that correct the ledger, or look after its store.

use axum::Json;
use axum::extract::{Query, State};
use ledger::{Subject, Time};
use proto::{Actor, Change, Event, Place};
use serde::{Deserialize, Serialize};
use store::Snapshot;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Caller, Ledger, name_of};
use crate::{Problem, Service, When};

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetractParams {
    /// As `import` printed it; `sources` lists the latest. Or a refusal's id, or refused:SOURCE for all of one source's
    pub batch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retraction {
    pub batch: String,
    /// How many it had carried. Those that another batch carried too still count.
    pub events: u64,
}

/// Voids a mistaken import, or dismisses what a source has refused, by appending an event.
#[utoipa::path(post, path = "/v1/retract", params(RetractParams), responses((status = OK, body = Retraction)))]
pub async fn retract(
    State(service): Ledger,
    caller: Caller,
    Query(RetractParams { batch }): Query<RetractParams>,
) -> Answer<Retraction> {
    service.store.catch_up().await?;
    let (standing, events) = retractable(&mut service.store.snapshot().await?, &batch).await?.ok_or_else(|| {
        Problem::not_found(format!("no batch {batch:?} has any events; `vmledger sources` lists the latest"))
    })?;
    let (by, at) = (name_of(caller), When::now().0);
    let retraction =
        |id: &String| event(by.clone(), Subject::batch(id), at, None, Change::Retracted(proto::Retracted {}));
    ingest::record(&service.destination(), standing.iter().map(retraction).collect()).await?;
    Ok(Json(Retraction { batch, events }))
}

/// The ids that the word stands for and that are yet to be retracted, and how many events they carried.
async fn retractable(snapshot: &mut Snapshot, word: &str) -> Result<Option<(Vec<String>, u64)>, Problem> {
    if let Some(batch) = snapshot.batches(Some(word), 1).await?.pop() {
        let deferred = snapshot.deferred(Some(word), 1).await?.pop().map_or(0, |it| it.events);
        let standing = (!batch.is_retracted).then_some(batch.id);
        return Ok(Some((Vec::from_iter(standing), batch.events + batch.duplicates + deferred)));
    }
    let refusals = match word.strip_prefix("refused:") {
        Some(source) => snapshot.open_refusals(Some(source), usize::MAX).await?,
        None => snapshot.refusals(vec![word]).await?,
    };
    let standing = refusals.iter().filter(|refusal| !refusal.is_dismissed).map(|refusal| refusal.id.clone());
    Ok((!refusals.is_empty()).then(|| (standing.collect(), 0)))
}

/// Returns the event's batch, if it can be retracted.
pub(crate) async fn append(
    service: &Service,
    by: Option<String>,
    subject: Subject,
    at: Time,
    place: Option<Place>,
    change: Change,
) -> Result<Option<String>, Problem> {
    Ok(ingest::record(&service.destination(), vec![event(by, subject, at, place, change)]).await?.batch)
}

fn event(by: Option<String>, subject: Subject, at: Time, place: Option<Place>, change: Change) -> Event {
    Event {
        subject: subject.into(),
        occurred_at: Some(at.into()),
        actor: by.map(|principal| Actor { principal, ..Actor::default() }),
        place,
        change: Some(change),
        ..Event::default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rebuilt {
    pub events: u64,
}

/// Folds the store anew from the log, while queries go on.
#[utoipa::path(post, path = "/v1/rebuild", responses((status = OK, body = Rebuilt)))]
pub async fn rebuild(State(service): Ledger) -> Answer<Rebuilt> {
    Ok(Json(Rebuilt { events: service.store.rebuild().await? }))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verified {
    pub ok: bool,
    /// How many were found equal.
    pub rows: u64,
    /// The first difference in each table that has one.
    pub differences: Vec<String>,
}

/// Checks that the store equals a fresh fold of the log.
#[utoipa::path(post, path = "/v1/verify", responses((status = OK, body = Verified)))]
pub async fn verify(State(service): Ledger) -> Answer<Verified> {
    let store::Verification { rows, differences } = service.store.verify().await?;
    Ok(Json(Verified { ok: differences.is_empty(), rows, differences }))
}
