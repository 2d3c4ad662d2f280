//! The commands that correct the ledger, or look after its store.

use axum::Json;
use axum::extract::{Query, State};
use ingest::Until;
use ledger::{Subject, Time};
use proto::{Actor, Change, Event, Place};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Caller, Ledger, name_of};
use crate::{Problem, Service, When};

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetractParams {
    /// As `import` printed it; `sources` lists the latest
    pub batch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retraction {
    pub batch: String,
    /// How many it had carried. Those that another batch carried too still count.
    pub events: u64,
}

/// Voids a mistaken import, by appending an event.
#[utoipa::path(post, path = "/v1/retract", params(RetractParams), responses((status = OK, body = Retraction)))]
pub async fn retract(
    State(service): Ledger,
    caller: Caller,
    Query(RetractParams { batch }): Query<RetractParams>,
) -> Answer<Retraction> {
    service.store.catch_up().await?;
    let Some(known) = service.store.snapshot().await?.batches(Some(&batch), 1).await?.pop() else {
        return Err(Problem::not_found(format!(
            "no batch {batch:?} has any events; `vmledger sources` lists the latest"
        )));
    };
    if !known.is_retracted {
        append(
            &service,
            name_of(caller),
            Subject::batch(&batch),
            When::now().0,
            None,
            Change::Retracted(proto::Retracted {}),
        )
        .await?;
    }
    Ok(Json(Retraction { batch, events: known.events + known.duplicates }))
}

pub(super) async fn append(
    service: &Service,
    by: Option<String>,
    subject: Subject,
    at: Time,
    place: Option<Place>,
    change: Change,
) -> Result<Option<String>, Problem> {
    let event = Event {
        subject: subject.into(),
        occurred_at: Some(at.into()),
        actor: by.map(|principal| Actor { principal, ..Actor::default() }),
        place,
        change: Some(change),
        ..Event::default()
    };
    Ok(ingest::append(&service.log, &service.store, vec![event], "user", Until::Visible).await?.batch)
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
