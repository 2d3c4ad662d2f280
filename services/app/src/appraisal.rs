//! Gives VMs and findings their costs. Prices apply here, when a query is answered, so changing them folds nothing anew.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use cost::{BilledDay, Cost, Tariff};
use engine::fold::Life;
use engine::link::LinkedVm;
use engine::load::Loader;
use explain::{Finding, VmView, states};
use model::bill::HOUR;
use model::{Intervals, Span, State, Time, VmId};
use store::{DailyCharge, FindingFilter, VmFilter};

use crate::error::Error;
use crate::service::QueryContext;

/// An older bill prices nothing of today.
const BILLS_COUNT_FOR: Duration = Duration::from_hours(62 * 24);

/// The VMs of some findings, each as it was when its finding was last open.
#[derive(Default)]
pub struct FlaggedVms(HashMap<(VmId, Time), VmView>);

impl FlaggedVms {
    pub fn of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = &'a VmView> {
        finding.vms.iter().filter_map(|id| self.0.get(&(id.clone(), last_open(finding))))
    }

    /// Those that the findings waste, each once.
    pub fn wasted_by<'a>(&'a self, findings: impl IntoIterator<Item = &'a Finding>) -> Vec<&'a VmView> {
        let wasting = findings.into_iter().filter(|finding| finding.wastes_its_vms());
        let mut vms: Vec<&VmView> = wasting.flat_map(|finding| self.of(finding)).filter(|vm| vm.alive).collect();
        vms.sort_by_key(|vm| &vm.id);
        vms.dedup_by_key(|vm| &vm.id);
        vms
    }
}

fn last_open(finding: &Finding) -> Time {
    finding.episode().until.previous()
}

impl QueryContext {
    pub async fn vms(&mut self, only: &VmFilter, after: Option<&str>, limit: usize) -> Result<Vec<VmView>, Error> {
        let mut vms = self.snapshot.vms(&self.filter, only, after, limit).await?;
        self.price(vms.iter_mut().collect()).await.map(|()| vms)
    }

    /// All those that the filter and the query let through.
    pub async fn findings(&mut self, only: &FindingFilter) -> Result<(Vec<Finding>, FlaggedVms), Error> {
        let mut findings = self.snapshot.findings(&self.filter, only, None, usize::MAX).await?;
        self.add_vms(&mut findings).await.map(|vms| (findings, vms))
    }

    /// Gives findings of the store what their VMs are like and cost, and whether the user keeps those.
    pub async fn add_vms(&mut self, findings: &mut [Finding]) -> Result<FlaggedVms, Error> {
        let wanted: BTreeSet<(VmId, Time)> =
            findings.iter().flat_map(|finding| finding.vms.iter().map(|id| (id.clone(), last_open(finding)))).collect();
        let at = self.filter.at;
        let load = |loader: Loader, (id, time): (VmId, Time)| async move {
            let vm = VmView::load(&loader, &id, time.min(at), None).await;
            ((id, time), vm)
        };
        let mut vms =
            FlaggedVms(self.snapshot.load_each(wanted.into_iter().collect(), load).await?.into_iter().collect());
        self.price(vms.0.values_mut().collect()).await?;
        for finding in findings {
            let own: Vec<&VmView> =
                finding.vms.iter().filter_map(|id| vms.0.get(&(id.clone(), last_open(finding)))).collect();
            finding.add_vms(&own, self.filter.now);
        }
        Ok(vms)
    }

    /// A stopped VM costs its disks, which have no price here.
    pub async fn price(&mut self, mut vms: Vec<&mut VmView>) -> Result<(), Error> {
        vms.retain(|vm| vm.alive && vm.state != State::Stopped);
        let now = self.filter.now.min(self.filter.at);
        let billed = self.billed_days(vms.iter().map(|vm| vm.id.clone()).collect(), Span::instant(now)).await?;
        for vm in vms {
            let of_this_life = |day: &&BilledDay| day.running.spans().any(|span| Some(span.until) > vm.launched_at);
            let days = billed.get(&vm.id).into_iter().flatten().filter(of_this_life).cloned().collect();
            let tariff = Tariff { of_type: self.prices.rate(&vm.provider, vm.instance_type.as_deref()), days };
            vm.cost = Cost::of([(tariff.rate_at(now), 1)]);
        }
        Ok(())
    }

    /// What the bills say of the VMs, within a window and for some time before it.
    pub async fn billed_days(
        &mut self,
        vms: BTreeSet<VmId>,
        window: Span,
    ) -> Result<HashMap<VmId, Vec<BilledDay>>, Error> {
        if self.billed_months.is_empty() || vms.is_empty() {
            return Ok(HashMap::new());
        }
        let load = |loader: Loader, id: VmId| async move {
            (names_in_bills(&id, &LinkedVm::load_all(&loader, &id).await), id)
        };
        let vms = self.snapshot.load_each(vms.into_iter().collect(), load).await?;
        let names: Vec<&str> = vms.iter().flat_map(|(names, _)| names).map(|(name, _)| name.as_str()).collect();
        let charges = self.snapshot.charges(&names, Span::new(window.from - BILLS_COUNT_FOR, window.until)).await?;

        let days_of = |(names, id): &(Vec<(String, Intervals)>, VmId)| {
            let charged = names.iter().filter_map(|(name, running)| Some((charges.get(name)?, running)));
            let mut days: Vec<BilledDay> =
                charged.flat_map(|(days, running)| days.iter().filter_map(|day| billed_day(day, running))).collect();
            days.sort_by_key(|day| day.running.start());
            (id.clone(), days)
        };
        Ok(vms.iter().map(days_of).collect())
    }
}

/// What a bill may call a VM, each with when the VM of that name may have run.
fn names_in_bills(id: &VmId, lives: &[LinkedVm]) -> Vec<(String, Intervals)> {
    let incarnation = |vm: &LinkedVm| {
        Some((
            format!("{}:{}", id.provider(), vm.life.last_alive_version().incarnation.as_ref()?),
            running(&vm.life).collect(),
        ))
    };
    let of_any_life = (id.to_string(), lives.iter().flat_map(|vm| running(&vm.life)).collect());
    lives.iter().filter_map(incarnation).chain([of_any_life]).collect()
}

/// One whose launch has no known time may have run for long before it was first seen.
fn running(life: &Life) -> impl Iterator<Item = Span> {
    let unseen = life.launched_at.is_none().then(|| life.window.before(life.born)).filter(|span| !span.is_empty());
    let is_billed = |state: State| state.is_alive() && state != State::Stopped;
    states(life).into_iter().filter_map(move |(span, state)| is_billed(state).then_some(span)).chain(unseen)
}

/// `None` if it ran in none of the hours that are billed.
fn billed_day(charge: &DailyCharge, running: &Intervals) -> Option<BilledDay> {
    let hours = (0..24)
        .filter(|hour| charge.hours >> hour & 1 == 1)
        .map(|hour| Span::new(charge.day + HOUR * hour, charge.day + HOUR * (hour + 1)));
    let running: Intervals = hours.flat_map(|hour| running.intersect(hour).spans().collect::<Vec<_>>()).collect();
    (!running.is_empty()).then(|| BilledDay {
        amount: charge.nanos as f64 / 1e9,
        currency: charge.currency.clone(),
        running,
    })
}
