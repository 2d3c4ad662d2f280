//! An owner claim has no VM, in a listing from after the grace period.

use std::time::Duration;

use model::check::Listed;
use model::classify::VmPointer;
use model::{At, Fact, Grace, Intervals, Segments, Time, known, segments};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::{Claim, ClaimFacts};

pub const RULE: Rule = Rule {
    name: "stuck-provisioning",
    grace: Some(Duration::from_mins(20)),
    rank: None,
    remedy: Remedy::ReplaceClaim,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StuckProvisioning {
    /// The orchestrator's account of what is wrong.
    pub message: Option<String>,
    pub phase: Option<String>,
}

pub fn check(ClaimFacts { claim, .. }: &ClaimFacts, grace: &Grace) -> Segments<Condition<StuckProvisioning>> {
    let waits = Intervals::when(claim.span(), |now| claim.is_owner() && !claim.has_vm(now));
    let mut found = Vec::new();
    for span in waits.spans() {
        let since = waiting_since(claim, span.from);
        let due = span.starting(since + grace.for_tags(&claim.labels()));
        let Some(seen) = claim.seen(due) else { continue };
        let dated_at = claim.dated(due);
        found.extend(segments(span.starting(seen.at), |now| {
            let version = claim.at(now);
            let message = known(&version.record.message).map(String::from);
            Some(Condition {
                since,
                cause: StuckProvisioning { message, phase: version.phase().map(String::from) },
                vms: Vec::new(),
                claims: vec![claim.summary()],
                checks: vec![Listed::if_dated(now.has_reached(dated_at))],
                evidence: vec![seen.shows(Fact::ClaimHasNoVm(claim.summary()))],
            })
        }));
    }
    found
}

/// A key that had a VM, and has none again, is that of a new record.
fn waiting_since(claim: &Claim, at: Time) -> Time {
    let had_vm = claim.versions.steps().any(|(time, version)| time < at && version.meaning.vm != VmPointer::Unset);
    if had_vm { claim.at(at).created_at().unwrap_or(claim.born) } else { claim.born }
}

#[cfg(test)]
mod tests {
    use proto::Resource;

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, at, machine, record};

    #[test]
    fn cases() {
        let waiting = [Resource { created_at: Some(at("08:00").into()), ..record("Machine", "m") }];
        let read_at = |time| History::of_peer_alone().list_cluster(time, &waiting);
        let provisioned = read_at("08:20").launch("08:25", "a").list_cluster("08:30", &[machine("m", "a")]);
        assert_cases(
            Kind::StuckProvisioning,
            [
                ("it is read within the grace", read_at("08:19"), ""),
                ("it is read after the grace", read_at("08:20"), "confirmed 08:20"),
                ("it closes when it has a VM", provisioned, "confirmed 08:20, closed 08:30"),
                ("or when it goes", read_at("08:20").list_cluster("08:40", &[]), "confirmed 08:20, closed 08:40"),
                (
                    "a group wants no VM of its own",
                    History::of_peer_alone()
                        .list_cluster("08:00", &[record("MachineSet", "g")])
                        .list_cluster("09:00", &[record("MachineSet", "g")]),
                    "",
                ),
            ],
        );
    }
}
