//! A dead cluster's scaling group replaces each VM that is ended, so it is removed as a whole or not at all.

use std::collections::{BTreeMap, HashSet};

use ledger::Subject;
use ledger::view;
use ledger::vocabulary::Script;
use store::VmFilter;

use super::Step;
use super::withheld::{Refusal, Withheld, because_of};
use crate::Problem;
use crate::service::Reader;

/// No provider lets a group grow past this.
const MOST_MEMBERS: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    name: String,
    account: Option<String>,
    region: Option<String>,
}

/// Gives each group's commands to the first of its steps.
pub async fn remove_whole(present: &mut Reader, steps: &mut [Step]) -> Result<(), Problem> {
    let mut groups: BTreeMap<Group, Vec<&mut Step>> = BTreeMap::new();
    for step in steps.iter_mut().filter(|step| step.withheld.is_none()) {
        if let Some(name) = step.group.clone() {
            let group = Group { name, account: step.account.clone(), region: step.region.clone() };
            groups.entry(group).or_default().push(step);
        }
    }
    for (group, mut steps) in groups {
        let planned = steps.iter().filter_map(|step| step.vm.as_deref()).collect();
        let refusal = match removal(present, &group, &planned).await? {
            Ok(Script { guards, commands }) => {
                let first = steps.remove(0);
                first.caution = Some(format!("This removes the scaling group {} and every VM in it.", group.name));
                (first.guards, first.commands) = (guards, commands);
                (Withheld::Group, format!("the commands of {} remove the whole scaling group", first.finding))
            }
            Err(refusal) => refusal,
        };
        steps.into_iter().for_each(|step| step.withhold(refusal.clone()));
    }
    Ok(())
}

async fn removal(
    present: &mut Reader,
    group: &Group,
    planned: &HashSet<&str>,
) -> Result<Result<Script, Refusal>, Problem> {
    let only = VmFilter { alive: true, group: Some(group.name.clone()), ..VmFilter::default() };
    let mut members = present.snapshot.vms(&present.filter, &only, None, MOST_MEMBERS).await?;
    // A member whose place is unknown may be of this group.
    let may_be = |own: &Option<String>, other: &Option<String>| own.is_none() || other.is_none() || own == other;
    members.retain(|vm| may_be(&vm.account, &group.account) && may_be(&vm.region, &group.region));

    if let Some(spared) = members.iter().find(|vm| !planned.contains(vm.id.as_str())) {
        let why = format!(
            "its scaling group would replace it, and that also holds {}, which this plan leaves alone",
            spared.id
        );
        return Ok(Err((Withheld::Held, why)));
    }
    let members: Vec<Subject> = members.iter().map(|vm| vm.id.as_str().into()).collect();
    let Some(first) = members.first() else { return Ok(Err(because_of(&view::Obstacle::Outdated))) };
    let script = present.snapshot.ask(|inquiry| view::group_removal(inquiry, first, &members)).await?;
    Ok(script.map_err(|obstacle| because_of(&obstacle)))
}
