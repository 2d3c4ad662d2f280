//! A read of a VM's owner shows no claim on it, or that owner is gone.

use std::time::Duration;

use proto::Completeness;

use super::advice::clean_up;
use crate::fold::{Basis, Case, Claim, Cluster, Doubt, Link, Sight, Witness, links};
use crate::listing::Series;
use crate::rules::found::Statement;
use crate::spans::{spans_where, stretches};
use crate::terms::{Confidence, Ground, Kind, Reason};
use crate::vocabulary::{ClaimKind, Owner, Reading};
use crate::{Inquiry, Known, Span, SubjectKind, Time, Topic};

/// No claim gets its VM and is removed between two reads that are this close.
const CLOSELY: Duration = Duration::from_mins(5);

/// A span in which a controller should hold the VM, and does not.
pub struct Unclaimed<'a, 'w> {
    pub inquiry: &'a Inquiry<'w>,
    pub case: &'a Case<'w>,
    pub span: Span,
    pub owner: Owner,
    pub kind: ClaimKind,
    pub cluster: Cluster<'w>,
}

/// Evidence, from after the grace period, that nothing holds the VM.
struct Proof {
    since: Time,
    ground: Ground,
    /// Why it is not enough.
    flaw: Option<String>,
    /// The provider must show the VM alive from this time on.
    alive_from: Time,
}

/// The first evidence that the cluster is gone.
struct Ending {
    sight: Sight,
    is_stated: bool,
}

/// The claim that the VM was launched for.
struct Intended<'w> {
    claim: Claim<'w>,
    links: Vec<Link>,
}

