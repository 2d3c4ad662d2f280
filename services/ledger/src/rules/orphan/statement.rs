//! What an orphan's finding says, for as long as its VM is unclaimed.

use super::absence::Ending;
use super::advice::next_step;
use super::proof::Proof;
use crate::fold::{Hold, Sight};
use crate::rules::found::Statement;
use crate::spans::stretches;
use crate::terms::Reason;
use crate::{Known, Span, Time};

use super::unclaimed::Unclaimed;

impl Unclaimed<'_, '_> {
    pub fn phases(&self) -> Known<Vec<(Span, Statement)>> {
        let (absences, ending) = self.absences()?;
        let Some(first) = absences.first() else { return Ok(Vec::new()) };
        let (vm, proof) = (&self.case.vm, Proof::gather(self, ending.as_ref())?);

        let of_absences = absences.iter().flat_map(|absence| absence.changes());
        let cuts =
            of_absences.chain(ending.iter().map(|it| it.sight.at)).chain(proof.changes()).chain(self.case.changes());
        Ok(stretches(self.span.starting(first.ground.at), cuts, |at| {
            let known = absences.iter().filter(|absence| absence.ground.at <= at);
            let absence = known.min_by_key(|absence| (!absence.same_owner.passed, !absence.listed(at).passed))?;
            let ending = ending.as_ref().filter(|ending| ending.sight.at <= at);
            let checks = proof.checks(absence, at);
            let (reason, story) = self.reason(&proof, ending, at);
            let grounds = [
                vm.launch.map(|launch| Sight::of_event(launch).shows("Launched")),
                self.last_hold().and_then(|Hold { claim, .. }| {
                    Some(claim.end.as_ref()?.evidence.shows(&format!("{} ended", claim.label())))
                }),
                ending.filter(|it| it.sight.at < absence.ground.at).map(|it| self.cluster_is_gone(&it.sight)),
                Some(absence.ground.clone()),
                absence.seen_alive(at).map(|sight| sight.shows("Still alive")),
            ];
            Some(Statement {
                since: first.since,
                reason: Some(reason),
                vms: vec![vm.id.clone()],
                claims: Vec::new(),
                summary: format!("{} {story}.", vm.label(at)),
                next_step: next_step(self.case, &checks, at),
                grounds: grounds.into_iter().flatten().collect(),
                checks,
            })
        }))
    }

    fn reason(&self, proof: &Proof, ending: Option<&Ending>, at: Time) -> (Reason, String) {
        let (kind, cluster, controller) = (self.claim_kind(), self.cluster_label(), self.owner.controller);
        let vm = &self.case.vm;
        if let Some(Ending { sight, is_stated }) = ending {
            let fate = if *is_stated { "ended at" } else { "was gone from its controller's list by" };
            (Reason::OwnerGone, format!("has outlived {cluster}, which {fate} {}", sight.at))
        } else if let Some((claim, link)) = proof.rival(at) {
            let tie = match self.case.owner_by_name {
                Some(_) => "has the name of",
                None if vm.was_launched_by(self.owner) => "was launched for",
                None => "is tagged for",
            };
            (Reason::Duplicate, format!("{tie} {}, which holds {} instead", claim.label(), link.vm))
        } else if let Some(released_at) = self.released_at {
            let holder = self.last_hold().map_or_else(|| "its group".into(), |hold| hold.claim.label());
            (Reason::Released, format!("is still there, though {holder} let go of it by {released_at}"))
        } else {
            let group =
                self.case.group(at).map(|group| format!(" for {} {}", group.kind, group.name)).unwrap_or_default();
            let tie = if vm.was_launched_by(self.owner) {
                format!("was launched by {controller}{group}")
            } else if vm.at(at).origin.owner == Some(self.owner) {
                format!("has {controller}'s tags{group}")
            } else {
                format!("has a Node or a name that points to {controller}")
            };
            (Reason::NeverClaimed, format!("{tie}, and no {kind} of {cluster} holds it"))
        }
    }
}
