use app::{LoggedEvent, View};
use askama::Template;
use axum::extract::{Path, Query, State};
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
    /// It happened after the time that the page is about.
    is_ahead: bool,
}

/// `of` names the subject whose page links here, which saves going through the whole log.
pub async fn page(State(service): Ledger, frame: Frame, Path(id): Path<String>, Query(view): Query<View>) -> Rendered {
    let found = service.event(&id, Subject::parse(frame.get("of")), view.known_at).await?;
    let event = found.ok_or_else(|| match view.known_at {
        Some(known_at) => {
            Problem::not_found(format!("the ledger did not know of an event {id:?} yet at {}", known_at.0))
        }
        None => Problem::not_found(format!("the log has no event {id:?}")),
    })?;
    let is_ahead = view.at.is_some_and(|at| event.occurred_at > Some(at.0));
    let text = event.evidence.clone().unwrap_or_default();
    let record = serde_json::from_str::<Value>(&text).map_or(text, |record| format!("{record:#}"));
    let message = serde_json::to_string_pretty(&event.event).unwrap_or_default();
    render(EvidencePage { frame, event, record, message, is_ahead })
}
