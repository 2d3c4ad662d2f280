//! An outsider ended a VM that an owner claim held. Nothing leaks, so it closes by itself at a listing a day later.

use std::time::Duration;

use model::check::{Check, Listed};
use model::{Fact, Grace, Segments, Span, Time, VmSummary};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::{OutsideEnd, VmFacts};

pub const RULE: Rule =
    Rule { name: "outside-termination", grace: None, rank: Some(5), remedy: Remedy::Advice, waste: None };

const SHOWN_FOR: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutsideTermination {
    pub vm: VmSummary,
    pub principal: String,
}

pub fn check(VmFacts { vm, outside_end, .. }: &VmFacts, _: &Grace) -> Segments<Condition<OutsideTermination>> {
    let Some(OutsideEnd { end, claim }) = outside_end else { return Vec::new() };
    let condition = Condition {
        since: end.at,
        cause: OutsideTermination { vm: vm.life.summary(end.at), principal: end.by.clone().unwrap_or_default() },
        vms: vec![vm.life.id.clone()],
        claims: vec![claim.summary()],
        checks: vec![Check::Listed(Listed::Stated)],
        evidence: vec![end.evidence.shows(Fact::VmGone)],
    };
    vec![(Span::new(end.evidence.at, vm.life.next_listing(end.at + SHOWN_FOR).unwrap_or(Time::MAX)), condition)]
}

#[cfg(test)]
mod tests {
    use proto::Resource;

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, at, machine};

    #[test]
    fn cases() {
        let held = || History::of("a").list_all("08:05", &["a"], &[machine("m", "a")]);
        let deleting = Resource { deletion_requested_at: Some(at("08:30").into()), ..machine("m", "a") };
        let ended = || held().terminate_as("09:00", "a", "janitor");
        assert_cases(
            Kind::OutsideTermination,
            [
                ("a janitor ends it", ended().list_all("09:05", &[], &[]), "confirmed 09:00"),
                (
                    "a ghost hides it",
                    ended().list_all("09:30", &[], &[machine("m", "a")]),
                    "confirmed 09:00, closed 09:30",
                ),
                ("its controller ends it", held().terminate_as("09:00", "a", "controller"), ""),
                ("its provider ends it", held().terminate_as("09:00", "a", "provider"), ""),
                ("no record says who did", held().terminate("09:00", "a"), ""),
                (
                    "its Machine was being deleted",
                    held().list_cluster("08:31", &[deleting]).terminate_as("09:00", "a", "person"),
                    "",
                ),
                ("nothing held it", History::of("a").terminate_as("09:00", "a", "janitor"), ""),
            ],
        );
    }
}
