//! The forms that acknowledge a finding or a cause, and that take that back.

use app::{AckParams, AckTarget, Service, View};
use axum::Form;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use model::{CauseId, known};
use serde::Deserialize;

use super::finding;
use super::frame::Frame;
use crate::extract::{Caller, Ledger, name_of};
use crate::problem::Problem;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AckForm {
    reason: String,
    until: String,
    by: String,
}

impl AckForm {
    /// The page, with its form filled in like this one.
    pub fn kept_in(&self, page: &Frame) -> Frame {
        page.with("reason", &self.reason).with("until", &self.until).with("by", &self.by)
    }

    async fn submit(&self, service: &Service, id: &str, caller: Caller) -> Result<(), Problem> {
        let until = known(&self.until).map(str::parse).transpose().map_err(Problem::bad_request)?;
        let params = AckParams { reason: self.reason.clone(), until, replace: false };
        let by = name_of(caller).or(known(self.by.trim()).map(String::from));
        match as_cause(id) {
            Some(cause) => Ok(service.ack_all(&cause, params, by).await.map(drop)?),
            None => Ok(service.ack(id, params, by).await.map(drop)?),
        }
    }
}

pub async fn ack(
    State(service): Ledger,
    frame: Frame,
    caller: Caller,
    Path(id): Path<String>,
    Form(form): Form<AckForm>,
) -> Result<Response, Problem> {
    let Err(problem) = form.submit(&service, &id, caller).await else { return Ok(back(&frame)) };
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_REQUEST);
    let frame = form.kept_in(&frame.above());
    let page =
        finding::draw(&service, frame, &id, &View::default(), &finding::whole_plan(), Some(problem.detail)).await?;
    Ok((status, page).into_response())
}

pub async fn unack(
    State(service): Ledger,
    frame: Frame,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    match as_cause(&id) {
        Some(cause) => service.unack_all(&cause, name_of(caller)).await.map(drop)?,
        None => service.unack(&id, name_of(caller)).await.map(drop)?,
    }
    Ok(back(&frame))
}

fn as_cause(id: &str) -> Option<AckTarget> {
    id.starts_with(CauseId::PREFIX).then(|| AckTarget { target: Some(id.into()), selector: None })
}

fn back(frame: &Frame) -> Response {
    Redirect::to(&frame.to(&frame.above().path).to_string()).into_response()
}
