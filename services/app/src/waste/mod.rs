//! The hours that VMs have spent orphaned, and what those cost.

mod row;

use std::collections::BTreeMap;
use std::sync::Arc;

use engine::fold::Life;
use engine::link::LinkedVm;
use engine::load::Loader;
use engine::rules::Kind;
use explain::{Confidence, Finding, states};
use model::{Intervals, Span, State, Time, VmId};
use serde::{Deserialize, Serialize};
use store::Episode;
use utoipa::{IntoParams, ToSchema};

use crate::coverage::{Gap, coverage_at};
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::{View, Window};
use crate::prices::Prices;
use crate::service::{QueryContext, Service};
pub use row::WasteRow;
use row::{WastedTime, WastefulVm};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct WasteParams {
    /// What to add it up by
    pub by: Grouping,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    #[default]
    Team,
    Cluster,
    Account,
}

impl Grouping {
    fn name_of(self, finding: &Finding) -> Option<String> {
        match self {
            Self::Team => finding.team.clone(),
            Self::Cluster => finding.cluster.clone(),
            Self::Account => finding.account.clone(),
        }
    }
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

impl Service {
    /// The VM-hours spent orphaned, from when each finding began, and their cost where a price is configured.
    pub async fn waste(
        &self,
        WasteParams { by }: WasteParams,
        window: &Window,
        view: &View,
        paging: &Paging,
    ) -> Result<Waste, Error> {
        let ends = window.ends(view)?;
        let mut reader = self.read(view).await?;
        let waste = add_up(&mut reader, &self.prices, ends, by).await?;
        let gaps = coverage_at(self, reader, view, waste.to).await?.gaps;
        Ok(Waste { page: paging.slice(waste.page.items, waste.page.lag)?, gaps, ..waste })
    }
}

pub async fn add_up(
    reader: &mut QueryContext,
    prices: &Prices,
    (from, to): (Time, Time),
    by: Grouping,
) -> Result<Waste, Error> {
    // Hours that have not passed are not wasted yet.
    let window = Span::new(from, to.min(reader.filter.now));
    let mut by_vm: BTreeMap<VmId, Vec<Finding>> = BTreeMap::new();
    for Episode { finding, .. } in reader.snapshot.episodes_in(&reader.filter, window, Some(Kind::Orphan)).await? {
        if let Some(vm) = finding.vms.first() {
            by_vm.entry(vm.clone()).or_default().push(finding);
        }
    }
    let prices = Arc::new(prices.clone());
    let wasteful = |loader: Loader, (vm, episodes): (VmId, Vec<Finding>)| {
        let prices = prices.clone();
        async move {
            let lives = LinkedVm::load_all(&loader, &vm).await;
            let times = lives.iter().flat_map(|vm| wasted_times(&vm.life, &episodes, window, &prices)).collect();
            WastefulVm { name: episodes.last().and_then(|finding| by.name_of(finding)), times }
        }
    };
    let mut orphans = reader.snapshot.load_each(by_vm.into_iter().collect(), wasteful).await?;
    orphans.retain(|orphan| !orphan.times.is_empty());
    orphans.sort_by(|one, other| one.name.cmp(&other.name));

    let row = |alike: &[WastefulVm]| WasteRow::of(alike[0].name.clone(), alike);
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

/// It counts from when each of the VM's orphan findings began, and not from the listing that showed it.
fn wasted_times(life: &Life, episodes: &[Finding], window: Span, prices: &Prices) -> Vec<WastedTime> {
    let span_of = |finding: &Finding| Span::new(finding.since, finding.episode().until).intersect(window);
    let mut times = Vec::new();
    for orphaned in episodes.iter().map(span_of).collect::<Intervals>().spans() {
        let confirms =
            |finding: &Finding| finding.confidence == Confidence::Confirmed && span_of(finding).overlaps(orphaned);
        for (span, state) in states(life) {
            let span = span.intersect(orphaned);
            if state.is_alive() && !span.is_empty() {
                times.push(WastedTime {
                    hours: span.until.since(span.from).as_secs_f64() / 3600.0,
                    is_stopped: state == State::Stopped,
                    is_suspected: !episodes.iter().any(confirms),
                    hourly_price: prices.hourly(life.id.provider(), life.at(span.from).instance_type.as_deref()),
                });
            }
        }
    }
    times
}
