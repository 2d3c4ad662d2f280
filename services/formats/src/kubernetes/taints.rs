//! The taints that are known to be passing. Dedicated pools use any key, so every other one is presumed intended.

use ledger::Time;
use ledger::vocabulary::TaintClass::{Birth, Health, Intended, Leaving, Silent, Soft, Stopped};
use ledger::vocabulary::TaintMeaning;
use proto::Taint;

pub fn taint_meaning(taint: &Taint) -> TaintMeaning {
    let key = taint.key.as_str();
    let is_startup = [
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "ignore-taint.cluster-autoscaler.kubernetes.io/",
        "readiness.k8s.io/",
    ]
    .iter()
    .any(|prefix| key.starts_with(prefix));
    let (class, cause, remedy) = match key {
        _ if taint.effect == "PreferNoSchedule" => (Soft, "", ""),
        "node.cloudprovider.kubernetes.io/uninitialized" => (
            Birth,
            "no cloud controller manager has initialised it, so that is missing or failing",
            "Start or mend the cloud controller manager. Removing the taint by hand lets Pods run, but leaves the Node without its \
             providerID, addresses and zone labels, so load balancers and volumes fail, and the Node stays when its VM goes.",
        ),
        "node.cluster.x-k8s.io/uninitialized" => (
            Birth,
            "Cluster API has not matched it to its Machine",
            "Check that the Node has the Machine's providerID, and that the management cluster can reach this one.",
        ),
        "karpenter.sh/unregistered" => (
            Birth,
            "Karpenter has not matched it to its NodeClaim",
            "Check that Karpenter runs, and that a NodeClaim has the Node's providerID.",
        ),
        _ if key.ends_with("/agent-not-ready") => (
            Birth,
            "the network or storage agent that removes it has not become ready",
            "Check that agent's Pod on the Node, and that it tolerates the Node's other taints.",
        ),
        "node.kubernetes.io/not-ready" => (
            Health,
            "its kubelet says that it is not ready",
            "Read the Node's Ready condition: the network plugin or the container runtime is the usual cause.",
        ),
        "node.kubernetes.io/unreachable" => (
            Silent,
            "its kubelet has stopped reporting",
            "Check the VM and its route to the API server, or replace the Node.",
        ),
        "node.kubernetes.io/network-unavailable" => (
            Health,
            "its network has not been set up",
            "Check the network plugin, and the routes that the cloud controller manager makes.",
        ),
        "node.kubernetes.io/memory-pressure"
        | "node.kubernetes.io/disk-pressure"
        | "node.kubernetes.io/pid-pressure" => (
            Health,
            "it is short of that resource, and evicting Pods has not helped",
            "Free the resource, or replace the Node.",
        ),
        "node.cloudprovider.kubernetes.io/shutdown" => {
            (Stopped, "it has not come back since its VM was stopped", "Check that the kubelet started with the VM.")
        }
        "ToBeDeletedByClusterAutoscaler" | "karpenter.sh/disrupted" | "karpenter.sh/disruption" => (Leaving, "", ""),
        // The texts also serve for an unknown key that the Node's owner declares to be a start-up taint.
        _ => (
            if is_startup { Birth } else { Intended },
            "whatever should remove it once the Node has started has not",
            "Check the DaemonSet or controller that owns this taint.",
        ),
    };
    let seconds = taint.value.parse::<u32>().ok().filter(|_| key.ends_with("ClusterAutoscaler"));
    TaintMeaning { class, since: seconds.map(|seconds| Time::from_millis(i64::from(seconds) * 1000)), cause, remedy }
}
