use app::LoggedEvent;
use askama::Template;
use axum::extract::{Path, State};
use model::Subject;
use serde_json::Value;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::Ledger;
use crate::problem::Problem;

#[derive(Template)]
#[template(path = "evidence.html")]
struct EvidencePage {
    frame: Frame,
    event: LoggedEvent,
    record: String,
    message: String,
}

/// `of` names the subject whose page links here, which saves going through the whole log.
pub async fn page(State(service): Ledger, frame: Frame, Path(id): Path<String>) -> Rendered {
    let found = service.event(&id, Subject::parse(frame.get("of"))).await?;
    let event = found.ok_or_else(|| Problem::not_found(format!("the log has no event {id:?}")))?;
    let text = event.evidence.clone().unwrap_or_default();
    let record = serde_json::from_str::<Value>(&text).map_or(text, |record| format!("{record:#}"));
    let message = serde_json::to_string_pretty(&event.event).unwrap_or_default();
    render(EvidencePage { frame, event, record, message })
}
