use std::time::Duration;

use app::{AckParams, Plan, PlanParams, PlanStep, Shown, View};
use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Redirect;
use explain::{EvidenceView, Finding, VmView};
use model::{Time, known};
use serde::Deserialize;

use super::frame::Frame;
use super::page::{Rendered, render};
use crate::extract::{Caller, Ledger, name_of};
use crate::problem::Problem;
use crate::render::{Graph, script};

/// How much of the calm before and after a finding its replay takes in.
const MARGIN: Duration = Duration::from_mins(15);

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage<'a> {
    frame: Frame,
    now: Time,
    finding: &'a Finding,
    shown: &'a Shown,
    graph: Graph<'a>,
    plan: Plan,
}

pub async fn page(State(service): Ledger, frame: Frame, Path(id): Path<String>, Query(view): Query<View>) -> Rendered {
    let view = view.widened();
    let shown = service.show_finding(&id, &view).await?;
    let finding = shown.finding.as_ref().ok_or_else(|| Problem::not_found(format!("no finding has the id {id:?}")))?;
    let plan = service.plan(&[finding.id.to_string()], &PlanParams::default(), &view).await?;
    render(FindingPage { frame, now: view.now(), finding, shown: &shown, graph: Graph::new(&shown.lineage), plan })
}

impl FindingPage<'_> {
    fn vms(&self) -> impl Iterator<Item = &VmView> {
        self.shown.vms.iter().chain(&self.shown.vm)
    }

    fn replay(&self) -> Frame {
        let Finding { since, opened_at, closed_at, cluster, .. } = self.finding;
        let (from, to) = (*since - MARGIN, closed_at.unwrap_or(*opened_at) + MARGIN);
        let replay = self.frame.to("/replay").with("at", "").with("from", from).with("to", to);
        cluster.as_ref().map_or(replay.clone(), |cluster| replay.with("cluster", cluster))
    }

    /// A storm's lines of evidence each begin with their own VM.
    fn evidence(&self, EvidenceView { event, text, .. }: &EvidenceView) -> Frame {
        let Finding { vms, claims, .. } = self.finding;
        let of = vms.iter().find(|vm| text.starts_with(vm.as_str())).or(vms.first()).map(|vm| vm.as_str());
        let of = of.or(claims.first().map(|claim| &*claim.id));
        self.frame.to_one("evidence", event).with("of", of.unwrap_or_default())
    }

    fn action(&self, finding: &str, action: &str) -> Frame {
        self.frame.to(&format!("/findings/{finding}/{action}"))
    }

    fn script(&self) -> String {
        let steps = self.plan.items.iter().filter(|step| step.withheld.is_none());
        steps.map(|step| script::of(step, self.plan.at).join("\n") + "\n").collect::<Vec<_>>().join("\n")
    }

    /// The steps that are withheld, in runs of one reason.
    fn withheld(&self) -> impl Iterator<Item = (usize, &str)> {
        let runs = self.plan.items.chunk_by(|one: &PlanStep, other| one.why == other.why);
        runs.filter_map(|run| Some((run.len(), run[0].why.as_deref()?)))
    }
}

#[derive(Deserialize)]
pub struct AckForm {
    reason: String,
    until: String,
    by: Option<String>,
}

pub async fn ack(
    State(service): Ledger,
    frame: Frame,
    caller: Caller,
    Path(id): Path<String>,
    Form(form): Form<AckForm>,
) -> Result<Redirect, Problem> {
    let until = known(&form.until).map(str::parse).transpose().map_err(Problem::bad_request)?;
    let (params, by) =
        (AckParams { reason: form.reason, until, replace: false }, form.by.filter(|by| !by.trim().is_empty()));
    let finding = service.ack(&id, params, name_of(caller).or(by)).await?;
    Ok(Redirect::to(&frame.to_subject(&finding.id).to_string()))
}

pub async fn unack(
    State(service): Ledger,
    frame: Frame,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Redirect, Problem> {
    let finding = service.unack(&id, name_of(caller)).await?;
    Ok(Redirect::to(&frame.to_subject(&finding.id).to_string()))
}
