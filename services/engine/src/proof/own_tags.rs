//! The check `own-tags`: that a VM's tags are its own, and did not come with a copy, a restore or an earlier life.

use std::time::Duration;

use model::check::{Difference, OwnTags};
use model::classify::Oddity;

use super::unclaimed::UnclaimedVm;
use crate::fold::Life;
use crate::index::{Basis, Profile, Traits};
use crate::link::{Claim, profile};

/// A controller that launches twice for one claim does so within this long.
const RETRY: Duration = Duration::from_hours(1);

pub fn own_tags(unclaimed: UnclaimedVm) -> OwnTags {
    let (life, interval) = (&unclaimed.vm.life, unclaimed.interval);
    let origin = &life.at(interval.span.until.previous()).origin;
    let controller = interval.owner.controller.to_owned();

    let is_required = unclaimed.vm.is_required_in(&interval.cluster, interval.span.until.previous());
    if interval.owner.is_declarative && !is_required {
        OwnTags::MayBeForgotten { controller }
    } else if let Some(binding) = unclaimed.last_ownership().filter(|binding| binding.basis == Basis::Id) {
        OwnTags::HeldById(binding.claim.summary())
    } else if origin.held_by.is_none() && origin.owner != Some(interval.owner) && !is_required {
        OwnTags::Untagged { controller }
    } else if let Some(oddity) = origin.oddity {
        match oddity {
            Oddity::Bootstrap => OwnTags::Bootstrap,
            Oddity::MissingTag(key) => OwnTags::MissingTag { key: key.into(), controller },
        }
    } else if life.has_inherited_tags {
        OwnTags::Inherited
    } else if life.was_launched_by_hand() {
        OwnTags::LaunchedByHand { principal: life.launched_by().map(String::from) }
    } else if let Some(difference) =
        difference(&profile(life, interval.owner), &interval.neighbours.holdings.profiles(interval.owner))
    {
        OwnTags::UnlikeItsPeers { difference, controller }
    } else {
        launched_apart(unclaimed).unwrap_or(OwnTags::LikeItsPeers { controller })
    }
}

/// How it differs from the VMs that its owner has held. What is not known is no difference.
fn difference(own: &Profile, held: &[&Profile]) -> Option<Difference> {
    // An installer launches a cluster's first VMs under another name than its controller has.
    let peers = held.iter().filter(|other| other.has_own_agent || !own.has_own_agent);
    let launchers: Vec<&String> = peers.filter_map(|other| other.launcher.as_ref()).collect();
    if let Some(launcher) = &own.launcher
        && !launchers.is_empty()
        && !launchers.contains(&launcher)
    {
        return Some(Difference::Launcher(launcher.clone()));
    }
    let listed: Vec<&Traits> = held.iter().filter_map(|other| other.listed.as_ref()).collect();
    listed_difference(own.listed.as_ref()?, &listed)
}

fn listed_difference(own: &Traits, held: &[&Traits]) -> Option<Difference> {
    let first = held.first()?;
    if held.iter().all(|other| other.key_name != own.key_name) {
        return Some(Difference::KeyPair(own.key_name.clone()));
    }
    let mut missing = first.reserved_tags.clone();
    missing
        .retain(|key| !own.reserved_tags.contains(key) && held.iter().all(|other| other.reserved_tags.contains(key)));
    if !missing.is_empty() {
        return Some(Difference::MissingTags(missing));
    }
    let mut extra = own.reserved_tags.clone();
    extra.retain(|key| held.iter().all(|other| !other.reserved_tags.contains(key)));
    (!extra.is_empty()).then_some(Difference::ExtraTags(extra))
}

/// Whether the claim that its tags name has held a VM, and none that was launched at about the same time.
fn launched_apart(UnclaimedVm { vm, interval, .. }: UnclaimedVm) -> Option<OwnTags> {
    let mut held: Vec<(&Claim, &Life)> = Vec::new();
    for in_place in &interval.neighbours.in_its_place {
        held.extend(in_place.others.iter().map(|other| (&in_place.claim, &other.life)));
    }
    held.retain(|(_, other)| {
        other.tagged_origin().and_then(|origin| origin.cluster.as_ref()) == Some(&interval.cluster)
    });

    // A VM whose launch nothing dates was launched by the time that it was first seen.
    let is_later = |one: &Life, other: &Life| one.launched_at.is_some_and(|launch| launch > other.born + RETRY);
    let are_all_apart = held.iter().all(|(_, other)| is_later(&vm.life, other) || is_later(other, &vm.life));
    let (claim, other) = held.first()?;
    are_all_apart.then(|| OwnTags::LaunchedApartFrom { other: other.id.clone(), claim: claim.summary() })
}
