//! The check `own-tags`: that a VM's tags are its own, and did not come with a copy, a restore or an earlier life.

use std::collections::BTreeSet;
use std::time::Duration;

use super::placeholder::Placeholder;
use super::unclaimed::Unclaimed;
use crate::fold::{Basis, Holdings, Profile, Vm};
use crate::terms::{Check, CheckName};
use crate::wording::list;

/// A controller that launches twice for one claim does so within this long.
const RETRY: Duration = Duration::from_hours(1);

pub fn own_tags(unclaimed: &Unclaimed, holdings: &Holdings, in_its_place: &[Placeholder]) -> Check {
    let Unclaimed { inquiry, case, owner, span, .. } = unclaimed;
    let (check, vm, controller) = (CheckName::OwnTags, &case.vm, owner.controller);
    if let Some(hold) = unclaimed.last_hold().filter(|hold| hold.basis == Basis::Id) {
        return check.passes(format!("{} held it by its id.", hold.claim.label()));
    }

    let (origin, launcher) = (&vm.at(span.until.previous()).origin, vm.launched_by().unwrap_or("someone"));
    let is_tagged = origin.held_by.is_some() || origin.owner == Some(*owner);
    let difference = if !is_tagged {
        Some(format!("It has none of {controller}'s tags."))
    } else if let Some(oddity) = origin.oddity {
        Some(format!("It {oddity}."))
    } else if vm.has_inherited_tags {
        Some("Its tags were there before it was last handed out, so they may be left over.".into())
    } else if vm.was_launched_by_hand(inquiry) {
        Some(format!("It was launched by {launcher}, by hand or from a backup, so it may be a copy."))
    } else {
        let unlike = unlike(&Profile::of(inquiry, vm, *owner), &holdings.profiles(*owner));
        let unlike =
            unlike.map(|trait_| format!("{trait_}, unlike the VMs that {controller} holds, so it may be a copy."));
        unlike.or_else(|| launched_apart(unclaimed, in_its_place))
    };
    match difference {
        Some(difference) => check.fails(format!("{difference} Find out who uses it.")),
        None => {
            check.passes(format!("It has {controller}'s tags, and nothing that is known of it marks it as a copy."))
        }
    }
}

/// How it differs from the VMs that its owner has held. What is not known is no difference.
fn unlike(own: &Profile, held: &[&Profile]) -> Option<String> {
    // An installer launches a cluster's first VMs under another name than its controller has.
    let peers = held.iter().filter(|other| other.has_own_agent || !own.has_own_agent);
    let launchers: BTreeSet<&String> = peers.filter_map(|other| other.launcher.as_ref()).collect();
    if let Some(launcher) = own.launcher.as_ref().filter(|own| !launchers.is_empty() && !launchers.contains(own)) {
        return Some(format!("It was launched by {launcher}"));
    }

    let keys: BTreeSet<&String> = held.iter().filter_map(|other| other.key_name.as_ref()).collect();
    if let Some(key) = own.key_name.as_ref().filter(|own| !keys.is_empty() && !keys.contains(own)) {
        return Some(if key.is_empty() { "It has no key pair".into() } else { format!("It has the key pair {key}") });
    }

    let (own_tags, held_tags): (_, Vec<_>) =
        (own.reserved_tags.as_ref()?, held.iter().filter_map(|other| other.reserved_tags.as_ref()).collect());
    let is_on_all = |key: &&String| held_tags.iter().all(|tags| tags.contains(key));
    let missing = list(held_tags.first()?.iter().filter(|key| is_on_all(key) && !own_tags.contains(key)).cloned());
    let extra = list(own_tags.iter().filter(|key| !held_tags.iter().any(|tags| tags.contains(key))).cloned());
    match (missing.is_empty(), extra.is_empty()) {
        (false, _) => Some(format!("It lacks the provider's tag {missing}")),
        (_, false) => Some(format!("It has the provider's tag {extra}")),
        _ => None,
    }
}

/// Whether the claim that its tags name has held a VM, and none that was launched at about the same time.
fn launched_apart(unclaimed: &Unclaimed, in_its_place: &[Placeholder]) -> Option<String> {
    let vm = &unclaimed.case.vm;
    // A VM whose launch nothing dates was launched by the time that it was first seen.
    let is_later = |one: &Vm, other: &Vm| one.launched_at.is_some_and(|launch| launch > other.born + RETRY);
    let is_of_its_cluster =
        |other: &Vm| other.tagged_origin().and_then(|it| it.cluster.as_ref()) == Some(&unclaimed.cluster.name);
    let held = || in_its_place.iter().flat_map(|it| it.others.iter().map(move |(_, other)| (&it.claim, other)));
    let held = || held().filter(|(_, other)| is_of_its_cluster(other));

    let (claim, other) = held().next()?;
    held().all(|(_, other)| is_later(vm, other) || is_later(other, vm)).then(|| {
        format!(
            "It was launched over an hour apart from {}, the VM of {}, so it may be a copy or a restore.",
            other.id,
            claim.label()
        )
    })
}
