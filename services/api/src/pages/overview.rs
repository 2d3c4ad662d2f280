use std::cmp::Reverse;

use app::{GapKind, LeakParams, Overview, View};
use askama::Template;
use axum::extract::{Query, State};
use cost::{Cost, money};
use engine::rules::Kind;
use explain::{Cause, by_cause, worst_first};
use serde::Deserialize;
use strum::VariantArray;
use text::count;

use super::frame::Frame;
use super::page::{MOST_CAUSES, Rendered, render};
use crate::extract::Ledger;
use crate::render::Chart;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: Frame,
    overview: &'a Overview,
    chart: Chart,
    causes: Vec<Cause<'a>>,
    order: Order,
    /// By more than the kind of finding.
    is_filtered: bool,
    kind: Option<Kind>,
    whereabouts: &'a str,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, strum::Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Order {
    #[default]
    Dearest,
    Largest,
    Newest,
    Oldest,
}

#[derive(Deserialize)]
pub struct Ordering {
    #[serde(default)]
    order: Order,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Query(view): Query<View>,
    Query(params): Query<LeakParams>,
    Query(Ordering { order }): Query<Ordering>,
) -> Rendered {
    let history = humantime::parse_duration(frame.get("last")).ok();
    let overview = service.overview(&params, &view, history).await?;
    let mut causes = worst_first(&overview.findings);
    match order {
        Order::Dearest => {}
        Order::Largest => causes.sort_by_cached_key(|cause| Reverse(cause.vms().len() + cause.resources().len())),
        Order::Newest => causes.sort_by_cached_key(|cause| Reverse(cause.since())),
        Order::Oldest => causes.sort_by_cached_key(Cause::since),
    }
    render(OverviewPage {
        frame,
        overview: &overview,
        chart: Chart::new(&overview.census, overview.census_from, overview.now, None),
        causes,
        order,
        is_filtered: view.is_narrowed(),
        kind: params.kind,
        whereabouts: &service.whereabouts,
    })
}

impl OverviewPage<'_> {
    fn is_empty(&self) -> bool {
        self.overview.coverage.gaps.iter().any(|gap| gap.kind == GapKind::Empty)
    }

    /// Such a filter is most likely mistyped, so it must not look like a clean fleet.
    fn matches_nothing(&self) -> bool {
        let Overview { findings, acknowledged, balance, coverage, .. } = self.overview;
        self.is_filtered
            && findings.is_empty()
            && acknowledged.is_empty()
            && balance.alive() == 0
            && coverage.sources.is_empty()
    }

    fn headline(&self) -> String {
        let Overview { findings, cost, acknowledged, coverage, .. } = self.overview;
        let open = findings.iter().filter(|finding| finding.needs_attention()).count();
        if open > 0 {
            let causes = self.causes.iter().filter(|cause| cause.first.needs_attention()).count();
            let cost = cost.as_ref().map(|cost| format!("{} a month: ", at_least(cost))).unwrap_or_default();
            let causes = if causes < open { format!(", of {}", count(causes, "cause")) } else { String::new() };
            return format!("{cost}{}{causes}", count(open, "open finding"));
        }
        let kind = self.kind.map(|kind| format!(" of the kind {kind}")).unwrap_or_default();
        let seen = if coverage.is_blind() { " in what the ledger can see" } else { "" };
        let silenced = by_cause(acknowledged);
        let size =
            Cause::of(acknowledged).and_then(|all| all.size()).map(|size| format!(" ({size})")).unwrap_or_default();
        match silenced.iter().flat_map(Cause::findings).count() {
            0 => format!("No leaks{kind}{seen}"),
            findings => format!("No new leaks{kind}{seen}; {findings} acknowledged{size}"),
        }
    }
}

fn at_least(cost: &Cost) -> String {
    let amount = money(cost.per_month, &cost.currency);
    if cost.is_whole() { amount } else { format!("Over {amount}") }
}

fn vms(number: &u64) -> String {
    count(*number as usize, "VM")
}
