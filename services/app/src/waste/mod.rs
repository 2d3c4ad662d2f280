//! The hours that VMs have spent orphaned, and what those cost.

mod grouping;
mod row;

use std::collections::BTreeMap;

use cost::{Amount, BilledDay, Prices, Sum, Tariff};
use engine::fold::Life;
use engine::link::LinkedVm;
use engine::load::Loader;
use engine::rules::Kind;
use explain::{Confidence, Finding, VmView, states};
use model::{Intervals, Span, State, Time, VmId, segments};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::appraisal::disk_rates;
use crate::coverage::{Gap, coverage_at};
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::{View, Window};
use crate::service::{QueryContext, Service};
pub use grouping::Grouping;
pub use row::WasteRow;
use row::{WastedTime, WastefulVm};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct WasteParams {
    /// What to add it up by: team, cluster, account, type, launcher, vm or tag:KEY
    pub by: Grouping,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Waste {
    pub from: Time,
    pub to: Time,
    pub by: Grouping,
    /// That of `cost` and `known_cost` in every row: the one in which most was wasted.
    #[schema(value_type = Option<String>)]
    pub currency: String,
    /// The dearest first, and then the most hours.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<WasteRow>,
    pub total: WasteRow,
    /// What the ledger could not see at `to`. An orphan counts until a read shows its end. A replay has these in its `coverage`.
    pub gaps: Vec<Gap>,
}

impl Service {
    /// The VM-hours spent orphaned, from when each finding began, and their cost.
    pub async fn waste(
        &self,
        WasteParams { by }: WasteParams,
        window: &Window,
        view: &View,
        paging: &Paging,
    ) -> Result<Waste, Error> {
        let ends = window.ends(view)?;
        let mut reader = self.read(view).await?;
        let waste = add_up(&mut reader, ends, by).await?;
        let gaps = coverage_at(self, reader, view, waste.to).await?.gaps;
        Ok(Waste { page: paging.slice(waste.page.items, waste.page.lag)?, gaps, ..waste })
    }
}

pub async fn add_up(reader: &mut QueryContext, (from, to): (Time, Time), by: Grouping) -> Result<Waste, Error> {
    // Hours that have not passed are not wasted yet.
    let window = Span::new(from, to.min(reader.filter.now));
    let mut orphans = orphans(reader, window, &by).await?;
    orphans.retain(|orphan| !orphan.times.is_empty());
    orphans.sort_by(|one, other| one.name.cmp(&other.name));

    let all: Sum = orphans.iter().flat_map(|orphan| &orphan.times).filter_map(|time| time.cost.clone()).collect();
    let currency = all.amounts().into_iter().next().map_or(reader.prices.currency().into(), |largest| largest.currency);
    let row = |alike: &[WastefulVm]| WasteRow::of(alike[0].name.clone(), alike, &currency);
    let mut items: Vec<WasteRow> = orphans.chunk_by(|one, other| one.name == other.name).map(row).collect();
    let cost = |row: &WasteRow| row.known_cost.unwrap_or(f64::MIN);
    items.sort_by(|one, other| cost(other).total_cmp(&cost(one)).then(other.vm_hours.total_cmp(&one.vm_hours)));
    let (page, total) = (Page { items, next: None, lag: reader.lag.events }, WasteRow::of(None, &orphans, &currency));
    Ok(Waste { from, to, by, currency, page, total, gaps: Vec::new() })
}

async fn orphans(reader: &mut QueryContext, window: Span, by: &Grouping) -> Result<Vec<WastefulVm>, Error> {
    let mut by_vm: BTreeMap<VmId, Vec<Finding>> = BTreeMap::new();
    for episode in reader.snapshot.episodes_in(&reader.filter, window, Some(Kind::Orphan)).await? {
        if let Some(vm) = episode.finding.vms.first() {
            by_vm.entry(vm.clone()).or_default().push(episode.finding);
        }
    }
    let mut billed = reader.billed_days(by_vm.keys().cloned().collect(), window).await?;
    let items =
        by_vm.into_iter().map(|(vm, episodes)| (billed.remove(&vm).unwrap_or_default(), vm, episodes)).collect();
    let prices = reader.prices.clone();
    let wasteful = |loader: Loader, (days, id, episodes): (Vec<BilledDay>, VmId, Vec<Finding>)| {
        let (prices, by) = (prices.clone(), by.clone());
        async move {
            let (lives, last) = (LinkedVm::load_all(&loader, &id).await, episodes.last()?);
            let last_at = last.episode().until.min(window.until).previous();
            let vm = VmView::of(&lives, last_at, None);
            let orphan = Orphan { episodes: &episodes, is_kept: vm.is_kept(last_at), prices: &prices, days };
            let times = lives.iter().flat_map(|vm| orphan.wasted_times(&vm.life, window)).collect();
            Some(((id, last_at), WastefulVm { name: by.name_of(last, &vm), times }))
        }
    };
    let (last_seen, mut orphans): (Vec<_>, Vec<_>) =
        reader.snapshot.load_each(items, wasteful).await?.into_iter().flatten().unzip();
    if reader.has_resources {
        for (orphan, attached) in orphans.iter_mut().zip(reader.attached(last_seen).await?) {
            disk_rates(&attached).flatten().for_each(|rate| orphan.add_disk(&rate));
        }
    }
    Ok(orphans)
}

struct Orphan<'a> {
    episodes: &'a [Finding],
    is_kept: bool,
    prices: &'a Prices,
    days: Vec<BilledDay>,
}

impl Orphan<'_> {
    /// It counts from when each of the VM's findings began, and not from the listing that showed it.
    fn wasted_times(&self, life: &Life, window: Span) -> Vec<WastedTime> {
        let span_of = |finding: &Finding| Span::new(finding.since, finding.episode().until).intersect(window);
        let mut times = Vec::new();
        for orphaned in self.episodes.iter().map(span_of).collect::<Intervals>().spans() {
            let findings = || self.episodes.iter().filter(|finding| span_of(finding).overlaps(orphaned));
            let is_suspected = findings().all(|finding| finding.confidence == Confidence::Suspected);
            let is_acknowledged = self.is_kept || findings().all(|finding| finding.acknowledged);
            for (span, state) in
                states(life).into_iter().filter(|(span, state)| state.is_alive() && span.overlaps(orphaned))
            {
                for (span, instance_type) in
                    segments(span.intersect(orphaned), |now| Some(life.at(now).instance_type.as_deref()))
                {
                    let tariff = Tariff {
                        of_type: self.prices.rate(life.id.provider(), instance_type),
                        days: self.days.clone(),
                    };
                    times.extend(tariff.over(span).into_iter().map(|(hours, cost)| {
                        // It then costs only its disks, which are added later.
                        let cost = cost
                            .map(|cost| if state == State::Stopped { Amount { amount: 0.0, ..cost } } else { cost });
                        WastedTime { hours, is_suspected, is_acknowledged, cost }
                    }));
                }
            }
        }
        times
    }
}
