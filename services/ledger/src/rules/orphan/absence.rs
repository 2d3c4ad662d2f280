//! The reads that show that nothing holds a VM. They open its finding, and the checks `listed` and `same-owner` are of them.

use std::time::Duration;

use super::unclaimed::Unclaimed;
use crate::fold::{Doubt, Holdings, Roster, Sight, Witness};
use crate::listing::Series;
use crate::spans::{bounds, covers, spans_where};
use crate::terms::{Check, CheckName, Ground};
use crate::vocabulary::ClaimKind;
use crate::{Known, Span, Time};

/// No claim gets its VM and is removed between two reads that are this close.
const CLOSELY: Duration = Duration::from_mins(5);

/// Evidence, from after the grace period, that nothing holds the VM.
pub struct Absence {
    pub since: Time,
    pub ground: Ground,
    pub same_owner: Check,
    /// What to import, if the read was not declared complete.
    incomplete: Option<String>,
    /// The provider must show the VM alive from this time on.
    alive_from: Time,
    alive: Option<Sight>,
}

/// The first evidence that the cluster is gone.
pub struct Ending {
    pub sight: Sight,
    pub is_stated: bool,
}

impl Absence {
    pub fn changes(&self) -> impl Iterator<Item = Time> {
        self.alive.iter().map(|sight| sight.at).chain([self.ground.at])
    }

    pub fn seen_alive(&self, at: Time) -> Option<&Sight> {
        self.alive.as_ref().filter(|sight| sight.at <= at)
    }

    pub fn listed(&self, at: Time) -> Check {
        let check = CheckName::Listed;
        match (&self.incomplete, self.seen_alive(at)) {
            (Some(what), _) => check.fails(format!(
                "The read that lacks it may not be whole. Import {what} with --complete and --observed-at."
            )),
            (None, None) => check.fails(format!(
                "It may have ended since. Import a listing of its provider's VMs from after {}, with --observed-at.",
                self.alive_from
            )),
            (None, Some(alive)) => check.passes(format!(
                "Nothing held it at {}, and its provider showed it alive at {}.",
                self.ground.at, alive.at
            )),
        }
    }
}

impl Unclaimed<'_, '_> {
    /// In order of time.
    pub fn absences(&self) -> Known<(Vec<Absence>, Option<Ending>)> {
        let (mut absences, ending) = self.after_the_end()?;
        if let Some(kind) = self.owner.claims {
            let witnesses = self.cluster.witnesses(self.inquiry, kind, &self.case.vm)?;
            for witness in &witnesses {
                for series in Series::whole(witness.scope, kind.listed_as) {
                    absences.extend(self.in_series(kind, witness, &series)?);
                }
            }
        }
        absences.sort_by_key(|absence| absence.ground.at);
        Ok((absences, ending))
    }

    pub fn cluster_is_gone(&self, sight: &Sight) -> Ground {
        sight.shows(&format!("{} {} is gone", self.owner.cluster_kind, self.case.title(&self.cluster.name)))
    }

    /// The first read that is due, and the first that is shown to be of this very cluster.
    fn in_series(&self, kind: ClaimKind, witness: &Witness, series: &Series) -> Known<Vec<Absence>> {
        let due = witness.span.within(self.span).starting(self.since() + self.grace);
        // Nearly every VM stops here, before anything is asked that changes with its neighbours.
        if self.inquiry.first_read(series, due)?.is_none() {
            return Ok(Vec::new());
        }
        let holdings = Holdings::beside(self.inquiry, &self.cluster.name, &self.case.vm.place)?;
        let mut here = holdings.spans(kind, |scope| scope == witness.scope);
        let elsewhere = holdings.spans(kind, |scope| scope != witness.scope);
        let has_not_moved = |at| covers(&here, at) || !covers(&elsewhere, at);
        let speaking = spans_where(due, bounds(&here).chain(bounds(&elsewhere)), has_not_moved);
        let Some(first) = self.inquiry.first_read_in(series, &speaking, due)? else { return Ok(Vec::new()) };

        // If every claim that was read beside its own has gone with it, the label may have come to mean a namesake.
        let own_claim = self.last_hold().map(|hold| &hold.claim).filter(|claim| claim.scopes().contains(witness.scope));
        if let Some(end) = own_claim.and_then(|claim| claim.end.as_ref()) {
            here.retain(|span| span.from <= end.last_sign);
        }
        let own = self.inquiry.first_read_in(series, &here, due)?;
        // A read of another cluster shows nothing of when a claim came or went.
        let saw_release = self.deleted_claim().is_some() || self.released_at.is_some_and(|at| covers(&here, at));

        let mut absences = Vec::new();
        for read in [first].into_iter().chain(own.filter(|&own| own != first)) {
            let just_before = self.inquiry.first_read_in(series, &here, Span::new(read.at - CLOSELY, read.at))?;
            absences.push(self.absence(
                self.since(),
                Sight::of_read(series, read).shows(&format!("No {} holds it", kind.name)),
                self.same_owner(witness.doubt, own == Some(read)),
                (!series.is_complete()).then(|| format!("all of its owner's {}", kind.listed_as)),
                self.alive_from(read.at, saw_release || just_before.is_some())?,
            )?);
        }
        Ok(absences)
    }