impl<'w> Unclaimed<'_, 'w> {
    pub fn phases(&self) -> Known<Vec<(Span, Statement)>> {
        let vm = &self.case.vm;
        let owned = spans_where(Span::new(vm.born, self.span.from), self.case.changes(), |at| self.case.is_owned(at));
        let released_at = owned.last().map(|span| span.until);
        let since = released_at.unwrap_or(vm.born);
        let grace = self.inquiry.policy.grace(Kind::Orphan, &vm.at(self.span.from).tags);

        let (mut proofs, ending) = self.endings(since, grace)?;
        proofs.extend(self.absences(since, grace)?);
        proofs.sort_by_key(|proof| proof.ground.at);
        let Some(first) = proofs.first() else { return Ok(Vec::new()) };
        let sightings = proofs.iter().map(|proof| vm.seen_alive(self.inquiry, self.span.starting(proof.alive_from)));
        let sightings: Vec<Option<Sight>> = sightings.collect::<Known<_>>()?;
        let intended = self.intended()?;

        let cuts = proofs.iter().map(|proof| proof.ground.at);
        let cuts =
            cuts.chain(sightings.iter().flatten().chain(ending.iter().map(|it| &it.sight)).map(|sight| sight.at));
        let cuts = cuts.chain(intended.iter().flat_map(Intended::changes)).chain(self.case.changes());
        Ok(stretches(self.span.starting(first.ground.at), cuts, |at| {
            let known = proofs.iter().zip(&sightings).filter(|(proof, _)| proof.ground.at <= at);
            let known = known.map(|(proof, sight)| (proof, sight.as_ref().filter(|sight| sight.at <= at)));
            let (proof, seen_alive) = known.min_by_key(|(proof, sight)| (proof.flaw.is_some(), sight.is_none()))?;
            let ending = ending.as_ref().filter(|ending| ending.sight.at <= at);
            let rival = intended.iter().find_map(|it| Some((&it.claim, it.other_vm(self.case, at)?)));
            let (reason, story) = self.reason(at, ending, rival, released_at);

            let unseen = || {
                format!(
                    "import a listing of its provider's VMs from after {}, to show that it is still there",
                    proof.alive_from
                )
            };
            let undecided = || "the claim has no VM's id yet, and may still take this one; read it again".to_owned();
            let is_undecided = reason == Reason::Duplicate && rival.is_some_and(|(_, link)| link.basis != Basis::Id);
            let flaw = proof
                .flaw
                .clone()
                .or_else(|| seen_alive.is_none().then(unseen))
                .or_else(|| is_undecided.then(undecided));

            let grounds = [
                vm.launch.map(|launch| Sight::of_event(launch).shows("Launched")),
                self.last_owner(at)
                    .and_then(|it| Some(it.end.as_ref()?.evidence.shows(&format!("{} ended", it.label())))),
                ending
                    .filter(|it| it.sight.at < proof.ground.at)
                    .map(|it| it.sight.shows(&format!("{} is gone", self.cluster_label()))),
                Some(proof.ground.clone()),
                seen_alive.map(|sight| sight.shows("Still alive")),
            ];
            Some(Statement {
                since: first.since,
                confidence: Confidence::when(flaw.is_none()),
                reason: Some(reason),
                vms: vec![vm.id.clone()],
                claims: Vec::new(),
                summary: format!("{} {story}.", vm.label(at)),
                next_step: flaw
                    .map_or_else(|| clean_up(self.case, at), |flaw| format!("Do not delete it yet: {flaw}.")),
                grounds: grounds.into_iter().flatten().collect(),
            })
        }))
    }

    /// The first read of each sort of the cluster's claims.
    fn absences(&self, since: Time, grace: Duration) -> Known<Vec<Proof>> {
        let ClaimKind { name, listed_as, .. } = self.kind;
        let mut proofs = Vec::new();
        for Witness { scope, span, doubt } in self.cluster.witnesses(self.inquiry, self.kind, &self.case.vm)? {
            let due = span.within(self.span).starting(since + grace);
            for completeness in [Completeness::Complete, Completeness::Undeclared] {
                let series = Series::new(scope, listed_as, completeness);
                let Some(read) = self.inquiry.first_read(&series, due)? else { continue };
                let undeclared =
                    || format!("import all of its owner's {name}s with --complete, to show that none holds it");
                let flaw = doubt.map(explain).or_else(|| (!series.is_complete()).then(undeclared));
                let ground = Sight::of_read(&series, read).shows(&format!("No {name} holds it"));
                proofs.push(Proof {
                    since,
                    ground,
                    flaw,
                    alive_from: self.alive_from(&series, read.at, since, grace)?,
                });
            }
        }
        Ok(proofs)
    }

    /// A cluster that is gone can never be read again, so a read of the VM, or of its controller's list, stands in.
    fn endings(&self, since: Time, grace: Duration) -> Known<(Vec<Proof>, Option<Ending>)> {
        let (mut proofs, mut endings) = (Vec::new(), Vec::new());
        if let Some((retirement, doubt)) = self.cluster.end_for(&self.case.vm) {
            endings.push((Ending { sight: Sight::of_event(retirement), is_stated: true }, doubt.map(explain)));
        }
        for (series, end) in self.case.unlistings(self.inquiry, &self.cluster.name)? {
            let flaw = (!series.is_complete()).then(|| "import its controller's whole list with --complete".to_owned());
            if let Some(read) = self.inquiry.first_read(&series, self.span.starting(end.at.max(since + grace)))? {
                let ground = Sight::of_read(&series, read).shows(&format!("{} is gone", self.cluster_label()));
                let alive_from = self.alive_from(&series, read.at, since, grace)?;
                proofs.push(Proof { since, ground, flaw: flaw.clone(), alive_from });
            }
            endings.push((Ending { sight: end.evidence, is_stated: false }, flaw));
        }
        for (ending, flaw) in &endings {
            let since = since.max(ending.sight.at);
            let sight = self.case.vm.seen_alive(self.inquiry, self.span.starting(since + grace))?;
            proofs.extend(sight.map(|sight| Proof {
                since,
                ground: sight.shows("Still alive"),
                flaw: flaw.clone(),
                alive_from: sight.at,
            }));
        }
        Ok((proofs, endings.into_iter().map(|(ending, _)| ending).min_by_key(|ending| ending.sight.at)))
    }

    /// Unless the ledger saw its claim go, or was reading closely, the VM may have had one and have ended with it.
    fn alive_from(&self, series: &Series, read_at: Time, since: Time, grace: Duration) -> Known<Time> {
        let was_released = since > self.case.vm.born;
        if was_released || self.inquiry.first_read(series, Span::new(read_at - CLOSELY, read_at))?.is_some() {
            return Ok(since + grace);
        }
        Ok(self.case.vm.recent_for(self.inquiry, read_at)?.max(since + grace))
    }

    fn cluster_label(&self) -> String {
        format!("{} {}", self.owner.cluster_kind, self.case.title(&self.cluster.name))
    }

    fn intended(&self) -> Known<Vec<Intended<'w>>> {
        let Some(name) = &self.case.vm.at(self.span.from).origin.claim_name else { return Ok(Vec::new()) };
        let ids = self.inquiry.members(Topic::ClaimName(name.clone()))?.filter(|id| id.kind() == SubjectKind::Claim);
        let mut claims = Claim::load_all(self.inquiry, ids)?;
        claims.retain(|claim| match claim.reading() {
            Reading { cluster: Some(cluster), .. } => *cluster == self.cluster.name,
            Reading { tagged_as: Some(_), .. } => !claim.scopes().is_disjoint(&self.cluster.scopes()),
            _ => true,
        });
        claims.into_iter().map(|claim| Ok(Intended { links: links(self.inquiry, &claim)?, claim })).collect()
    }

    fn last_owner(&self, at: Time) -> Option<&Claim<'w>> {
        self.case.holds_by(at).find(|hold| hold.owns()).map(|hold| &hold.claim)
    }

    fn reason(
        &self,
        at: Time,
        ending: Option<&Ending>,
        rival: Option<(&Claim, &Link)>,
        released_at: Option<Time>,
    ) -> (Reason, String) {
        let kind = self.kind.name;
        let cluster = format!("{} {}", self.owner.cluster_kind.to_lowercase(), self.case.title(&self.cluster.name));
        if let Some(Ending { sight, is_stated }) = ending {
            let fate = if *is_stated { "ended at" } else { "was gone from its controller's list by" };
            (Reason::OwnerGone, format!("has outlived {cluster}, which {fate} {}", sight.at))
        } else if let Some((claim, link)) = rival {
            (Reason::Duplicate, format!("was launched for {}, which holds {} instead", claim.label(), link.vm))
        } else if let Some(released_at) = released_at {
            let holder = self.last_owner(at).map_or_else(|| "its group".into(), Claim::label);
            (Reason::Released, format!("is still there, though {holder} let go of it by {released_at}"))
        } else {
            let group =
                self.case.group(at).map(|group| format!(" for {} {}", group.kind, group.name)).unwrap_or_default();
            (
                Reason::NeverClaimed,
                format!("was launched by {}{group}, and no {kind} of {cluster} holds it", self.owner.controller),
            )
        }
    }
}

impl Intended<'_> {
    fn changes(&self) -> impl Iterator<Item = Time> {
        self.links.iter().flat_map(|link| link.span.bounds()).chain(self.claim.span().bounds())
    }

    fn other_vm(&self, case: &Case, at: Time) -> Option<&Link> {
        self.links.iter().find(|link| link.vm != case.vm.id && link.span.within(self.claim.span()).contains(at))
    }
}

fn explain(doubt: Doubt) -> String {
    format!("{}; read the cluster that it is in", doubt.explain())
}
