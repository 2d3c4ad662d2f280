//! The routes that correct the ledger, or look after its store.

use app::{
    AckParams, AckTarget, Acknowledged, ForgetParams, Forgotten, NotifyTest, Rebuilt, RetireParams, RetirementReceipt,
    RetractParams, Retraction, Signature, Verified,
};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use explain::Finding;

use crate::extract::{Answer, Caller, Ledger, name_of};
use crate::problem::Problem;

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
    Query(in_query): Query<AckParams>,
    Query(Signature { by }): Query<Signature>,
    body: Bytes,
) -> Answer<Finding> {
    let may_replace = in_query.replace;
    let mut params = match body.trim_ascii() {
        [] | b"null" => in_query,
        json => serde_json::from_slice(json).map_err(|error| Problem::bad_request(format!("the body: {error}")))?,
    };
    params.replace |= may_replace;
    Ok(Json(service.ack(&id, params, name_of(caller).or(by)).await?))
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
    Ok(Json(service.unack(&id, name_of(caller).or(by)).await?))
}

/// Silences the open findings of a VM, a cause or a selector; or a blind spot.
#[utoipa::path(put, path = "/v1/ack", params(AckTarget, AckParams, Signature), responses((status = OK, body = Acknowledged)))]
pub async fn ack_all(
    State(service): Ledger,
    caller: Caller,
    Query(target): Query<AckTarget>,
    Query(params): Query<AckParams>,
    Query(Signature { by }): Query<Signature>,
) -> Answer<Acknowledged> {
    Ok(Json(service.ack_all(&target, params, name_of(caller).or(by)).await?))
}

/// Lets them show again.
#[utoipa::path(delete, path = "/v1/ack", params(AckTarget, Signature), responses((status = OK, body = Acknowledged)))]
pub async fn unack_all(
    State(service): Ledger,
    caller: Caller,
    Query(target): Query<AckTarget>,
    Query(Signature { by }): Query<Signature>,
) -> Answer<Acknowledged> {
    Ok(Json(service.unack_all(&target, name_of(caller).or(by)).await?))
}

/// Stops a scope or a poller from being missed, until it is read again.
#[utoipa::path(post, path = "/v1/forget", params(ForgetParams), responses((status = OK, body = Forgotten)))]
pub async fn forget(State(service): Ledger, caller: Caller, Query(params): Query<ForgetParams>) -> Answer<Forgotten> {
    Ok(Json(service.forget(params, name_of(caller)).await?))
}

/// Sends a sample to each configured destination, and says what each answered.
#[utoipa::path(post, path = "/v1/notify/test", responses((status = OK, body = NotifyTest)))]
pub async fn test_destinations(State(service): Ledger) -> Answer<NotifyTest> {
    Ok(Json(service.test_destinations().await?))
}

/// Voids a mistaken import, or dismisses what a source has refused, by appending an event.
#[utoipa::path(post, path = "/v1/retract", params(RetractParams), responses((status = OK, body = Retraction)))]
pub async fn retract(
    State(service): Ledger,
    caller: Caller,
    Query(params): Query<RetractParams>,
) -> Answer<Retraction> {
    Ok(Json(service.retract(params, name_of(caller)).await?))
}

/// Records that a cluster is gone for good. A name that fits several is refused with 409, as is a cluster that is still read.
#[utoipa::path(post, path = "/v1/retire", params(RetireParams), responses((status = OK, body = RetirementReceipt)))]
pub async fn retire(
    State(service): Ledger,
    caller: Caller,
    Query(params): Query<RetireParams>,
) -> Answer<RetirementReceipt> {
    Ok(Json(service.retire(params, name_of(caller)).await?))
}

/// Folds the store anew from the log, while queries go on.
#[utoipa::path(post, path = "/v1/rebuild", responses((status = OK, body = Rebuilt)))]
pub async fn rebuild(State(service): Ledger) -> Answer<Rebuilt> {
    Ok(Json(service.rebuild().await?))
}

/// Checks that the store equals a fresh fold of the log.
#[utoipa::path(post, path = "/v1/verify", responses((status = OK, body = Verified)))]
pub async fn verify(State(service): Ledger) -> Answer<Verified> {
    Ok(Json(service.verify().await?))
}
