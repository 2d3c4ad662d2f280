use askama::Template;
use axum::extract::{Query, State};
use ledger::view::{self, Finding};
use ledger::{Span, Time};
use store::FindingFilter;

use super::{Frame, Rendered, render};
use crate::coverage::coverage;
use crate::render::Chart;
use crate::routes::Ledger;
use crate::routes::replay::census;
use crate::{Balance, Coverage, GapKind, LeakParams, View, Window};

/// Filters find the rest.
const MOST_CAUSES: usize = 100;

#[derive(Template)]
#[template(path = "overview.html")]
struct Page<'a> {
    frame: Frame,
    now: Time,
    balance: Balance,
    chart: Chart,
    open: usize,
    acknowledged: usize,
    causes: Vec<(&'a Finding, Vec<&'a Finding>)>,
    more_causes: usize,
    coverage: Coverage,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Query(view): Query<View>,
    Query(params): Query<LeakParams>,
) -> Rendered {
    let mut reader = service.read(&view).await?;
    let only = FindingFilter { closed: params.all, kind: params.kind, ..FindingFilter::default() };
    let mut findings = reader.snapshot.findings(&reader.filter, &only, None, usize::MAX).await?;
    let acknowledged = findings.iter().filter(|it| it.acknowledged && it.closed_at.is_none()).count();
    findings.retain(|finding| params.all || !finding.acknowledged);
    let mut causes = view::causes(&findings);
    causes.reverse();
    let more_causes = causes.drain(MOST_CAUSES.min(causes.len())..).len();

    // Unless asked otherwise, the chart reaches back to before the oldest finding began.
    let to = reader.filter.now.min(Time::LATEST);
    let fitted = findings.iter().map(|it| it.since - to.since(it.since) / 20).fold(to - Window::USUAL, Time::min);
    let from = humantime::parse_duration(frame.get("last")).map_or(fitted, |last| to - last);
    let chart = Chart::new(&census(&mut reader, Span::new(from, to.next())).await?, from, to, None);

    let tallies = reader.snapshot.tallies(&reader.filter).await?;
    render(Page {
        frame,
        now: reader.filter.now,
        balance: Balance::of(&tallies),
        chart,
        open: findings.iter().filter(|it| it.closed_at.is_none() && !it.acknowledged).count(),
        acknowledged,
        causes,
        more_causes,
        coverage: coverage(&service, &mut reader, &view, &tallies).await?,
    })
}

impl Page<'_> {
    fn is_empty(&self) -> bool {
        self.coverage.gaps.iter().any(|gap| gap.kind == GapKind::Empty)
    }
}
