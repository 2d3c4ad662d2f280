use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum_extra::headers::{ContentType, HeaderMapExt};
use ingest::{Encoding, Report, Submission, Until};
use proto::Event;

use super::import::Wait;
use crate::body;
use crate::extract::{Answer, Caller, Ledger};
use crate::problem::Problem;

const LARGEST_BODY: usize = 16 * 1024 * 1024;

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
    let bound_to = caller.as_ref().and_then(|token| token.source.clone());
    if service.endpoints.iter().any(|endpoint| bound_to.as_ref() == Some(&endpoint.name)) {
        return Err(Problem::forbidden("a webhook's token is good for that webhook alone"));
    }
    let encoding = match headers.typed_get::<ContentType>() {
        Some(media_type) if media_type.to_string().contains("protobuf") => Encoding::Protobuf,
        _ => Encoding::Json,
    };
    let (body, memory) = body::whole(body, LARGEST_BODY).await.map_err(|error| error.problem(LARGEST_BODY, false))?;

    let admit = move |event: &mut Event| caller.as_ref().map_or(Ok(()), |token| token.admit(event));
    let ledger = service.destination();
    let mut submission = Submission::read(&ledger, (body, encoding), Until::for_sender(wait), admit).await?;
    drop(memory);
    if let Some(source) = &bound_to {
        submission.require_own(&ledger, source).await?;
    }
    let _acknowledging = service.require_no_replacement(&submission.acknowledgements).await?;
    Ok(Json(submission.append().await?))
}
