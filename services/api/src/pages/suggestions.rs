//! What the filters suggest. A page fetches it only once someone opens them.

use askama::Template;
use axum::extract::State;
use store::FilterValues;

use super::page::{Rendered, render};
use crate::extract::Ledger;

#[derive(Template)]
#[template(path = "suggestions.html")]
struct Suggestions {
    lists: [(&'static str, Vec<String>); 4],
}

pub async fn lists(State(service): Ledger) -> Rendered {
    let FilterValues { providers, accounts, clusters, teams } = service.filter_values().await?;
    render(Suggestions {
        lists: [("provider", providers), ("account", accounts), ("cluster", clusters), ("team", teams)],
    })
}
