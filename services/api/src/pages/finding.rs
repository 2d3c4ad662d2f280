//! The page of a finding, or of all the findings of one cause.

use app::{AckRecord, Paging, PlanParams, Service, Shown, View, Window};
use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use explain::{Acknowledgement, Cause, CheckView, EvidenceView, Finding, ResourceView, VmView, short_principal};
use model::{CauseId, Time};

use super::clean_up::{self, CleanUp};
use super::frame::Frame;
use super::lineage;
use super::page::{Rendered, render};
use crate::extract::Ledger;
use crate::problem::Problem;
use crate::render::Graph;

const PERIODS: [(&str, &str); 4] =
    [("1d", "a day"), ("7d", "a week"), ("30d", "a month"), ("", "as long as it is open")];

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage<'a> {
    frame: Frame,
    now: Time,
    cause: Cause<'a>,
    /// The one that stands for the cause.
    finding: &'a Finding,
    shown: &'a Shown,
    graph: Graph<'a>,
    clean_up: CleanUp,
    history: Vec<AckRecord>,
    /// Why the form that was sent has changed nothing.
    refusal: Option<String>,
}

/// One check, over all the findings that have it.
struct Check<'a> {
    /// One that has failed, if any has.
    example: &'a CheckView,
    passed: usize,
    findings: usize,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Path(id): Path<String>,
    Query(view): Query<View>,
    Query(params): Query<PlanParams>,
) -> Rendered {
    draw(&service, frame, &id, &view.widened(), &PlanParams { max_age: params.max_age, ..whole_plan() }, None).await
}

pub async fn script(
    State(service): Ledger,
    Path(id): Path<String>,
    Query(view): Query<View>,
    Query(params): Query<PlanParams>,
) -> Result<impl IntoResponse, Problem> {
    let plan = service.plan(&[id], &PlanParams { max_age: params.max_age, ..whole_plan() }, &view.widened()).await?;
    Ok(([(header::CONTENT_DISPOSITION, r#"attachment; filename="clean-up.sh""#)], clean_up::text_of(&plan)))
}

/// It has a step for each VM that the page lists.
pub fn whole_plan() -> PlanParams {
    PlanParams { limit: Paging::LARGEST, ..PlanParams::default() }
}

pub async fn draw(
    service: &Service,
    frame: Frame,
    id: &str,
    view: &View,
    params: &PlanParams,
    refusal: Option<String>,
) -> Rendered {
    let shown = match id.starts_with(CauseId::PREFIX) {
        true => service.show(id, view).await?,
        false => service.show_finding(id, view).await?,
    };
    let cause = Cause::of(shown.finding.iter().chain(shown.findings.iter().filter(|_| shown.cause.is_some())));
    let cause = cause.ok_or_else(|| Problem::not_found(format!("no finding or cause has the id {id:?}")))?;
    render(FindingPage {
        graph: lineage::graph(&shown, &frame),
        frame,
        now: view.now(),
        finding: cause.first,
        shown: &shown,
        clean_up: CleanUp::of(&service.plan(&[id.into()], params, view).await?),
        history: service.ack_history(&Vec::from_iter(cause.findings()), view).await?,
        cause,
        refusal,
    })
}

impl FindingPage<'_> {
    fn vms(&self) -> impl Iterator<Item = &VmView> {
        self.shown.vms.iter().chain(&self.shown.vm)
    }

    fn resources(&self) -> Vec<&ResourceView> {
        self.shown.resource.iter().chain(&self.shown.resources).collect()
    }

    fn is_of_several(&self) -> bool {
        !self.cause.others.is_empty()
    }

    fn launchers(&self) -> Vec<&str> {
        let mut launchers: Vec<&str> = self.vms().filter_map(|vm| vm.launched_by.as_deref()).collect();
        launchers.sort_unstable();
        launchers.dedup();
        launchers
    }

    /// Those of a cause, or a storm's children.
    fn members(&self) -> Vec<&Finding> {
        let is_child = |other: &&Finding| other.parent.as_ref() == Some(&self.finding.id);
        match self.is_of_several() {
            true => self.cause.findings().collect(),
            false => self.shown.findings.iter().filter(is_child).collect(),
        }
    }

    fn checks(&self) -> Vec<Check<'_>> {
        let mut findings = self.members();
        findings.retain(|finding| finding.closed_at.is_none() || self.finding.closed_at.is_some());
        if findings.is_empty() {
            findings.push(self.finding);
        }
        let mut checks: Vec<Check> = Vec::new();
        for one in findings.into_iter().flat_map(|finding| &finding.checks) {
            match checks.iter_mut().find(|check| check.example.name == one.name) {
                Some(check) => {
                    (check.passed, check.findings) = (check.passed + usize::from(one.passed), check.findings + 1);
                    check.example = if check.example.passed && !one.passed { one } else { check.example };
                }
                None => checks.push(Check { example: one, passed: one.passed.into(), findings: 1 }),
            }
        }
        checks
    }

    /// That of one of them, if all of them have one.
    fn acknowledgement(&self) -> Option<&Acknowledgement> {
        self.finding.acknowledgement.as_ref().filter(|_| self.cause.findings().all(|finding| finding.acknowledged))
    }

    /// Whether the form has been filled in for the person, who has yet to send it.
    fn has_draft(&self) -> bool {
        self.refusal.is_some() || !self.frame.get("reason").is_empty()
    }

    fn action(&self, name: &str) -> Frame {
        self.frame.to(&self.frame.path).below(name)
    }

    fn replay(&self) -> Frame {
        let Window { from, to } =
            Window::around(&Vec::from_iter(self.cause.findings()), self.vms(), self.now).unwrap_or_default();
        let [from, to] = [from, to].map(|end| end.map(|end| end.0.to_string()).unwrap_or_default());
        let Finding { cluster, account, .. } = self.finding;
        let (filter, name) = if cluster.is_some() { ("cluster", cluster) } else { ("account", account) };
        let replay = self.frame.without_filters().to("/replay").with("at", "").with("from", from).with("to", to);
        replay.with(filter, name.as_deref().unwrap_or_default())
    }

    /// A storm's lines of evidence each begin with their own VM.
    fn evidence(&self, EvidenceView { event, text, .. }: &EvidenceView) -> Frame {
        let Finding { vms, claims, resources, .. } = self.finding;
        let of = vms.iter().find(|vm| text.starts_with(vm.as_str())).or(vms.first()).map(|vm| vm.as_str());
        let of = of.or(claims.first().map(|claim| &*claim.id)).or(resources.first().map(|resource| &*resource.id));
        self.frame.to_one("evidence", event).with("of", of.unwrap_or_default())
    }
}
