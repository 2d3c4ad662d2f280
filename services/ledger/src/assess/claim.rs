//! The rows of an orchestrator's record.

use super::claim_notes::notes;
use super::{ClaimSpan, Facets, Outcome, Rows, finding_spans};
use crate::fold::{Claim, Link, Vm, links};
use crate::spans::stretches;
use crate::wording::known;
use crate::{Inquiry, Known, Subject, rules, view};

pub fn assess(inquiry: &Inquiry, id: &Subject) -> Known<Outcome> {
    let Some(claim) = Claim::load(inquiry, id)? else { return Ok(Outcome::default()) };
    let links = links(inquiry, &claim)?;
    let mut held: Vec<(&Link, Vm)> = Vec::new();
    for link in &links {
        held.extend(Vm::stated_lives(inquiry, &link.vm)?.into_iter().nth(link.life).map(|vm| (link, vm)));
    }

    let notes = notes(inquiry, &claim, &held)?;
    if !claim.is_holder() {
        return Ok((Rows::default(), notes));
    }

    let cluster = claim.cluster_name(inquiry)?;
    let names_its_cluster = claim.reading().cluster.is_some() || claim.reading().cluster_name.is_some();
    let facets = |at| {
        let vm = held.iter().find(|(link, _)| link.span.contains(at)).map(|(_, vm)| vm);
        let origin = vm.map(|vm| &vm.at(at).origin).filter(|_| !names_its_cluster);
        let tagged = origin.and_then(|it| it.cluster_name.clone().or_else(|| it.cluster.clone()));
        Facets {
            provider: vm.and_then(|vm| known(vm.id.prefix())),
            account: vm.and_then(|vm| known(&vm.place.account)),
            cluster: tagged.or_else(|| cluster.clone()),
            team: vm
                .and_then(|vm| inquiry.policy.team(&vm.at(at).tags))
                .or_else(|| inquiry.policy.team(&claim.labels())),
        }
    };
    let of_vms = held.iter().flat_map(|(link, vm)| vm.history.changes().chain(link.span.bounds()));
    let of_taints = claim.history.steps().flat_map(|(_, version)| &version.taints).map(|stain| stain.since);
    let claims = stretches(claim.span(), claim.history.changes().chain(of_taints).chain(of_vms), |at| {
        let (facets, vm) = (facets(at), links.iter().find(|link| link.span.contains(at)).map(|link| &link.vm));
        Some((view::Claim::of(&claim, at, vm, facets.cluster.clone()), facets))
    });
    let is_wanted = claim.is_owner();
    let rows = Rows {
        claims: claims
            .into_iter()
            .map(|(span, (claim, facets))| ClaimSpan { span, facets, claim, is_wanted })
            .collect(),
        findings: rules::on_claim(inquiry, &claim, &links)?
            .iter()
            .flat_map(|it| finding_spans(it, &[], facets))
            .collect(),
        vms: Vec::new(),
    };
    Ok((rows, notes))
}
