//! One route for each kind of sender.

use app::Service;
use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use ingest::Report;
use ingest::live::{Delivery, Handshake, Receipt, Rejection, Sender, WebhookEndpoint};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::OpenApi;

use crate::access::WEBHOOKS;
use crate::body::{self, Unread};
use crate::extract::{Caller, Ledger, Tokens};
use crate::problem::Problem;

/// Takes a delivery as its sender makes it, and answers once the log has its events.
#[utoipa::path(
    post,
    path = "/",
    request_body(content = Object, content_type = "application/json"),
    responses((status = OK, body = Report))
)]
pub async fn receive(
    State(service): Ledger,
    caller: Caller,
    tokens: Option<Tokens>,
    Path(kind): Path<String>,
    request: Request,
) -> Result<Response, Problem> {
    let sender =
        providers::webhook_sender(&kind).ok_or_else(|| Problem::not_found("/openapi.json lists the webhooks"))?;
    let delivering = async {
        let (request, body) = request.into_parts();
        let is_trusted = tokens.is_some_and(|tokens| tokens.is_empty());
        let mut delivery = Delivery { request, body: Vec::new(), is_trusted };
        let named = if sender.proves_itself {
            delivery.parameter("source")
        } else {
            caller.and_then(|token| token.source.clone())
        };
        let (body, _memory) = match body::whole(body, sender.largest_body).await {
            Ok(whole) => whole,
            // Its sender has shown its token, and will not try again.
            Err(unread @ Unread::TooLarge) if !sender.proves_itself => {
                let cause = format!("it is larger than {} MiB", sender.largest_body >> 20);
                let endpoint = endpoint(&service, &kind, named, &delivery)?;
                endpoint
                    .refuse_unread(&service.destination(), &cause)
                    .await
                    .map_err(|rejection| problem(rejection, sender))?;
                return Err(unread.problem(sender.largest_body, false));
            }
            Err(unread) => return Err(unread.problem(sender.largest_body, sender.proves_itself)),
        };
        delivery.body = body;
        let endpoint = endpoint(&service, &kind, named, &delivery)?;
        endpoint.receive(&service.destination(), delivery).await.map_err(|rejection| problem(rejection, sender))
    };
    let late = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the log has not confirmed it in time; send it again");
    Ok(match tokio::time::timeout(sender.patience, delivering).await.map_err(late)?? {
        Receipt::Taken(report) => Json(report).into_response(),
        Receipt::Handshake(Handshake { headers, fields }) => {
            (AppendHeaders(headers), Json(Greeting { report: Report::default(), fields })).into_response()
        }
    })
}

/// A report of nothing, with what the sender wants to hear.
#[derive(Serialize)]
struct Greeting {
    #[serde(flatten)]
    report: Report,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

/// A source is named by the token that is bound to it; or by the parameter `source`, where the sender has no token.
fn endpoint<'s>(
    service: &'s Service,
    kind: &str,
    named: Option<String>,
    delivery: &Delivery,
) -> Result<&'s WebhookEndpoint, Problem> {
    let may_use = |name: &String| named.as_ref().is_none_or(|named| named == name);
    let endpoints: Vec<_> =
        service.endpoints.iter().filter(|endpoint| endpoint.kind == kind && may_use(&endpoint.name)).collect();
    match endpoints[..] {
        [] => Err(Problem::forbidden("it is bound to another source")),
        [only] => Ok(only),
        [first, ..] if first.sender.proves_itself => {
            Ok(endpoints.into_iter().find(|endpoint| endpoint.is_addressed_by(&delivery.body)).unwrap_or(first))
        }
        _ => Err(Problem::forbidden("several sources use this webhook, so the token must be bound to one")),
    }
}

fn problem(rejection: Rejection, sender: Sender) -> Problem {
    match rejection {
        Rejection::Unproven(_) => Problem::new(StatusCode::UNAUTHORIZED, rejection),
        Rejection::Forbidden(_) => Problem::forbidden(rejection),
        Rejection::Unreadable(_) => Problem::bad_request(rejection),
        Rejection::TooMany(_) | Rejection::Busy => Problem::busy(sender.proves_itself, rejection),
        Rejection::Unavailable(_) => Problem::new(StatusCode::SERVICE_UNAVAILABLE, rejection),
    }
}

#[derive(OpenApi)]
#[openapi(paths(receive))]
struct Pattern;

pub fn describe(description: &mut utoipa::openapi::OpenApi) {
    for (kind, _) in providers::webhook_senders() {
        for mut item in Pattern::openapi().paths.paths.into_values() {
            if let Some(operation) = &mut item.post {
                (operation.operation_id, operation.parameters) = (Some(kind.replace('-', "_")), None);
            }
            description.paths.paths.insert(format!("{WEBHOOKS}{kind}"), item);
        }
    }
}
