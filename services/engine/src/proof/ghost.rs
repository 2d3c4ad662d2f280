//! Which claims have outlasted their VM's end, and whether that end and their links are sure.

use std::time::Duration;

use model::check::{Check, Ended, Linked};
use model::classify::{IdReuse, VmPointer};
use model::{At, Observation, Segments, Time, segments};

use crate::fold::{End, Life};
use crate::index::Basis;
use crate::link::{Binding, SKEW};

/// A claim that was read after its VM's end, and after the grace period.
pub struct StaleClaim<'a> {
    pub binding: &'a Binding,
    pub seen: Observation,
    /// When a record whose time is no guess first showed it.
    pub dated_at: Option<Time>,
    /// When the provider showed that no other VM has taken the id.
    vacant_at: Option<Time>,
}

impl<'a> StaleClaim<'a> {
    pub fn find(life: &Life, binding: &'a Binding, end: &End, grace: Duration) -> Segments<Self> {
        let claim = &binding.claim;
        let id_reuse = match claim.meaning().vm {
            VmPointer::FirmwareUuid { .. } => IdReuse::Never,
            _ => life.traits.id_reuse,
        };
        let holds_the_old_name = id_reuse == IdReuse::Name && claim.born < end.at;
        // An id that is used again may have been handed to the claim since it was last seen ended.
        let candidates = segments(binding.span, |now| {
            let held_by = claim.held_since(now) + SKEW;
            let may_be_reassigned = id_reuse != IdReuse::Never && held_by >= end.evidence.at;
            binding.can_be_stale(now).then_some(may_be_reassigned.then_some(held_by))
        });

        let mut stale = Vec::new();
        for (span, reassigned_by) in candidates {
            let shown_ended_at = match reassigned_by {
                Some(time) if !holds_the_old_name => life.seen_ended(time).map(|observation| observation.at),
                _ => Some(end.evidence.at),
            };
            let Some(shown_ended_at) = shown_ended_at else { continue };
            let due = span.starting(shown_ended_at.max(end.last_sign + grace));
            let Some(seen) = claim.seen(due) else { continue };
            // A group makes a VM again under its name, and the claims go on. Only its provider can show that it has not.
            let vacant_at = match id_reuse {
                IdReuse::Name => {
                    life.seen_ended(reassigned_by.into_iter().fold(end.at + grace, Time::max)).map(|ended| ended.at)
                }
                IdReuse::Never | IdReuse::Slot(_) => Some(Time::MIN),
            };
            stale.push((span.starting(seen.at), Self { binding, seen, dated_at: claim.dated(due), vacant_at }));
        }
        stale
    }
}

pub fn linked(stale: &[&StaleClaim]) -> Check {
    let by_id = stale.iter().find(|stale| stale.binding.basis == Basis::Id);
    Check::Linked(by_id.map_or(Linked::OnlyAlike, |stale| Linked::ClaimHasId(stale.binding.claim.summary())))
}

pub fn ended(life: &Life, end: &End, stale: &[&StaleClaim], at: impl At) -> Check {
    let is_only_absent = !end.is_stated && end.at != life.window.until;
    let certain_at = if life.traits.can_call_off_deletion { life.gone_at() } else { end.at };
    let claims = || stale.iter().map(|stale| &stale.binding.claim);
    let may_be_unlisted =
        life.at(end.at).origin.may_be_unlisted || claims().any(|claim| claim.meaning().may_be_unlisted);

    Check::Ended(if !life.is_shown() {
        Ended::NeverShown(life.id.clone())
    } else if !at.has_reached(certain_at) {
        Ended::MayBeCalledOff
    } else if is_only_absent && let Some(claim) = claims().find(|claim| claim.at(at).meaning.is_reporting) {
        Ended::StillReporting(claim.summary())
    } else if is_only_absent && may_be_unlisted {
        Ended::MayBeHidden
    } else if !stale.iter().any(|stale| at.has_reached(stale.vacant_at)) {
        Ended::NameMayBeTaken
    } else if is_only_absent {
        Ended::Unlisted
    } else {
        Ended::Stated
    })
}
