use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Query, State};
use ledger::view::{self, Finding, Kind, Wasted};
use ledger::{Span, Subject, Time};
use serde::{Deserialize, Serialize};
use store::Episode;
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Ledger};
use crate::coverage::coverage_at;
use crate::service::Reader;
use crate::{Gap, Page, Paging, Prices, Problem, View, Window};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct WasteParams {
    /// What to add it up by
    #[arg(long, value_enum, default_value_t)]
    pub by: Grouping,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    #[default]
    Team,
    Cluster,
    Account,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Waste {
    pub from: Time,
    pub to: Time,
    pub by: Grouping,
    pub currency: Option<String>,
    /// The most hours first.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<WasteRow>,
    pub total: WasteRow,
    /// What the ledger could not see at `to`. An orphan counts until a read shows its end. A replay has these in its `coverage`.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WasteRow {
    /// The team, cluster or account. Null for the VMs that have none, and in the total.
    pub name: Option<String>,
    pub vms: u64,
    pub vm_hours: f64,
    /// The part of `vm_hours` that rests on suspected findings.
    pub suspected_vm_hours: f64,
    /// The part of `vm_hours` that has no price.
    pub unpriced_vm_hours: f64,
    /// Null unless every hour has a price. A stopped VM's hours cost nothing.
    pub cost: Option<f64>,
    /// Of the hours that have a price; null if none has.
    pub known_cost: Option<f64>,
}

/// One orphan, with the price of an hour of each stretch of its waste.
struct Orphan {
    name: Option<String>,
    stretches: Vec<(Wasted, Option<f64>)>,
}

impl WasteRow {
    fn of(name: Option<String>, orphans: &[Orphan]) -> Self {
        let stretches = || orphans.iter().flat_map(|orphan| &orphan.stretches);
        let hours = |it: &Wasted| it.time.as_secs_f64() / 3600.0;
        let sum =
            |parts: &mut dyn Iterator<Item = f64>| parts.reduce(|sum, it| sum + it).map(|it| (it * 1e4).round() / 1e4);
        let unpriced = sum(&mut stretches().filter(|(_, price)| price.is_none()).map(|(it, _)| hours(it)));
        let cost = |(it, price): &(Wasted, Option<f64>)| {
            price.map(|price| if it.is_stopped { 0.0 } else { hours(it) * price })
        };
        let known_cost = sum(&mut stretches().filter_map(cost));
        Self {
            name,
            vms: orphans.len() as u64,
            vm_hours: sum(&mut stretches().map(|(it, _)| hours(it))).unwrap_or(0.0),
            suspected_vm_hours: sum(&mut stretches().filter(|(it, _)| it.is_suspected).map(|(it, _)| hours(it)))
                .unwrap_or(0.0),
            unpriced_vm_hours: unpriced.unwrap_or(0.0),
            cost: known_cost.filter(|_| unpriced.is_none()),
            known_cost,
        }
    }

    /// Such as `12.40 USD`, `at least 3.10` or `unknown`.
    pub fn price_tag(&self, currency: &Option<String>) -> String {
        let amount = |cost: f64| format!("{cost:.2} {}", currency.as_deref().unwrap_or_default()).trim_end().to_owned();
        let at_least = || self.known_cost.map(|cost| format!("at least {}", amount(cost)));
        self.cost.map(amount).or_else(at_least).unwrap_or_else(|| "unknown".into())
    }
}

/// The VM-hours spent orphaned, from when each finding began, and their cost where a price is configured.
#[utoipa::path(get, path = "/v1/waste", params(WasteParams, Window, View, Paging), responses((status = OK, body = Waste)))]
pub async fn waste(
    State(service): Ledger,
    Query(WasteParams { by }): Query<WasteParams>,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Waste> {
    let ends = window.ends(&view)?;
    let mut reader = service.read(&view).await?;
    let waste = add_up(&mut reader, &service.prices, ends, by).await?;
    let gaps = coverage_at(&service, reader, &view, waste.to).await?.gaps;
    Ok(Json(Waste { page: paging.part(waste.page.items, waste.page.lag)?, gaps, ..waste }))
}

pub(crate) async fn add_up(
    reader: &mut Reader,
    prices: &Prices,
    (from, to): (Time, Time),
    by: Grouping,
) -> Result<Waste, Problem> {
    // Hours that have not passed are not wasted yet.
    let window = Span::new(from, to.min(reader.filter.now));
    let mut by_vm: BTreeMap<Subject, Vec<Finding>> = BTreeMap::new();
    for Episode { finding, .. } in reader.snapshot.episodes_in(&reader.filter, window, Some(Kind::Orphan)).await? {
        by_vm.entry(finding.vms.concat().into()).or_default().push(finding);
    }
    let by_vm = Vec::from_iter(by_vm);
    let orphans = reader.snapshot.ask_each(&by_vm, |inquiry, (vm, episodes)| {
        let name = episodes.last().and_then(|it| match by {
            Grouping::Team => it.team.clone(),
            Grouping::Cluster => it.cluster.clone(),
            Grouping::Account => it.account.clone(),
        });
        let priced = |it: Wasted| {
            let price = prices.hourly(vm.prefix(), &it.instance_type);
            (it, price)
        };
        Ok(Orphan { name, stretches: view::wasted(inquiry, vm, episodes, window)?.into_iter().map(priced).collect() })
    });
    let mut orphans = orphans.await?;
    orphans.retain(|orphan| !orphan.stretches.is_empty());
    orphans.sort_by(|one, other| one.name.cmp(&other.name));

    let row = |alike: &[Orphan]| WasteRow::of(alike[0].name.clone(), alike);
    let mut items: Vec<WasteRow> = orphans.chunk_by(|one, other| one.name == other.name).map(row).collect();
    items.sort_by(|one, other| other.vm_hours.total_cmp(&one.vm_hours));
    let page = Page { items, next: None, lag: reader.lag.events };
    Ok(Waste {
        from,
        to,
        by,
        currency: prices.currency.clone(),
        page,
        total: WasteRow::of(None, &orphans),
        gaps: Vec::new(),
    })
}
