//! Every error, as `application/problem+json`.

use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

const MEDIA_TYPE: &str = "application/problem+json";

/// An error, as RFC 9457 has it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
    #[serde(skip)]
    is_store_damaged: bool,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        let title = status.canonical_reason().unwrap_or("Error").into();
        Self {
            kind: "about:blank".into(),
            title,
            status: status.as_u16(),
            detail: detail.to_string(),
            is_store_damaged: false,
        }
    }

    pub(crate) fn is_damage(&self) -> bool {
        self.is_store_damaged
    }

    pub(crate) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    /// A sender that signs, such as SNS, takes any status below 500 as final.
    pub(crate) fn busy(is_signing_sender: bool, detail: impl ToString) -> Self {
        Self::new(
            if is_signing_sender { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::TOO_MANY_REQUESTS },
            detail,
        )
    }

    fn conflict(detail: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub(crate) fn forbidden(detail: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl From<log::Error> for Problem {
    fn from(error: log::Error) -> Self {
        store::Error::from(error).into()
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        Self { is_store_damaged: matches!(error, store::Error::Damaged(_)), ..Self::new(status_of(&error), error) }
    }
}

impl From<app::Error> for Problem {
    fn from(error: app::Error) -> Self {
        match error {
            app::Error::Invalid(detail) => Self::bad_request(detail),
            app::Error::NotFound(detail) => Self::not_found(detail),
            app::Error::Conflict(detail) => Self::conflict(detail),
            app::Error::Store(cause) => cause.into(),
            app::Error::Ingest(cause) => cause.into(),
        }
    }
}

impl From<ingest::Error> for Problem {
    fn from(error: ingest::Error) -> Self {
        match error {
            ingest::Error::Invalid { .. } | ingest::Error::Malformed(_) => Self::bad_request(error),
            ingest::Error::Forbidden { .. } | ingest::Error::Foreign(_) => Self::forbidden(error),
            ingest::Error::Busy => Self::busy(false, error),
            ingest::Error::Store(cause) => cause.into(),
            ingest::Error::Log(cause) => cause.into(),
            ingest::Error::Unseen { ref cause, .. } => Self::new(status_of(cause), error),
            ingest::Error::Interrupted(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

fn status_of(error: &store::Error) -> StatusCode {
    let has_halted = matches!(error, store::Error::Halted(_) | store::Error::Log(log::Error::Halt(_)));
    if error.is_transient() || has_halted { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::INTERNAL_SERVER_ERROR }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match status {
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "5")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(detail = self.detail, "a request failed");
        }
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], AppendHeaders(advice), Extension(self.clone()), Json(self))
            .into_response()
    }
}

/// The framework refuses a bad parameter, an unknown route or a long body in plain text.
pub async fn from_plain_error(response: Response) -> Response {
    let status = response.status();
    if !(status.is_client_error() || status.is_server_error())
        || response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|media_type| media_type == MEDIA_TYPE || media_type.as_bytes().starts_with(b"text/html"))
    {
        return response;
    }
    let text = axum::body::to_bytes(response.into_body(), 64 * 1024).await.unwrap_or_default();
    match String::from_utf8_lossy(&text).as_ref() {
        "" => Problem::new(status, "/openapi.json lists the routes and their methods"),
        text => Problem::new(status, text.trim_start_matches("Failed to deserialize query string: ")),
    }
    .into_response()
}

/// Says of every operation that it may answer with a problem.
pub fn describe(description: &mut OpenApi) {
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new().description("What went wrong").content(MEDIA_TYPE, content).build();
    for operation in description
        .paths
        .paths
        .values_mut()
        .flat_map(|path| [&mut path.get, &mut path.post, &mut path.put, &mut path.delete])
        .flatten()
    {
        operation.responses.responses.insert("default".into(), problem.clone().into());
    }
}
