//! The taints that are known to be transient. Dedicated pools use any key, so every other one is presumed intended.

use model::Time;
use model::classify::{TaintClass, TaintMeaning};
use model::commands::TaintAdvice;
use proto::Taint;

const STARTUP_PREFIXES: [&str; 3] = [
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "readiness.k8s.io/",
];
const LEAVING: [&str; 3] = ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];

pub fn taint_meaning(taint: &Taint) -> TaintMeaning {
    let key = taint.key.as_str();
    let class = match known_taint(key) {
        _ if taint.effect == "PreferNoSchedule" => TaintClass::Soft,
        Some((class, _)) => class,
        None if LEAVING.contains(&key) => TaintClass::Leaving,
        None if STARTUP_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) => TaintClass::Birth,
        None => TaintClass::Intended,
    };
    let seconds = if key.ends_with("ClusterAutoscaler") { taint.value.parse::<u32>().ok() } else { None };
    TaintMeaning { class, since: seconds.map(|seconds| Time::from_millis(i64::from(seconds) * 1000)) }
}

/// An unknown key is stuck only if the Node's owner declares it to be a start-up taint.
pub fn taint_advice(key: &str) -> TaintAdvice {
    let of_startup = TaintAdvice {
        cause: "whatever should remove it once the Node has started has not",
        past_cause: "whatever should have removed it once the Node had started had not",
        remedy: "Check the DaemonSet or controller that owns this taint.",
    };
    known_taint(key).map_or(of_startup, |(_, advice)| advice)
}

fn known_taint(key: &str) -> Option<(TaintClass, TaintAdvice)> {
    Some(match key {
        "node.cloudprovider.kubernetes.io/uninitialized" => (
            TaintClass::Birth,
            TaintAdvice {
                cause: "no cloud controller manager has initialised it, so that is missing or failing",
                past_cause: "no cloud controller manager had initialised it, so that was missing or failing",
                remedy: "Start or mend the cloud controller manager. Removing the taint by hand lets Pods run, but \
                         leaves the Node without its providerID, addresses and zone labels, so load balancers and \
                         volumes fail, and the Node stays when its VM goes.",
            },
        ),
        "node.cluster.x-k8s.io/uninitialized" => (
            TaintClass::Birth,
            TaintAdvice {
                cause: "Cluster API has not matched it to its Machine",
                past_cause: "Cluster API had not matched it to its Machine",
                remedy: "Check that the Node has the Machine's providerID, and that the management cluster can reach this one.",
            },
        ),
        "karpenter.sh/unregistered" => (
            TaintClass::Birth,
            TaintAdvice {
                cause: "Karpenter has not matched it to its NodeClaim",
                past_cause: "Karpenter had not matched it to its NodeClaim",
                remedy: "Check that Karpenter runs, and that a NodeClaim has the Node's providerID.",
            },
        ),
        _ if key.ends_with("/agent-not-ready") => (
            TaintClass::Birth,
            TaintAdvice {
                cause: "the network or storage agent that removes it has not become ready",
                past_cause: "the network or storage agent that removes it had not become ready",
                remedy: "Check that agent's Pod on the Node, and that it tolerates the Node's other taints.",
            },
        ),
        "node.kubernetes.io/not-ready" => (
            TaintClass::Health,
            TaintAdvice {
                cause: "its kubelet says that it is not ready",
                past_cause: "its kubelet said that it was not ready",
                remedy: "Read the Node's Ready condition: the network plugin or the container runtime is the usual cause.",
            },
        ),
        "node.kubernetes.io/unreachable" => (
            TaintClass::Silent,
            TaintAdvice {
                cause: "its kubelet has stopped reporting",
                past_cause: "its kubelet had stopped reporting",
                remedy: "Check the VM and its route to the API server, or replace the Node.",
            },
        ),
        "node.kubernetes.io/network-unavailable" => (
            TaintClass::Health,
            TaintAdvice {
                cause: "its network has not been set up",
                past_cause: "its network had not been set up",
                remedy: "Check the network plugin, and the routes that the cloud controller manager makes.",
            },
        ),
        "node.kubernetes.io/memory-pressure"
        | "node.kubernetes.io/disk-pressure"
        | "node.kubernetes.io/pid-pressure" => (
            TaintClass::Health,
            TaintAdvice {
                cause: "it is short of that resource, and evicting Pods has not helped",
                past_cause: "it was short of that resource, and evicting Pods had not helped",
                remedy: "Free the resource, or replace the Node.",
            },
        ),
        "node.cloudprovider.kubernetes.io/shutdown" => (
            TaintClass::Stopped,
            TaintAdvice {
                cause: "it has not come back since its VM was stopped",
                past_cause: "it had not come back since its VM was stopped",
                remedy: "Check that the kubelet started with the VM.",
            },
        ),
        _ => return None,
    })
}
