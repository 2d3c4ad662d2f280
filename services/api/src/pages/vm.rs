//! The page of a VM; or of a claim or a group, which have some of the same parts.

use askama::Template;
use axum::Json;
use axum::extract::{Path, Query, State};
use ledger::{Time, view};

use super::{Frame, Rendered, render};
use crate::render::{Graph, Lanes};
use crate::routes::{Ledger, show};
use crate::{Shown, View};

#[derive(Template)]
#[template(path = "vm.html")]
struct Page<'a> {
    frame: Frame,
    now: Time,
    name: String,
    shown: &'a Shown,
    graph: Graph<'a>,
    lanes: Option<Lanes>,
}

pub async fn page(
    State(service): Ledger,
    frame: Frame,
    Path(word): Path<String>,
    Query(view): Query<View>,
) -> Rendered {
    let view = view.widened();
    let Json(shown) = show::show(State(service.clone()), Path(word.clone()), Query(view.clone())).await?;
    let mut lanes = None;
    if let Some(vm) = &shown.vm {
        let mut reader = service.read(&view).await?;
        let bars = reader.snapshot.ask(|inquiry| view::bars(inquiry, &vm.id.as_str().into())).await?;
        lanes = Lanes::new(bars, &shown.findings, reader.filter.at);
    }
    let name = match (&shown.vm, &shown.claim) {
        (Some(vm), _) => vm.name.clone().unwrap_or_else(|| vm.id.clone()),
        (None, Some(claim)) => format!("{} {}", claim.kind, claim.name),
        (None, None) => word,
    };
    render(Page { frame, now: view.now(), name, shown: &shown, graph: Graph::new(&shown.lineage), lanes })
}

fn facts(vm: &view::Vm) -> [(&str, &Option<String>); 5] {
    [
        ("Account", &vm.account),
        ("Region", &vm.region),
        ("Team", &vm.team),
        ("Type", &vm.instance_type),
        ("Host", &vm.host),
    ]
}
