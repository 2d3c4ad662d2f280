//! The five checks that an orphan must pass to be confirmed.
//!
//! "Its tags name an owner, and that owner's list lacks it" is also what a healthy VM looks like after a move, a restore,
//! a switched context or a query that went to the wrong API.

use std::time::Duration;

use proto::Completeness;

use super::absence::{Absence, Ending};
use super::own_tags::own_tags;
use super::placeholder::{Placeholder, in_its_place};
use super::unclaimed::Unclaimed;
use crate::fold::{Basis, Claim, Hold, Holdings, Link, SKEW};
use crate::listing::Series;
use crate::terms::{Check, CheckName, State};
use crate::vocabulary::ClaimKind;
use crate::{Known, Span, Time, Topic};

/// How long after its creation a claim may launch a VM that it has yet to record.
const LAUNCHING: Duration = Duration::from_mins(15);

pub struct Proof<'a, 'w> {
    unclaimed: &'a Unclaimed<'a, 'w>,
    /// When its cluster was gone.
    ended_at: Time,
    in_its_place: Vec<Placeholder<'w>>,
    /// Claims that are tied to no shown VM, and that may mean this one.
    unlinked: Vec<Claim<'w>>,
    /// Its Nodes, less those that were last read before their cluster's end.
    nodes: Vec<&'a Hold<'w>>,
    /// When a read would have shown a Node on it.
    nodes_read_at: Time,
    own_tags: Check,
}

impl<'a, 'w> Proof<'a, 'w> {
    pub fn gather(unclaimed: &'a Unclaimed<'a, 'w>, ending: Option<&Ending>) -> Known<Self> {
        let Unclaimed { inquiry, case, .. } = *unclaimed;
        let holdings = Holdings::beside(inquiry, &unclaimed.cluster.name, &case.vm.place)?;
        let ended_at = ending.map_or(Time::NEVER, |ending| ending.sight.at);
        let mut nodes = Vec::new();
        for hold in case.holds.iter().filter(|hold| hold.claim.is_node()) {
            if ending.is_none() || hold.claim.seen(inquiry, Span::onward(ended_at.next()))?.is_some() {
                nodes.push(hold);
            }
        }
        let in_its_place = in_its_place(unclaimed)?;
        Ok(Self {
            unclaimed,
            ended_at,
            unlinked: unlinked(unclaimed)?,
            nodes,
            nodes_read_at: nodes_read_at(unclaimed, &holdings)?,
            own_tags: own_tags(unclaimed, &holdings, &in_its_place),
            in_its_place,
        })
    }

    pub fn checks(&self, absence: &Absence, at: Time) -> Vec<Check> {
        vec![
            absence.listed(at),
            absence.same_owner.clone(),
            self.accounted_for(at),
            self.idle(at),
            self.own_tags.clone(),
        ]
    }

    /// Every time at which a check can change, besides those at which the VM or a claim on it does.
    pub fn changes(&self) -> Vec<Time> {
        let claims = self.in_its_place.iter().map(|it| &it.claim).chain(&self.unlinked);
        let of_claims = claims.flat_map(|claim| claim.history.changes().chain(claim.span().bounds()));
        let others = self.in_its_place.iter().flat_map(|it| &it.others);
        let of_others = others.flat_map(|(link, vm)| link.span.bounds().into_iter().chain([vm.alive().until]));
        of_claims.chain(of_others).chain([self.nodes_read_at]).collect()
    }

    /// The claim that its tags name, and that claim's link to another VM.
    pub fn rival(&self, at: Time) -> Option<(&Claim<'w>, &Link)> {
        self.in_its_place.iter().filter(|it| it.is_named).find_map(|it| Some((&it.claim, &it.other_at(at)?.0)))
    }

