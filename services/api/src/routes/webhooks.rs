//! One route for each kind of sender.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use ingest::Report;
use ingest::live::{Rejection, Sender};
use utoipa::OpenApi;

use super::{Answer, Caller, Ledger};
use crate::access::WEBHOOKS;
use crate::{Problem, Service};

/// Takes a delivery as its sender makes it, and answers once the log has its events.
#[utoipa::path(
    post,
    path = "/",
    request_body(content = Object, content_type = "application/json"),
    responses((status = OK, body = Report))
)]
pub async fn receive(State(service): Ledger, caller: Caller, Path(kind): Path<String>, body: Body) -> Answer<Report> {
    let sender = Sender::named(&kind).ok_or_else(|| Problem::not_found("/openapi.json lists the webhooks"))?;
    let bound_to = caller.and_then(|token| token.source.clone());
    let delivering = tokio::time::timeout(sender.patience, deliver(&service, (&kind, sender), bound_to, body));
    let late = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the log has not confirmed it in time; send it again");
    delivering.await.map_err(late)?.map(Json)
}

async fn deliver(
    service: &Service,
    (kind, sender): (&str, Sender),
    bound_to: Option<String>,
    body: Body,
) -> Result<Report, Problem> {
    let too_large =
        |_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("send at most {} MiB", sender.largest_body >> 20));
    let body = axum::body::to_bytes(body, sender.largest_body).await.map_err(too_large)?;
    let may_use = |name: &String| bound_to.as_ref().is_none_or(|bound_to| bound_to == name);
    let inboxes: Vec<_> = service.inboxes.iter().filter(|inbox| inbox.kind == kind && may_use(&inbox.name)).collect();
    let inbox = match inboxes[..] {
        [] => return Err(Problem::forbidden("the token is bound to another source")),
        [only] => only,
        [first, ..] if sender.signs => inboxes.iter().find(|inbox| inbox.is_addressed_by(&body)).unwrap_or(&first),
        _ => return Err(Problem::forbidden("several sources use this webhook, so the token must be bound to one")),
    };
    inbox.receive(&service.destination(), body.into()).await.map_err(|rejection| match rejection {
        Rejection::Forbidden(_) => Problem::forbidden(rejection),
        Rejection::Unreadable(_) => Problem::bad_request(rejection),
        Rejection::TooMany(_) => Problem::busy(sender.signs, rejection),
        Rejection::Unavailable(_) => Problem::new(StatusCode::SERVICE_UNAVAILABLE, rejection),
    })
}

#[derive(OpenApi)]
#[openapi(paths(receive))]
struct Pattern;

pub fn describe(description: &mut utoipa::openapi::OpenApi) {
    for (kind, _) in Sender::all() {
        for mut item in Pattern::openapi().paths.paths.into_values() {
            if let Some(operation) = &mut item.post {
                (operation.operation_id, operation.parameters) = (Some(kind.replace('-', "_")), None);
            }
            description.paths.paths.insert(format!("{WEBHOOKS}{kind}"), item);
        }
    }
}
