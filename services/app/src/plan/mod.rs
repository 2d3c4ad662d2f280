//! The commands that would clean up, each behind the checks that must pass first.

mod clean_up;
mod groups;
mod last_reads;
mod obstacle;
mod scripts;
mod step;
mod target;
mod withheld;

use std::collections::HashSet;
use std::time::Duration;

use cost::Cost;
use engine::load::Loader;
use engine::rules::Kind;
use explain::{Confidence, Finding, VmView};
use model::{FindingId, Selector, Time, VmId};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use crate::coverage::{Gap, coverage_at};
use crate::error::Error;
use crate::lookup;
use crate::params::{View, When};
use crate::service::{QueryContext, Service};
use clean_up::{CleanUp, Question};
use obstacle::Obstacle;
pub use scripts::Action;
pub use step::PlanStep;
pub use withheld::Withheld;
use withheld::withholding;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PlanParams {
    /// What to do to an orphan. Stopping keeps its disks, and can be undone
    #[param(inline)]
    pub action: Action,
    /// Only the findings of VMs whose tags fit, such as 'team=web,env in (dev,qa)'
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    /// Withhold what was last seen longer ago than this
    #[serde(with = "humantime_serde")]
    #[param(value_type = String)]
    pub max_age: Duration,
    /// Withhold the commands of any findings beyond this many
    pub limit: u32,
}

impl Default for PlanParams {
    fn default() -> Self {
        Self { action: Action::default(), selector: None, max_age: Duration::from_mins(10), limit: 50 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// The time that ages are counted from.
    pub at: Time,
    /// One for each finding. A storm stands for its children.
    pub items: Vec<PlanStep>,
    /// What the VMs cost that its commands end or stop.
    pub savings: Option<Cost>,
    /// What the ledger could not see.
    pub gaps: Vec<Gap>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

impl Service {
    /// The commands that would clean up. Nothing is run. Without named findings, it takes all that are open.
    pub async fn plan(&self, named: &[String], params: &PlanParams, view: &View) -> Result<Plan, Error> {
        let mut reader = self.read(view).await?;
        let findings = chosen(&mut reader, named).await?;
        let (mut findings, vms) = with_vms(&mut reader, findings, params.selector.as_ref()).await?;
        let (now, lag) = (reader.filter.now, reader.lag.events);
        let gaps = coverage_at(self, reader, view, Time::LATEST).await?.gaps;
        let mut present = self.read(&View::default()).await?;
        let clean_ups = clean_ups(&mut present, view, &mut findings, params.action).await?;

        let mut items = Vec::new();
        for ((finding, vm), clean_up) in findings.into_iter().zip(vms).zip(clean_ups) {
            let withholding = withholding(&finding, &clean_up, !named.is_empty(), now, params.max_age);
            let mut step = PlanStep::new(finding, vm, clean_up.ok());
            if let Some(withholding) = withholding {
                step.withhold(withholding);
            }
            items.push(step);
        }
        let too_many =
            format!("the limit of {} is reached, so run these and plan again, or raise --limit", params.limit);
        for step in items.iter_mut().filter(|step| step.withheld.is_none()).skip(params.limit as usize) {
            step.withhold((Withheld::Limit, too_many.clone()));
        }
        groups::remove_whole(&mut present, &mut items).await?;
        let carried_out = items.iter().filter(|step| matches!(step.withheld, None | Some(Withheld::Group)));
        let savings = Cost::total(carried_out.filter(|step| step.saves_its_vm()).map(|step| &step.cost));
        Ok(Plan { at: now, items, savings, gaps, lag })
    }
}

/// The findings that the selector picks, and the VM of each.
async fn with_vms(
    reader: &mut QueryContext,
    findings: Vec<Finding>,
    selector: Option<&Selector>,
) -> Result<(Vec<Finding>, Vec<Option<VmView>>), Error> {
    let at = reader.filter.at;
    let own_vm =
        |finding: &Finding| if finding.kind == Kind::LaunchStorm { None } else { finding.vms.first().cloned() };
    let ids = findings.iter().map(own_vm).collect();
    let load = |loader: Loader, id: Option<VmId>| async move { Some(VmView::load(&loader, &id?, at, None).await) };
    let mut vms = reader.snapshot.load_each(ids, load).await?;
    reader.price(vms.iter_mut().flatten().collect()).await?;
    let fits = |vm: &Option<VmView>| match (selector, vm) {
        (Some(selector), Some(vm)) => selector.matches(|key| vm.tags.get(key).map(String::as_str)),
        (Some(_), None) => false,
        (None, _) => true,
    };
    Ok(findings.into_iter().zip(vms).filter(|(_, vm)| fits(vm)).unzip())
}

/// A plan of the past is run today, so a finding that has since been acknowledged or become suspected counts as that.
async fn clean_ups(
    present: &mut QueryContext,
    view: &View,
    findings: &mut [Finding],
    action: Action,
) -> Result<Vec<Result<CleanUp, Obstacle>>, Error> {
    let past = view.at.into_iter().chain(view.known_at).map(|When(at)| at.min(Time::LATEST)).min();
    let mut questions = Vec::new();
    for finding in findings {
        let latest = if past.is_some() { lookup::finding(present, &finding.id).await? } else { Some(finding.clone()) };
        let latest = latest.filter(|latest| latest.closed_at.is_none() && latest.claims == finding.claims);
        if let Some(latest) = &latest {
            finding.acknowledged |= latest.acknowledged;
            finding.confidence =
                if latest.confidence == Confidence::Confirmed { finding.confidence } else { latest.confidence };
        }
        questions.push((finding.clone(), latest.is_none()));
    }
    let at = past.unwrap_or(Time::LATEST);
    let commands = present.snapshot.providers();
    let load = |loader: Loader, (finding, is_over): (Finding, bool)| async move {
        CleanUp::load(&loader, commands, &Question { finding, at, is_over, action }).await
    };
    Ok(present.snapshot.load_each(questions, load).await?)
}

/// Each once, with a cause's findings, or a storm's open children, in its place.
async fn chosen(reader: &mut QueryContext, named: &[String]) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    if named.is_empty() {
        findings = reader.findings(&FindingFilter::default()).await?.0;
    }
    for id in named {
        if let of_cause @ [_, ..] = &lookup::cause(reader, id).await?[..] {
            findings.extend_from_slice(of_cause);
            continue;
        }
        let finding = lookup::finding(reader, id).await?.ok_or_else(|| lookup::no_finding(id))?;
        let children = FindingFilter { parent: Some(finding.id.clone()), ..FindingFilter::default() };
        findings.push(finding);
        findings.extend(reader.findings(&children).await?.0);
    }
    let mut done: HashSet<FindingId> = findings.iter().filter_map(|finding| finding.parent.clone()).collect();
    findings.retain(|finding| done.insert(finding.id.clone()));
    Ok(findings)
}
