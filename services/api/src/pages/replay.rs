use app::{Glance, Replay, Service, View, When, Window};
use askama::Template;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse};
use explain::{Cause, Scene, worst_first};
use model::Time;

use super::frame::Frame;
use super::page::{MOST_CAUSES, Rendered, render};
use crate::extract::Ledger;
use crate::problem::Problem;
use crate::render::{Chart, PostMortem};

/// On each side of the moment. The report has them all.
const MOST_SCENES: usize = 150;

#[derive(Template)]
#[template(path = "replay.html")]
struct ReplayPage<'a> {
    frame: Frame,
    replay: &'a Replay,
    chart: Chart,
    /// The moment that the time control is at.
    now: Time,
    glance: &'a Glance,
    causes: Vec<Cause<'a>>,
    scenes: &'a [Scene],
    earlier: Option<Time>,
    later: Option<Time>,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Query(window): Query<Window>,
    Query(view): Query<View>,
) -> Rendered {
    let replay = story(&service, window, &view).await?;
    let now = view.at.map_or(replay.to, |at| at.0.clamp(replay.from, replay.to));
    let glance = service.glance(&View { at: Some(When(now)), ..view }).await?;

    let scenes = &replay.page.items;
    let passed = scenes.partition_point(|scene| scene.moment.at <= now);
    render(ReplayPage {
        // Its links keep the window, however that was chosen.
        frame: frame.with("from", replay.from).with("to", replay.to),
        replay: &replay,
        chart: Chart::new(&replay.census, replay.from, replay.to, Some(now)),
        now,
        glance: &glance,
        causes: worst_first(&glance.findings),
        scenes: &scenes[passed.saturating_sub(MOST_SCENES)..scenes.len().min(passed + MOST_SCENES)],
        earlier: scenes.iter().map(|scene| scene.moment.at).rfind(|&at| at < now),
        later: scenes.get(passed).map(|scene| scene.moment.at),
    })
}

impl ReplayPage<'_> {
    /// At the replay's time; or at the line's own, if that is still to come.
    fn subject_of(&self, Scene { moment, .. }: &Scene) -> Frame {
        self.frame.with("at", moment.at.max(self.now)).to_subject(&moment.subject)
    }
}

pub async fn html_report(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
) -> Result<impl IntoResponse, Problem> {
    let html = PostMortem::of(&story(&service, window, &view).await?).html()?;
    Ok(([(header::CONTENT_DISPOSITION, r#"attachment; filename="post-mortem.html""#)], Html(html)))
}

pub async fn markdown_report(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
) -> Result<impl IntoResponse, Problem> {
    let markdown = PostMortem::of(&story(&service, window, &view).await?).markdown()?;
    Ok(([(header::CONTENT_DISPOSITION, r#"attachment; filename="post-mortem.md""#)], markdown))
}

/// Here `at` is the time control, and not the end of the story. The window grows to take it in.
async fn story(service: &Service, mut window: Window, view: &View) -> Result<Replay, Problem> {
    if window.from.is_none() && window.to.is_none() {
        window = service.incident_window(view).await?;
    }
    if let Some(When(at)) = view.at {
        window.from = window.from.map(|When(from)| When(from.min(at)));
        window.to = window.to.map(|When(to)| When(to.max(at)));
    }
    Ok(service.replay(&window, &View { at: None, ..view.clone() }).await?)
}
