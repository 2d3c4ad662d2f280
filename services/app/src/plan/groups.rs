//! A dead cluster's scaling group replaces each VM that is ended, so it is removed as a whole or not at all.

use std::collections::{BTreeMap, HashSet};

use engine::link::LinkedVm;
use engine::load::Loader;
use model::commands::Script;
use model::{Time, VmId};
use store::VmFilter;

use super::obstacle::Obstacle;
use super::scripts;
use super::step::PlanStep;
use super::withheld::{Withheld, Withholding, because_of};
use crate::error::Error;
use crate::service::QueryContext;

/// No provider lets a group grow past this.
const MOST_MEMBERS: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ScalingGroup {
    name: String,
    account: Option<String>,
    region: Option<String>,
}

/// Gives each group's commands to the first of its steps.
pub async fn remove_whole(present: &mut QueryContext, steps: &mut [PlanStep]) -> Result<(), Error> {
    let mut groups: BTreeMap<ScalingGroup, Vec<&mut PlanStep>> = BTreeMap::new();
    for step in steps.iter_mut().filter(|step| step.withheld.is_none()) {
        if let Some(name) = step.group.clone() {
            let group = ScalingGroup { name, account: step.account.clone(), region: step.region.clone() };
            groups.entry(group).or_default().push(step);
        }
    }
    for (group, mut steps) in groups {
        let planned = steps.iter().filter_map(|step| step.vm.as_deref()).collect();
        let withholding = match removal(present, &group, &planned).await? {
            Ok(Script { guards, commands }) => {
                let first = steps.remove(0);
                first.caution = Some(format!("This removes the scaling group {} and every VM in it.", group.name));
                (first.guards, first.commands) = (guards, commands);
                (Withheld::Group, format!("the commands of {} remove the whole scaling group", first.finding))
            }
            Err(withholding) => withholding,
        };
        steps.into_iter().for_each(|step| step.withhold(withholding.clone()));
    }
    Ok(())
}

async fn removal(
    present: &mut QueryContext,
    group: &ScalingGroup,
    planned: &HashSet<&str>,
) -> Result<Result<Script, Withholding>, Error> {
    let only = VmFilter { alive: true, group: Some(group.name.clone()), ..VmFilter::default() };
    let mut members = present.snapshot.vms(&present.filter, &only, None, MOST_MEMBERS).await?;
    // A member whose place is unknown may be of this group.
    let may_be = |own: &Option<String>, other: &Option<String>| own.is_none() || other.is_none() || own == other;
    members.retain(|vm| may_be(&vm.account, &group.account) && may_be(&vm.region, &group.region));

    if let Some(spared) = members.iter().find(|vm| !planned.contains(&*vm.id)) {
        let why = format!(
            "its scaling group would replace it, and that also holds {}, which this plan leaves alone",
            spared.id
        );
        return Ok(Err((Withheld::Held, why)));
    }
    let members: Vec<VmId> = members.into_iter().map(|vm| vm.id).collect();
    let Some(first) = members.first().cloned() else { return Ok(Err(because_of(&Obstacle::Outdated))) };
    let commands = present.snapshot.providers();
    let script = |loader: Loader| async move {
        scripts::remove_group(commands, &LinkedVm::load_at(&loader, &first, Time::LATEST).await.life, &members)
    };
    let script = present.snapshot.load(script).await?;
    Ok(script.map_err(|obstacle| because_of(&obstacle)))
}
