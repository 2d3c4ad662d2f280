//! Claims still point at a VM that has ended, in a listing from after the grace period. There is one finding for the VM.

mod cause;

use std::time::Duration;

use model::check::Listed;
use model::classify::Role;
use model::{At, Fact, Grace, Segments, Span, segments, values_at};

use crate::link::VmFacts;
use crate::proof::{self, StaleClaim};
use crate::rules::rule::{Condition, Remedy, Rule};
use cause::fate;
pub use cause::{Fate, Ghost};

pub const RULE: Rule = Rule {
    name: "ghost",
    grace: Some(Duration::from_mins(10)),
    rank: Some(1),
    remedy: Remedy::RemoveStaleClaims,
    waste: None,
};

pub fn check(VmFacts { vm, .. }: &VmFacts, grace: &Grace) -> Segments<Condition<Ghost>> {
    let life = &vm.life;
    let Some(end) = life.final_end() else { return Vec::new() };
    let grace = grace.for_tags(&life.at(end.at).tags);
    let all_stale: Vec<_> =
        vm.bindings.iter().flat_map(|binding| StaleClaim::find(life, binding, &end, grace)).collect();

    segments(Span::ALWAYS, |now| {
        let stale = values_at(&all_stale, now);
        if stale.is_empty() {
            return None;
        }
        let claims = || stale.iter().map(|stale| &stale.binding.claim);
        let sightings = stale.iter().map(|stale| stale.seen.shows(Fact::ClaimRemains(stale.binding.claim.summary())));
        let is_dated = stale.iter().any(|stale| now.has_reached(stale.dated_at));
        Some(Condition {
            since: end.last_sign,
            cause: Ghost {
                vm: life.summary(now),
                ended_at: end.at,
                fate: fate(life, &end),
                removable: claims()
                    .filter(|claim| claim.meaning().role != Role::Layer)
                    .map(|claim| claim.summary())
                    .collect(),
                has_owner_claim: claims().any(|claim| claim.is_owner()),
            },
            vms: vec![life.id.clone()],
            claims: claims().map(|claim| claim.summary()).collect(),
            checks: vec![Listed::if_dated(is_dated), proof::linked(&stale), proof::ended(life, &end, &stale, now)],
            evidence: [end.evidence.shows(Fact::VmGone)].into_iter().chain(sightings).collect(),
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, machine, node};

    #[test]
    fn cases() {
        let claims = [machine("m", "a"), node("a")];
        let worker = || History::of("a").list_all("08:05", &["a"], &claims);
        let ended = || worker().terminate("09:00", "a");
        let cleaned_up = ended().list_cluster("09:10", &claims).list_cluster("09:30", &[]);
        let unlisted = worker().list_vms("09:00", &[]).list_cluster("09:10", &[machine("m", "a")]);
        let never_shown =
            History::of_peer_alone().list_cluster("08:00", &claims[..1]).list_all("09:00", &[], &claims[..1]);
        assert_cases(
            Kind::Ghost,
            [
                ("its VM is alive", worker().list_all("10:00", &["a"], &claims), ""),
                ("the claims are not read again", ended(), ""),
                ("they are read within the grace", ended().list_cluster("09:09", &claims), ""),
                ("two claims make one finding", ended().list_cluster("09:10", &claims), "confirmed 09:10"),
                ("it closes when they go", cleaned_up, "confirmed 09:10, closed 09:30"),
                ("a complete listing lacks the VM", unlisted, "confirmed 09:10"),
                ("the provider's later word withdraws the end", ended().list_all("09:30", &["a"], &claims), ""),
                ("the VM may be in an account that is not read", never_shown, "suspected 09:00"),
            ],
        );
    }
}
