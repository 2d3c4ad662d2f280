//! A VM together with the claims on it: all that the rules look at.

use proto::Place;

use super::{Basis, Claim, Vm};
use crate::vocabulary::{Group, Role};
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

pub struct Case<'w> {
    pub vm: Vm<'w>,
    /// In order of their start.
    pub holds: Vec<Hold<'w>>,
}

/// A claim's hold on the VM.
pub struct Hold<'w> {
    pub claim: Claim<'w>,
    pub span: Span,
    pub basis: Basis,
}

impl Hold<'_> {
    /// Whether it is ownership, which a Node's is not.
    pub fn owns(&self) -> bool {
        matches!(self.claim.reading().role, Role::Owner(_) | Role::Layer)
    }

    /// When the VM must have existed: a Node is made by its VM, but an owner claim can be far older than its own.
    fn proves_vm_at(&self) -> Time {
        let first_read = self.claim.history.changes().find(|&at| at >= self.span.from).unwrap_or(Time::NEVER);
        if self.claim.is_node() { self.claim.born } else { first_read }
    }
}

impl<'w> Case<'w> {
    pub fn load(inquiry: &Inquiry<'w>, id: &Subject) -> Known<Self> {
        let mut holds = Vec::new();
        for note in inquiry.notes(Topic::Inbox(id.clone()))? {
            if let Note::Held { claim, link } = note
                && let Some(claim) = Claim::load(inquiry, claim)?
            {
                holds.push(Hold { span: link.span.within(claim.span()), basis: link.basis, claim });
            }
        }
        holds.retain(|hold| !hold.span.is_empty());
        holds.sort_by_key(|hold| hold.span.from);

        let last_heartbeat = || {
            let nodes = holds.iter().filter(|hold| hold.claim.is_node() && hold.basis == Basis::Id);
            nodes.map(|hold| hold.claim.last_heartbeat(inquiry)).try_fold(None, |last, it| Ok(last.max(it?)))
        };
        let mut vm = Vm::load(inquiry, id, last_heartbeat)?;
        if let Some(first) = holds.first().filter(|_| !vm.is_shown())
            && let Some(place) = only_place(inquiry, &first.claim)?
        {
            // It may have ended before the first listing. That is a guess, since no claim says where its VM is.
            vm.place = place;
            let existed_at = holds.iter().map(Hold::proves_vm_at).fold(Time::NEVER, Time::min);
            vm.end = vm.missed(inquiry, existed_at, last_heartbeat)?;
        }
        Ok(Self { vm, holds })
    }

    pub fn holds_at(&self, time: Time) -> impl Iterator<Item = &Hold<'w>> {
        self.holds.iter().filter(move |hold| hold.span.contains(time))
    }

    /// The holds that had begun by then, the latest first.
    pub fn holds_by(&self, time: Time) -> impl Iterator<Item = &Hold<'w>> {
        self.holds.iter().rev().filter(move |hold| hold.span.from <= time)
    }

    /// Whether an owner claim holds it, be that only a tag.
    pub fn is_owned(&self, time: Time) -> bool {
        self.vm.at(time).origin.held_by.is_some() || self.holds_at(time).any(Hold::owns)
    }

    /// Every time at which the VM or a claim on it changes.
    pub fn changes(&self) -> Vec<Time> {
        let of_claims = self.holds.iter().flat_map(|hold| hold.claim.history.changes().chain(hold.span.bounds()));
        self.vm.history.changes().chain(self.vm.alive().bounds()).chain(of_claims).collect()
    }

    /// The tagged cluster that its tags name, else its claims.
    pub fn cluster(&self, time: Time) -> Option<&str> {
        let stated = || self.holds_by(time).find_map(|hold| hold.claim.reading().cluster.as_deref());
        self.vm.at(time).origin.cluster.as_deref().or_else(stated)
    }

    /// The name to show for its cluster: as a last resort, the user's label for the cluster that holds it.
    pub fn cluster_name(&self, time: Time) -> Option<String> {
        let label = || self.holds_by(time).find_map(|hold| hold.claim.scopes().first().map(|&it| Subject::from(it)));
        self.cluster(time).map(String::from).or_else(|| label().map(|scope| scope.local().to_owned()))
    }

    /// The group that launched it, which stays in its lineage when the claims and the tags have gone.
    pub fn group(&self, time: Time) -> Option<&Group> {
        let owners = self.holds_by(time).filter(|hold| hold.owns());
        let tagged = std::iter::once(self.vm.at(time)).chain(self.vm.history.steps().map(|(_, snapshot)| snapshot));
        let mut groups = owners.map(|hold| &hold.claim.reading().group).chain(tagged.map(|it| &it.origin.group));
        groups.find_map(Option::as_ref)
    }

    pub fn roles(&self, time: Time) -> Vec<String> {
        let mut roles: Vec<_> =
            self.holds_at(time).flat_map(|hold| hold.claim.at(time).reading.roles.clone()).collect();
        if roles.is_empty() {
            roles.clone_from(&self.vm.at(time).origin.roles);
        }
        roles.sort_unstable();
        roles.dedup();
        roles
    }
}

/// The account and region of a claim's cluster, if all its known VMs agree.
fn only_place<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Option<Place>> {
    let (clusters, scopes) = (claim.clusters(inquiry)?, claim.scopes());
    let places = clusters.iter().flat_map(|cluster| scopes.iter().flat_map(|scope| cluster.places(scope)));
    let mut places = places.filter(|it| !it.account.is_empty()).map(|it| Place { network: String::new(), ..it });
    Ok(places.next().filter(|first| places.all(|other| other == *first)))
}
