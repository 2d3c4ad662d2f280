use app::{Balance, Coverage, GapKind, LeakParams, Overview, View};
use askama::Template;
use axum::extract::{Query, State};
use explain::{Cause, by_cause};
use model::Time;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::Ledger;
use crate::render::Chart;

/// Filters find the rest.
const MOST_CAUSES: usize = 100;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: Frame,
    now: Time,
    balance: Balance,
    chart: Chart,
    open: usize,
    acknowledged: usize,
    causes: Vec<Cause<'a>>,
    more_causes: usize,
    coverage: Coverage,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Query(view): Query<View>,
    Query(params): Query<LeakParams>,
) -> Rendered {
    let history = humantime::parse_duration(frame.get("last")).ok();
    let Overview { now, findings, acknowledged, balance, census, census_from, coverage, .. } =
        service.overview(&params, &view, history).await?;
    let mut causes = by_cause(&findings);
    causes.reverse();
    let more_causes = causes.drain(MOST_CAUSES.min(causes.len())..).len();
    let open = findings.iter().filter(|finding| finding.closed_at.is_none() && !finding.acknowledged).count();
    let chart = Chart::new(&census, census_from, now, None);
    render(OverviewPage { frame, now, balance, chart, open, acknowledged, causes, more_causes, coverage })
}

impl OverviewPage<'_> {
    fn is_empty(&self) -> bool {
        self.coverage.gaps.iter().any(|gap| gap.kind == GapKind::Empty)
    }
}
