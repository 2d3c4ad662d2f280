use engine::rules::leftover::{LeftBy, Leftover};
use model::ResourceKind;

use super::phrases::{claim_label, cluster_label, resource_label, vm_label};
use super::voice::{Voice, Wording};

pub const MEANING: &str =
    "A disk, address, interface or load balancer has outlived the VM, claim or cluster that it was for.";

pub fn words(Leftover { resource, left_by }: &Leftover, voice: &Voice) -> Wording {
    let outlived = voice.verb("has outlived", "outlived");
    let fate = match left_by {
        LeftBy::Vm { vm, ended_at } => format!("{outlived} {}, which was gone by {ended_at}", vm_label(vm)),
        LeftBy::Cluster { cluster, ended_at } => {
            format!("{outlived} {}, which was gone by {ended_at}", cluster_label(cluster))
        }
        LeftBy::Unclaimed { cluster, claim: Some(claim), .. } => {
            format!("{outlived} {} of {}", claim_label(claim), cluster_label(cluster))
        }
        LeftBy::Unclaimed { cluster, kind, claim: None } => {
            let (is, holds) = (voice.verb("is", "was"), voice.verb("holds", "held"));
            format!("{is} marked for {}, and no {kind} there {holds} it", cluster_label(cluster))
        }
    };
    let next_step = match voice.first_failure() {
        Some(failure) => format!("Do not delete it yet. {failure}"),
        None if resource.id.kind() == ResourceKind::Disk => {
            "Take a snapshot, then delete it. `vmledger plan` prints the commands.".into()
        }
        None => "Check that no DNS record or allow-list needs it, then delete it. `vmledger plan` prints the commands."
            .into(),
    };
    Wording { summary: format!("The {} {fate}.", resource_label(resource)), next_step }
}
