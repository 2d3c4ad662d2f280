//! Has each provider and orchestrator spell its commands.

use std::collections::BTreeSet;

use super::Obstacle;
use crate::fold::{Case, Claim, title};
use crate::vocabulary::{Act, Disposal, Whereabouts};
use crate::wording::is_control;
use crate::{Inquiry, Known, Subject, Time};

type Commands = Result<Vec<String>, Obstacle>;

/// Drains its Nodes first, also those that have come since.
pub fn end_vm(inquiry: &Inquiry, case: &Case, at: Time) -> Commands {
    let (vm, origin) = (&case.vm, &case.vm.at(at).origin);
    let group = origin.group.as_ref().filter(|_| origin.held_by.is_some()).map(|group| group.name.as_str());
    check_names(vm.id.local().split('/').chain([vm.place.account.as_str(), &vm.place.region]).chain(group))?;
    let nodes = case.holds.iter().filter(|hold| hold.claim.is_node() && hold.span.until > at);
    let end = (vm.provider.end)(&Disposal { vm: &vm.id, place: &vm.place, group }).ok_or(Obstacle::NeedsAPerson);
    nodes.map(|hold| spell(inquiry, Act::Drain, &hold.claim, None)).chain([end]).collect()
}

/// The layers between an owner and its Node go with the owner.
pub fn remove<'w>(inquiry: &Inquiry<'w>, claims: &[&Claim<'w>]) -> Known<Commands> {
    let mut commands = Vec::new();
    for claim in claims.iter().filter(|it| it.is_owner()).chain(claims.iter().filter(|it| it.is_node())) {
        let mut titles = BTreeSet::new();
        if let Some(name) = &claim.reading().cluster_name {
            for cluster in claim.clusters(inquiry)? {
                titles.insert(title(inquiry, &cluster.name, Some(name))?);
            }
        }
        commands.push(match (titles.pop_first(), titles.is_empty()) {
            (title, true) => spell(inquiry, Act::Remove, claim, title.as_deref()),
            (_, false) => Err(Obstacle::NeedsAPerson),
        });
    }
    Ok(if commands.is_empty() { Err(Obstacle::NeedsAPerson) } else { commands.into_iter().collect() })
}

fn spell(inquiry: &Inquiry, act: Act, claim: &Claim, title: Option<&str>) -> Result<String, Obstacle> {
    let (record, scope) = (claim.record(), Subject::from(claim.scopes().first().copied().unwrap_or_default()));
    let parent = record.parent.as_ref().map(|parent| parent.name.as_str());
    check_names([&record.name, &record.namespace, scope.local()].into_iter().chain(parent).chain(title))?;
    (inquiry.vocabulary.command)(act, record, Whereabouts { label: scope.local(), title }).ok_or(Obstacle::NeedsAPerson)
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Obstacle> {
    let is_unsafe = |name: &str| name.starts_with('-') || name.contains(is_control);
    if names.into_iter().any(is_unsafe) { Err(Obstacle::UnsafeName) } else { Ok(()) }
}
