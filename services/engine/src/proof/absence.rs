//! The listings that show that nothing holds a VM. They open its finding, and the checks `listed` and `same-owner` are of them.

use std::time::Duration;

use model::check::{Check, Listed, NamesakeRisk, SameOwner};
use model::classify::ClaimKind;
use model::{At, Evidence, Fact, Intervals, Observation, Span, Time};

use super::unclaimed::UnclaimedVm;
use crate::link::{ClaimListings, Unlisting};

/// No claim gets its VM and is removed between two listings that are this close.
const CLOSELY: Duration = Duration::from_mins(5);

/// Evidence, from after the grace period, that nothing holds the VM.
pub struct Absence {
    /// When that grace period began.
    pub since: Time,
    pub evidence: Evidence,
    pub same_owner: Check,
    /// What is missing, if the listing was not declared complete.
    incomplete: Option<Listed>,
    /// The provider must show the VM alive from this time on.
    alive_from: Time,
    alive: Option<Observation>,
}

impl Absence {
    pub fn at(&self) -> Time {
        self.evidence.observation.at
    }

    pub fn seen_alive(&self, at: impl At) -> Option<&Observation> {
        self.alive.as_ref().filter(|alive| at.has_reached(alive.at))
    }

    pub fn listed(&self, at: impl At) -> Check {
        Check::Listed(match (&self.incomplete, self.seen_alive(at)) {
            (Some(incomplete), _) => incomplete.clone(),
            (None, None) => Listed::NotSeenAlive { since: self.alive_from },
            (None, Some(alive)) => Listed::UnclaimedWhileAlive { unclaimed_at: self.at(), alive_at: alive.at },
        })
    }
}

impl UnclaimedVm<'_> {
    /// In order of time.
    pub fn absences(self) -> Vec<Absence> {
        let mut absences = Vec::new();
        // A cluster that is gone can never be read again, so a listing of the VM, or of its controller's clusters, stands in.
        if let Some((retirement, risk)) = &self.interval.retirement {
            absences.extend(self.alive_after(retirement.at, self.has_ended(*risk), None));
        }
        for unlisting in &self.interval.unlistings {
            absences.extend(self.in_cluster_lists(unlisting));
        }
        if let Some(kind) = self.interval.owner.claims {
            absences.extend(
                self.interval.claim_listings.iter().flat_map(|listings| self.in_claim_listings(kind, listings)),
            );
        }
        absences.sort_by_key(Absence::at);
        absences
    }

    /// The first listing that is due, and the first that is shown to be of this very cluster.
    fn in_claim_listings(self, kind: ClaimKind, ClaimListings { authority, listings }: &ClaimListings) -> Vec<Absence> {
        let due = self.due().intersect(authority.span);
        let holdings = &self.interval.neighbours.holdings;
        let here = holdings.intervals(kind, |scope| *scope == authority.scope);
        let elsewhere = holdings.intervals(kind, |scope| *scope != authority.scope);
        // Once the cluster's claims turn up in another scope, this one no longer speaks.
        let speaking = Intervals::when(due, |now| here.contains(now) || !elsewhere.contains(now));
        let Some(first) = listings.first_among(&speaking) else { return Vec::new() };

        // If every claim that was read beside its own has gone with it, the label may have come to mean a namesake.
        let own_claim = self.last_ownership().map(|binding| &binding.claim);
        let own_end = own_claim.filter(|claim| claim.scopes().contains(&authority.scope)).and_then(|claim| claim.end());
        let here: Intervals =
            here.spans().filter(|span| own_end.is_none_or(|end| span.from <= end.last_sign)).collect();
        let own = listings.first_among(&here.intersect(due));
        // A listing of another cluster shows nothing of when a claim came or went.
        let saw_release =
            self.deleted_claim().is_some() || self.interval.released_at.is_some_and(|at| here.contains(at));

        let absence = |listing: &Observation| {
            let was_watching = saw_release || listings.first_among(&here.intersect(just_before(listing.at))).is_some();
            let incomplete = (!listings.series().is_complete())
                .then(|| Listed::IncompleteClaims { listed_as: kind.listed_as.into() });
            let same_owner = self.same_owner(authority.risk, own.as_ref() == Some(listing));
            let evidence = listing.shows(Fact::NoClaim(kind.name.into()));
            self.absence(
                self.interval.since,
                evidence,
                same_owner,
                incomplete,
                self.alive_from(listing.at, was_watching),
            )
        };
        [&first].into_iter().chain(own.as_ref().filter(|&own| *own != first)).map(absence).collect()
    }

    fn in_cluster_lists(self, Unlisting { listings, end }: &Unlisting) -> Vec<Absence> {
        let incomplete = (!listings.series().is_complete()).then_some(Listed::IncompleteClusterList);
        let mut absences = Vec::new();
        if let Some(listing) = listings.first(self.due().starting(end.at)) {
            let was_watching = self.interval.released_at.is_some() || listings.first(just_before(listing.at)).is_some();
            let evidence = listing.shows(Fact::ClusterGone(self.interval.cluster_summary.clone()));
            let alive_from = self.alive_from(listing.at, was_watching);
            absences.push(self.absence(
                self.interval.since,
                evidence,
                self.has_ended(None),
                incomplete.clone(),
                alive_from,
            ));
        }
        absences.extend(self.alive_after(end.at, self.has_ended(None), incomplete));
        absences
    }

    /// The first time that the provider showed the VM alive, a grace period after its cluster's end.
    fn alive_after(self, end: Time, same_owner: SameOwner, incomplete: Option<Listed>) -> Option<Absence> {
        let since = self.interval.since.max(end);
        let alive = self.vm.life.seen_alive(self.interval.span.starting(since + self.grace))?;
        Some(self.absence(since, alive.shows(Fact::StillAlive), same_owner, incomplete, alive.at))
    }

    fn absence(
        self,
        since: Time,
        evidence: Evidence,
        same_owner: SameOwner,
        incomplete: Option<Listed>,
        alive_from: Time,
    ) -> Absence {
        let alive = self.vm.life.dated_alive(self.interval.span.starting(alive_from));
        Absence { since, evidence, same_owner: Check::SameOwner(same_owner), incomplete, alive_from, alive }
    }

    /// Unless the ledger saw its claim go, or was reading closely, the VM may have had one and have ended with it.
    fn alive_from(self, listed_at: Time, was_watching: bool) -> Time {
        let due = self.interval.since + self.grace;
        if was_watching { due } else { self.vm.life.recent_for(listed_at).max(due) }
    }

    fn same_owner(self, risk: Option<NamesakeRisk>, holds_another: bool) -> SameOwner {
        let cluster = self.interval.cluster_summary.clone();
        if let Some(risk) = risk {
            SameOwner::MayBeNamesake(risk)
        } else if self.was_paused() {
            SameOwner::MayHaveMoved(cluster)
        } else if holds_another {
            SameOwner::HoldsAnotherVm(cluster)
        } else if let Some(claim) = self.deleted_claim() {
            SameOwner::ClaimDeleted(claim.summary())
        } else {
            SameOwner::HoldsNoOtherVm(cluster)
        }
    }

    fn has_ended(self, risk: Option<NamesakeRisk>) -> SameOwner {
        let cluster = self.interval.cluster_summary.clone();
        match risk {
            Some(risk) => SameOwner::MayBeNamesake(risk),
            None if self.was_paused() || self.interval.is_migrating => SameOwner::MayHaveMoved(cluster),
            None => SameOwner::ClusterEnded(cluster),
        }
    }
}

fn just_before(time: Time) -> Span {
    Span::new(time - CLOSELY, time)
}
