use engine::rules::launch_storm::LaunchStorm;
use text::{agreeing, count, duration};

use super::phrases::group_label;
use super::voice::{Tense, Voice, Wording};

pub const MEANING: &str = "A group launched far more VMs than it kept.";

pub fn words(storm: &LaunchStorm, voice: &Voice) -> Wording {
    let listed = storm.listed;
    let fate = match (storm.unclaimed, storm.never_joined) {
        (0, 0) => format!("{} no claim", voice.verb(agreeing(listed, "has", "have"), "had")),
        (0, _) => "never joined the cluster".into(),
        (_, 0) => format!("{} left without a claim", agreeing(listed, "was", "were")),
        _ => "never joined the cluster or had no claim".into(),
    };
    let remaining = match storm.remaining {
        _ if voice.tense == Tense::Past => String::new(),
        all if all == listed => format!(", and {} still there", agreeing(all, "is", "are")),
        some => format!(", and {some} {} still there", agreeing(some, "is", "are")),
    };
    Wording {
        summary: format!("{} in {}. {listed} of them {fate}{remaining}.", launches(storm), duration(storm.took)),
        next_step: next_step(storm),
    }
}

fn launches(storm: &LaunchStorm) -> String {
    let group = group_label(&storm.group) + if storm.is_group_deleted { " (deleted)" } else { "" };
    let (launches, vms) = (storm.launches, count(storm.launches, "VM"));
    match (storm.wanted.map(|wanted| count(wanted, "VM")), storm.are_shown_to_be_owned) {
        (Some(wanted), true) => format!("{group} wanted {wanted} and launched {launches}"),
        (None, true) => format!("{group} launched {vms}"),
        (Some(wanted), false) => format!("{group} wanted {wanted}, and {launches} with its tags were launched"),
        (None, false) => format!("{vms} with the tags of {group} were launched"),
    }
}

fn next_step(storm: &LaunchStorm) -> String {
    let mend = if storm.unclaimed == 0 && !storm.is_burst {
        "Find out why its VMs cannot join."
    } else {
        "Terminate the VMs that are confirmed orphans."
    };
    if storm.is_group_deleted {
        return mend.into();
    }
    format!("If it is still launching, scale it to zero, or it will replace what you remove. {mend}")
}
