use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use ingest::Report;
use prost::Message;
use proto::{Event, Events};
use serde_json::Value;

use super::import::Wait;
use super::{Answer, Caller, Ledger};
use crate::Problem;
use crate::import::until;

const LARGEST_EVENTS_BODY: usize = 16 * 1024 * 1024;

/// Takes `vmledger.v1.Events` from any other system: all of them or none. As JSON, an array or one event will do too.
#[utoipa::path(
    post,
    path = "/v1/events",
    params(Wait),
    request_body(content((Object = "application/json"), (String = "application/x-protobuf"))),
    responses((status = OK, body = Report))
)]
pub async fn post_events(
    State(service): Ledger,
    caller: Caller,
    Query(Wait { wait }): Query<Wait>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Report> {
    let too_large = |_| {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("send at most {} MiB of events at once", LARGEST_EVENTS_BODY >> 20),
        )
    };
    let body = axum::body::to_bytes(body, LARGEST_EVENTS_BODY).await.map_err(too_large)?;
    let mut events = match headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()) {
        Some(media_type) if media_type.contains("protobuf") => {
            Events::decode(body).map_err(Problem::bad_request)?.events
        }
        _ => events_from_json(&body)?,
    };
    if let Some(token) = caller {
        if service.inboxes.iter().any(|inbox| token.source.as_ref() == Some(&inbox.name)) {
            return Err(Problem::forbidden("a webhook's token is good for that webhook alone"));
        }
        let admit = |(event, number)| {
            token.admit(event).map_err(|cause| Problem::forbidden(format!("event {number}: {cause}")))
        };
        events.iter_mut().zip(1..).try_for_each(admit)?;
    }
    Ok(Json(ingest::append(&service.log, &service.store, events, "api", until(wait)).await?))
}

fn events_from_json(body: &[u8]) -> Result<Vec<Event>, Problem> {
    let mut document: Value =
        serde_json::from_slice(body).map_err(|error| Problem::bad_request(format!("the body is not JSON: {error}")))?;
    let events = match document.get_mut("events").map(Value::take).unwrap_or(document) {
        Value::Array(events) => events,
        event => vec![event],
    };
    let parse = |(event, number): (Value, usize)| {
        serde_json::from_value(event).map_err(|error| Problem::bad_request(format!("event {number}: {error}")))
    };
    events.into_iter().zip(1..).map(parse).collect()
}
