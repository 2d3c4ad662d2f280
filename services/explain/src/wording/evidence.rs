use model::{Evidence, Fact, Observation, ObservedIn};

use super::phrases::{claim_label, series_label};

pub fn evidence(Evidence { observation, fact, vm }: &Evidence) -> String {
    let fact = match fact {
        Fact::Launched => "Launched".into(),
        Fact::Created => "Created".into(),
        Fact::StillUnused => "Still there, and not held".into(),
        Fact::FitsRule => "The rule is still true of it".into(),
        Fact::StillAlive => "Still alive".into(),
        Fact::VmGone => "The VM is gone".into(),
        Fact::NoClaim(kind) => format!("No {kind} holds it"),
        Fact::NoNode => "It has no Node".into(),
        Fact::StillDeleting => "Still being deleted".into(),
        Fact::ClusterGone(cluster) => format!("{} {} is gone", cluster.kind, cluster.name),
        Fact::ClaimEnded(claim) => format!("{} ended", claim_label(claim)),
        Fact::ClaimRemains(claim) => format!("{} is still there", claim_label(claim)),
        Fact::ClaimHoldsVm(claim) => format!("{} holds it", claim_label(claim)),
        Fact::ClaimHasNoVm(claim) => format!("{} has no VM", claim_label(claim)),
        Fact::TaintRemains(node) => format!("{} still has the taint", claim_label(node)),
        Fact::GroupWantsFewer(group) => format!("{} wants far fewer", claim_label(group)),
    };
    let about = vm.as_ref().map(|vm| format!("{vm}: ")).unwrap_or_default();
    format!("{about}{}", shown_by(&fact, observation))
}

/// Such as `Launched: cloudtrail, by alice`.
pub fn shown_by(fact: &str, observation: &Observation) -> String {
    match &observation.source {
        ObservedIn::Event { source, principal: Some(principal), .. } => format!("{fact}: {source}, by {principal}"),
        ObservedIn::Event { source, .. } => format!("{fact}: {source}"),
        ObservedIn::Listing(series) => format!("{fact}: {}", series_label(series)),
    }
}
