//! Which healthy VMs and resources a plan's commands would touch, if they were run without their guards.

use serde_json::Value;

use super::fleet::{Claim, Fleet, MINUTE, Second};
use super::listings::group_of;
use super::reads::SKEW;
use crate::harness::Json;

/// A plan rests on reads that are at most this old, so it cannot know of a fault that was mended since.
const MAX_AGE: Second = 10 * MINUTE;

/// Their ids.
pub fn done_by<'a>(fleet: &'a Fleet, step: &'a Value, command: &str, now: Second) -> Vec<&'a str> {
    if let Some(id) = step["resource"].as_str() {
        let resource = fleet.resource(id).unwrap();
        return Vec::from_iter((resource.life.contains(&now) && !resource.leaked.contains(&now)).then_some(id));
    }
    let words = shlex::split(command).unwrap();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let excuses = if words.contains(&"--keep-instance") {
        &["double-claim"][..]
    } else {
        &["orphan", "never-joined", "lost-node"]
    };
    let is_healthy = |&vm: &usize| {
        let mut lately = (now - MAX_AGE - SKEW..=now).step_by(10);
        fleet.vms[vm].life.contains(&now) && !lately.any(|at| excuses.iter().any(|kind| fleet.vm_is(kind, vm, at)))
    };
    touched(fleet, step, &words, now).into_iter().filter(is_healthy).map(|vm| fleet.vms[vm].id.as_str()).collect()
}

fn touched(fleet: &Fleet, step: &Value, words: &[&str], now: Second) -> Vec<usize> {
    let after = |word: &str| words.iter().skip_while(|&&other| other != word).nth(1).copied();
    let of_nodes = |label: Option<&str>, name: &str| {
        let nodes = fleet.nodes.iter().filter(|node| node.life.contains(&now) && fleet.node_name(node.vm) == name);
        Vec::from_iter(nodes.map(|node| node.vm).filter(|&vm| fleet.clusters[fleet.vms[vm].cluster].label == label))
    };
    let claims = fleet.claims.iter().filter(|claim| claim.life.contains(&now));
    let named = claims.filter(|claim| words.contains(&fleet.claim_name(claim.cluster, claim.number).as_str()));
    let vms = 0..fleet.vms.len();
    match words[0] {
        "kubectl" if let Some(name) = after("drain").or(after("nodes")) => of_nodes(after("--context"), name),
        // A Machine takes its VM with it, and whichever Node now has the name that it knows.
        "kubectl" => named
            .filter_map(|claim| Some((fleet.clusters[claim.cluster].label, claim.vm?)))
            .flat_map(|(label, vm)| [vec![vm], of_nodes(label, &fleet.node_name(vm))].concat())
            .collect(),
        _ if let Some(address) = after("rm") => {
            let is_removed =
                |claim: &&Claim| address == format!("aws_instance.{}", fleet.claim_name(claim.cluster, claim.number));
            fleet
                .claims
                .iter()
                .filter(|claim| claim.life.contains(&now))
                .filter(is_removed)
                .filter_map(|claim| claim.vm)
                .collect()
        }
        "juju" => {
            let model: usize = after("-m").unwrap().rsplit('-').next().unwrap().parse().unwrap();
            named.filter(|claim| claim.cluster == model).filter_map(|claim| claim.vm).collect()
        }
        _ if let Some(group) = after("--auto-scaling-group-name") => {
            let is_there = |vm: usize| fleet.clusters[fleet.vms[vm].cluster].account == step["account"];
            vms.filter(|&vm| is_there(vm) && group_of(&fleet.vms[vm]) == group).collect()
        }
        _ => {
            let id = step["vm"].text().split_once(':').unwrap().1;
            let name = id.rsplit('/').next().unwrap();
            assert!(words.iter().any(|word| word.to_lowercase().ends_with(name)), "{words:?} is not of {id}");
            vms.filter(|&vm| fleet.vms[vm].id == id).collect()
        }
    }
}
