use proto::Resource;

use super::OrphanReason;
use crate::rules::{FindingCause, Kind};
use crate::testing::{History, assert_cases, at, machine, node, record};

fn launched() -> History {
    History::of("a")
}

fn held() -> History {
    launched().list_all("08:05", &["a"], &[machine("m", "a")])
}

fn launched_for(claim: &str) -> History {
    History::of_peer_alone().launch_as("08:00", "a", "controller", &[("cluster", "prod"), ("claim", claim)])
}

#[test]
fn evidence_opens_and_closes_it() {
    let leaked = || launched().list_all("09:00", &["a"], &[]);
    let untagged = History::of_peer_alone().launch_as("08:00", "a", "controller", &[]);
    assert_cases(
        Kind::Orphan,
        [
            ("silence opens nothing", launched().list_vms("12:00", &["a"]), ""),
            ("nor does a listing within the grace", launched().list_all("08:14", &["a"], &[]), ""),
            ("one after it does", launched().list_all("08:15", &["a"], &[]), "confirmed 08:15"),
            ("a claim holds it", held().list_all("09:00", &["a"], &[machine("m", "a")]), ""),
            ("it names no owner", untagged.list_all("09:00", &["a"], &[]), ""),
            ("its end closes it", leaked().terminate("09:30", "a"), "confirmed 09:00, closed 09:30"),
            ("so does a claim", leaked().list_cluster("10:00", &[machine("m", "a")]), "confirmed 09:00, closed 10:00"),
            ("the grace begins anew when its claim goes", held().list_all("09:00", &["a"], &[]), ""),
            (
                "the peer outlives its cluster",
                History::of_peer_alone().retire_cluster("09:00").list_vms("09:15", &[]),
                "confirmed 09:15",
            ),
        ],
    );
}

#[test]
fn what_a_healthy_vm_could_look_like_is_only_suspected() {
    let copy = History::of_peer_alone().launch_as("08:00", "a", "person", &[("cluster", "prod")]);
    let other_context = launched().list_vms("09:00", &["a"]).list_cluster_without_peer("09:00", &[]);
    let seen_later = launched().list_cluster("09:00", &[]).list_vms("09:05", &["a"]);
    let unsettled = launched_for("m").list_all("09:00", &["a"], &[record("Machine", "a")]);
    assert_cases(
        Kind::Orphan,
        [
            ("listed: it may have ended", seen_later, "suspected 09:00, confirmed 09:05"),
            ("same-owner: the listing holds none of the cluster's VMs", other_context, "suspected 09:00"),
            ("accounted-for: a claim with no VM has its name", unsettled, "suspected 09:00"),
            ("idle: it is a Ready Node", launched().list_all("09:00", &["a"], &[node("a")]), "suspected 09:00"),
            ("own-tags: a person launched it", copy.list_all("09:00", &["a"], &[]), "suspected 09:00"),
        ],
    );
}

#[test]
fn its_reason_is_the_first_that_fits() {
    let reason = |history: History| match &history.fold().findings(Kind::Orphan).last().unwrap().1.condition.cause {
        FindingCause::Orphan(orphan) => orphan.reason.clone(),
        other => panic!("{other:?}"),
    };
    let never_claimed = launched().list_all("09:00", &["a"], &[]);
    assert!(matches!(reason(never_claimed), OrphanReason::NeverClaimed { .. }));

    let twice = launched_for("m").launch("08:01", "b").list_all("09:00", &["a", "b"], &[machine("m", "b")]);
    assert!(matches!(reason(twice), OrphanReason::Duplicate { holds, .. } if holds.local() == "b"));

    let deleting = Resource { deletion_requested_at: Some(at("08:30").into()), ..machine("m", "a") };
    let released = held().list_cluster("08:31", &[deleting]).list_cluster("08:32", &[]).list_all("09:00", &["a"], &[]);
    assert!(matches!(reason(released.clone()), OrphanReason::Released { claim: Some(_), .. }));

    let retired = released.retire_cluster("10:00").list_vms("10:30", &["a"]);
    assert!(matches!(reason(retired), OrphanReason::OwnerGone { is_stated: true, .. }));
}
