use axum::Json;
use axum::extract::{Query, State};
use ledger::view::{self, Change};
use ledger::{Span, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, Ledger};
use crate::coverage::coverage_at;
use crate::{Gap, Page, Paging, Problem, View, Window};

/// Bounds the memory of one answer.
const MOST_SUBJECTS: usize = 200_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub from: Time,
    pub to: Time,
    /// In order of time.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<Change>,
    /// What the ledger could not see at `to`.
    pub gaps: Vec<Gap>,
}

/// What was launched, ended, retagged, tainted, opened and closed after one time and up to another.
#[utoipa::path(get, path = "/v1/diff", params(Window, View, Paging), responses((status = OK, body = Diff)))]
pub async fn diff(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Diff> {
    let (from, to) = window.ends(&view)?;
    let (mut reader, window) = (service.read(&view).await?, Span::new(from, to.next()));
    let subjects = reader.snapshot.changed(&reader.filter, window, MOST_SUBJECTS + 1).await?;
    if subjects.len() > MOST_SUBJECTS {
        return Err(Problem::bad_request(format!(
            "over {MOST_SUBJECTS} VMs and claims changed in that time; choose a shorter one, or a cluster or an account"
        )));
    }
    let mut changes = reader
        .snapshot
        .ask_each(&subjects, |inquiry, subject| view::changes(inquiry, subject, from, to))
        .await?
        .concat();
    for episode in reader.snapshot.episodes_in(&reader.filter, window, None).await? {
        changes.extend(view::finding_changes(&episode.opening, from, to));
    }
    changes.sort();
    let page = paging.part(changes, reader.lag.events)?;
    Ok(Json(Diff { from, to, page, gaps: coverage_at(&service, reader, &view, to).await?.gaps }))
}
