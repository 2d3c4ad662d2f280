use app::{Sources, View};
use askama::Template;
use axum::extract::{Query, State};
use model::Time;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::Ledger;

#[derive(Template)]
#[template(path = "sources.html")]
struct SourcesPage<'a> {
    frame: Frame,
    now: Time,
    whereabouts: &'a str,
    sources: Sources,
}

pub async fn page(State(service): Ledger, frame: Frame, Query(view): Query<View>) -> Rendered {
    render(SourcesPage {
        frame,
        now: view.now(),
        whereabouts: &service.whereabouts,
        sources: service.sources(&view).await?,
    })
}

impl SourcesPage<'_> {
    fn empty_listings(&self) -> usize {
        self.sources.items.iter().filter(|source| source.shows_no_resources()).count()
    }
}
