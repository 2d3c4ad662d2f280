//! What the bills say of VMs and resources.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use cost::BilledDay;
use engine::fold::Life;
use engine::link::LinkedVm;
use engine::load::Loader;
use explain::{ResourceView, states};
use model::bill::HOUR;
use model::{Intervals, Span, State, Time, VmId};
use store::DailyCharge;

use crate::error::Error;
use crate::service::QueryContext;

/// An older bill prices nothing of today.
const BILLS_COUNT_FOR: Duration = Duration::from_hours(62 * 24);

/// What a bill may call something, and when the thing of that name may have run.
type BilledName = (String, Intervals);

impl QueryContext {
    /// Within a window, and for some time before it.
    pub async fn billed_days(
        &mut self,
        vms: BTreeSet<VmId>,
        window: Span,
    ) -> Result<HashMap<VmId, Vec<BilledDay>>, Error> {
        if self.billed_months.is_empty() {
            return Ok(HashMap::new());
        }
        let load = |loader: Loader, id: VmId| async move { names_of_vm(&id, &LinkedVm::load_all(&loader, &id).await) };
        let names = self.snapshot.load_each(vms.iter().cloned().collect(), load).await?;
        Ok(vms.into_iter().zip(self.days_billed_as(names, window).await?).collect())
    }

    /// The same, for each thing by all its names.
    pub(super) async fn days_billed_as(
        &mut self,
        things: Vec<Vec<BilledName>>,
        window: Span,
    ) -> Result<Vec<Vec<BilledDay>>, Error> {
        if self.billed_months.is_empty() || things.is_empty() {
            return Ok(vec![Vec::new(); things.len()]);
        }
        let names: Vec<&str> = things.iter().flatten().map(|(name, _)| name.as_str()).collect();
        let charges = self.snapshot.charges(&names, Span::new(window.from - BILLS_COUNT_FOR, window.until)).await?;
        let days_of = |names: &Vec<BilledName>| {
            let charged = names.iter().filter_map(|(name, running)| Some((charges.get(name)?, running)));
            let mut days: Vec<BilledDay> =
                charged.flat_map(|(days, running)| days.iter().filter_map(|day| billed_day(day, running))).collect();
            days.sort_by_key(|day| day.running.start());
            days
        };
        Ok(things.iter().map(days_of).collect())
    }
}

pub fn name_of_resource(resource: &ResourceView) -> BilledName {
    let there = Span::onward(resource.created_at.unwrap_or(Time::MIN));
    (format!("{}:{}", resource.provider, resource.provider_id), Intervals::from_iter([there]))
}

fn names_of_vm(id: &VmId, lives: &[LinkedVm]) -> Vec<BilledName> {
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