    fn accounted_for(&self, at: Time) -> Check {
        let check = CheckName::AccountedFor;
        let is_running = |claim: &&Claim| claim.span().contains(at) && (!claim.is_node() || claim.at(at).record.ready);
        if let Some(claim) = self.unlinked.iter().find(is_running) {
            return check.fails(format!(
                "{} is tied to no known VM, and may mean this one. See: {}",
                claim.label(),
                claim.reading().inspect
            ));
        }
        // Whatever has its claims' names once its cluster is gone is another cluster's.
        let mut present = self.in_its_place.iter().filter(|it| at < self.ended_at && it.claim.span().contains(at));
        match present.find(|it| !it.is_settled(at)) {
            Some(Placeholder { claim, .. }) => check.fails(format!(
                "{} stands in its place, and has failed or is not done, so this VM may still be needed. See: {}",
                claim.label(),
                claim.reading().inspect
            )),
            None => check.passes("No claim could mean it, and none in its place has failed or is in progress."),
        }
    }

    fn idle(&self, at: Time) -> Check {
        let (check, Unclaimed { case, owner, .. }) = (CheckName::Idle, self.unclaimed);
        let ready = self.nodes.iter().find(|hold| hold.span.contains(at) && hold.claim.at(at).record.ready);
        let has_had_node = case.holds_by(at).any(|hold| hold.claim.is_node());
        let could_be_node = owner.makes_nodes && at < self.ended_at && case.vm.at(at).state != State::Stopped;
        let is_unknown = could_be_node && !has_had_node && at < self.nodes_read_at;

        if ready.is_none() && !is_unknown {
            check.passes("It has no Ready Node.")
        } else if let Some(claim) = self.unclaimed.deleted_claim() {
            check.passes(format!("{} was seen being deleted.", claim.label()))
        } else if let Some(it) =
            self.in_its_place.iter().find(|it| it.other_at(at).is_some_and(|it| it.0.basis == Basis::Id))
        {
            check.passes(format!("{} holds another VM.", it.claim.label()))
        } else if let Some(node) = ready {
            check.fails(format!(
                "It runs {}, which is Ready, so its {} may only be missing from the read. \
                 Check that no filter or other API hides one; then drain and delete the Node.",
                node.claim.label(),
                self.unclaimed.claim_kind()
            ))
        } else {
            check.fails(
                "Nothing shows that it is not a working Node. Import all of its cluster's Nodes with --complete.",
            )
        }
    }
}

/// Those that give its id, name or address. If its tags name no claim, also those of its group that were launching then.
fn unlinked<'w>(Unclaimed { inquiry, case, cluster, span, .. }: &Unclaimed<'_, 'w>) -> Known<Vec<Claim<'w>>> {
    let (vm, mut claims) = (&case.vm, Vec::new());
    for alias in vm.aliases().into_iter().chain([vm.id.last_part()]) {
        claims.extend(Claim::load_all(inquiry, inquiry.members(Topic::unlinked(alias))?)?);
    }
    let origin = &vm.at(span.from).origin;
    if let (None, Some(group), true) = (&origin.claim_name, &origin.group, !case.holds.iter().any(Hold::owns)) {
        let could_have_launched_it = |claim: &Claim| {
            let is_beside = !claim.scopes().is_disjoint(&cluster.scopes());
            is_beside && Span::new(claim.born - SKEW, claim.born + LAUNCHING).contains(vm.born)
        };
        let launching = Claim::load_all(inquiry, inquiry.members(Topic::Launching(group.name.clone()))?)?;
        claims.extend(launching.into_iter().filter(could_have_launched_it));
    }
    Ok(claims)
}

/// The first complete read of its own cluster's Nodes after the grace period.
fn nodes_read_at<'w>(unclaimed: &Unclaimed<'_, 'w>, holdings: &Holdings<'w>) -> Known<Time> {
    let Unclaimed { inquiry, case, cluster, owner, span, grace, .. } = unclaimed;
    let mut first = Time::NEVER;
    if !owner.makes_nodes {
        return Ok(first);
    }
    for witness in cluster.witnesses(inquiry, ClaimKind::NODE, &case.vm)?.iter().filter(|it| it.doubt.is_none()) {
        let series = Series::new(witness.scope, ClaimKind::NODE.listed_as, Completeness::Complete);
        let due = Span::new(case.vm.born + *grace, span.until);
        first = holdings.first_read_of_nodes(inquiry, &series, due)?.map_or(first, |read| read.at.min(first));
    }
    Ok(first)
}