    fn same_owner(&self, doubt: Option<Doubt>, holds_another: bool) -> Check {
        let (check, cluster) = (CheckName::SameOwner, self.cluster_label());
        if let Some(doubt) = doubt {
            check.fails(doubt.explain())
        } else if self.was_paused() {
            check.fails(self.may_have_moved())
        } else if holds_another {
            check.passes(format!("That read holds another alive VM of {cluster}."))
        } else if let Some(claim) = self.deleted_claim() {
            check.passes(format!("{} was seen being deleted.", claim.label()))
        } else {
            check.fails(format!(
                "That read holds none of the other VMs of {cluster}, as after a move, a restore or a switched context. \
                 Read whatever manages it now; if it is gone for good, `vmledger retire` it."
            ))
        }
    }

    fn may_have_moved(&self) -> String {
        format!(
            "It was last seen with {} paused or migrating, so that may have moved. Read whatever manages it now.",
            self.cluster_label()
        )
    }

    /// A cluster that is gone can never be read again, so a read of the VM, or of its controller's list, stands in.
    fn after_the_end(&self) -> Known<(Vec<Absence>, Option<Ending>)> {
        let (mut absences, mut endings) = (Vec::new(), Vec::new());
        if let Some((retirement, doubt)) = self.cluster.end_for(&self.case.vm) {
            let ending = Ending { sight: Sight::of_event(retirement.event), is_stated: true };
            absences.extend(self.alive_after(retirement.at, self.has_ended(doubt)?, None)?);
            endings.push(ending);
        }
        for (series, end) in self.case.unlistings(self.inquiry, &self.cluster.name)? {
            let incomplete = (!series.is_complete()).then(|| "its controller's whole list".to_owned());
            let due = self.span.starting(end.at.max(self.since() + self.grace));
            if let Some(read) = self.inquiry.first_read(&series, due)? {
                let ground = self.cluster_is_gone(&Sight::of_read(&series, read));
                let just_before = self.inquiry.first_read(&series, Span::new(read.at - CLOSELY, read.at))?;
                let alive_from = self.alive_from(read.at, self.released_at.is_some() || just_before.is_some())?;
                absences.push(self.absence(
                    self.since(),
                    ground,
                    self.has_ended(None)?,
                    incomplete.clone(),
                    alive_from,
                )?);
            }
            absences.extend(self.alive_after(end.at, self.has_ended(None)?, incomplete)?);
            endings.push(Ending { sight: end.evidence, is_stated: false });
        }
        Ok((absences, endings.into_iter().min_by_key(|ending| ending.sight.at)))
    }

    /// The first time that the provider showed the VM alive, a grace period after its cluster's end.
    fn alive_after(&self, end: Time, same_owner: Check, incomplete: Option<String>) -> Known<Option<Absence>> {
        let since = self.since().max(end);
        let sight = self.case.vm.seen_alive(self.inquiry, self.span.starting(since + self.grace))?;
        sight.map(|sight| self.absence(since, sight.shows("Still alive"), same_owner, incomplete, sight.at)).transpose()
    }

    fn has_ended(&self, doubt: Option<Doubt>) -> Known<Check> {
        let check = CheckName::SameOwner;
        Ok(if let Some(doubt) = doubt {
            check.fails(doubt.explain())
        } else if self.was_paused() || Roster::load(self.inquiry, &self.cluster.name)?.is_paused() {
            check.fails(self.may_have_moved())
        } else {
            check.passes(format!("The end of {} is on record, and it was not being moved.", self.cluster_label()))
        })
    }

    fn absence(
        &self,
        since: Time,
        ground: Ground,
        same_owner: Check,
        incomplete: Option<String>,
        alive_from: Time,
    ) -> Known<Absence> {
        let alive = self.case.vm.dated_alive(self.inquiry, self.span.starting(alive_from))?;
        Ok(Absence { since, ground, same_owner, incomplete, alive_from, alive })
    }

    /// Unless the ledger saw its claim go, or was reading closely, the VM may have had one and have ended with it.
    fn alive_from(&self, read_at: Time, was_watching: bool) -> Known<Time> {
        let due = self.since() + self.grace;
        if was_watching {
            return Ok(due);
        }
        Ok(self.case.vm.recent_for(self.inquiry, read_at)?.max(due))
    }
}
