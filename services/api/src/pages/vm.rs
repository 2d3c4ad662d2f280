//! The page of a VM; or of a resource, a claim or a group, which have some of the same parts.

use app::{Shown, View, VmTotal, When};
use askama::Template;
use axum::extract::{Path, Query, State};
use explain::{Cause, ResourceView, VmView, worst_first};
use model::Time;

use super::frame::Frame;
use super::lineage;
use super::page::{MOST_CAUSES, Rendered, render};
use crate::extract::Ledger;
use crate::render::{Graph, Lanes};

#[derive(Template)]
#[template(path = "vm.html")]
struct VmPage<'a> {
    frame: Frame,
    now: Time,
    name: String,
    shown: &'a Shown,
    graph: Graph<'a>,
    causes: Vec<Cause<'a>>,
    lanes: Option<Lanes>,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Path(word): Path<String>,
    Query(view): Query<View>,
) -> Rendered {
    let view = view.widened();
    let shown = service.show(&word, &view).await?;
    let mut lanes = None;
    if let Some(vm) = &shown.vm {
        let at = view.at.map_or(Time::LATEST, |When(at)| at.min(Time::LATEST));
        lanes = Lanes::new(service.bars(vm.id.clone(), &view).await?, &shown.findings, at);
    }
    let name = match (&shown.vm, &shown.resource, &shown.claim) {
        (Some(vm), ..) => vm.name.clone().unwrap_or_else(|| vm.id.to_string()),
        (_, Some(resource), _) => resource.short_name().into(),
        (.., Some(claim)) => format!("{} {}", claim.kind, claim.name),
        _ => word,
    };
    let (graph, causes) = (
        lineage::graph(&shown, &frame),
        match shown.vm {
            Some(_) => shown.findings.iter().map(Cause::alone).collect(),
            None => worst_first(&shown.findings),
        },
    );
    render(VmPage { frame, now: view.now(), name, shown: &shown, graph, causes, lanes })
}

fn facts(vm: &VmView) -> [(&str, &Option<String>); 5] {
    [
        ("Account", &vm.account),
        ("Region", &vm.region),
        ("Team", &vm.team),
        ("Type", &vm.instance_type),
        ("Host", &vm.host),
    ]
}

fn resource_facts(resource: &ResourceView) -> [(&str, Option<&str>); 4] {
    let ResourceView { account, region, team, resource_type, .. } = resource;
    [("Account", account), ("Region", region), ("Team", team), ("Type", resource_type)]
        .map(|(label, value)| (label, value.as_deref()))
}
