use std::time::Duration;

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Path, Query, RawQuery, State};
use axum::response::Redirect;
use axum::{Form, Json};
use ledger::Time;
use ledger::view::{Finding, Ground, Vm};
use serde::Deserialize;

use super::{Frame, Rendered, render};
use crate::lookup;
use crate::render::Graph;
use crate::routes::{Caller, Ledger, ack, plan, show};
use crate::{AckParams, Plan, Problem, Shown, Signature, Step, View};

/// How much of the calm before and after a finding its replay takes in.
const MARGIN: Duration = Duration::from_mins(15);

#[derive(Template)]
#[template(path = "finding.html")]
struct Page<'a> {
    frame: Frame,
    now: Time,
    finding: &'a Finding,
    shown: &'a Shown,
    graph: Graph<'a>,
    plan: Plan,
}

pub async fn page(State(service): Ledger, frame: Frame, Path(id): Path<String>, Query(view): Query<View>) -> Rendered {
    let view = view.widened();
    let Json(shown) = show::show_finding(State(service.clone()), Path(id.clone()), Query(view.clone())).await?;
    let finding = shown.finding.as_ref().ok_or_else(|| lookup::no_finding(&id))?;
    let named = RawQuery(Some(format!("finding={}", finding.id)));
    let Json(plan) = plan::plan(State(service), named, Query::default(), Query(view.clone())).await?;
    render(Page { frame, now: view.now(), finding, shown: &shown, graph: Graph::new(&shown.lineage), plan })
}

impl Page<'_> {
    fn vms(&self) -> impl Iterator<Item = &Vm> {
        self.shown.vms.iter().chain(&self.shown.vm)
    }

    fn replay(&self) -> Frame {
        let Finding { since, opened_at, closed_at, cluster, .. } = self.finding;
        let (from, to) = (*since - MARGIN, closed_at.unwrap_or(*opened_at) + MARGIN);
        let replay = self.frame.to("/replay").with("at", "").with("from", from).with("to", to);
        cluster.as_ref().map_or(replay.clone(), |cluster| replay.with("cluster", cluster))
    }

    /// A storm's grounds each begin with their own VM.
    fn evidence(&self, Ground { event, text, .. }: &Ground) -> Frame {
        let Finding { vms, claims, .. } = self.finding;
        let of = vms.iter().find(|&vm| text.starts_with(vm)).or(vms.first()).or(claims.first().map(|claim| &claim.id));
        self.frame.to_one("evidence", event).with("of", of.map_or("", String::as_str))
    }

    fn action(&self, finding: &str, action: &str) -> Frame {
        self.frame.to(&format!("/findings/{finding}/{action}"))
    }

    fn script(&self) -> String {
        let steps = self.plan.items.iter().filter(|step| step.withheld.is_none());
        steps.map(|step| step.script(self.plan.at).join("\n") + "\n").collect::<Vec<_>>().join("\n")
    }

    /// The steps that are withheld, in runs of one reason.
    fn withheld(&self) -> impl Iterator<Item = (usize, &str)> {
        let runs = self.plan.items.chunk_by(|one: &Step, other| one.why == other.why);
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
    service: Ledger,
    frame: Frame,
    caller: Caller,
    id: Path<String>,
    Form(form): Form<AckForm>,
) -> Result<Redirect, Problem> {
    let until =
        Some(form.until).filter(|it| !it.is_empty()).map(|it| it.parse()).transpose().map_err(Problem::bad_request)?;
    let (params, by) =
        (AckParams { reason: form.reason, until, replace: false }, form.by.filter(|by| !by.trim().is_empty()));
    let Json(finding) = ack::ack(service, caller, id, Query(params), Query(Signature { by }), Bytes::new()).await?;
    Ok(Redirect::to(&frame.to_subject(&finding.id).to_string()))
}

pub async fn unack(service: Ledger, frame: Frame, caller: Caller, id: Path<String>) -> Result<Redirect, Problem> {
    let Json(finding) = ack::unack(service, caller, id, Query::default()).await?;
    Ok(Redirect::to(&frame.to_subject(&finding.id).to_string()))
}
