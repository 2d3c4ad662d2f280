//! One life of a VM together with the claims on it: all that the rules look at.

use std::collections::BTreeMap;

use proto::Place;

use super::expectation::owner_by_name;
use super::{Basis, Claim, Cluster, Link, Vm, title};
use crate::vocabulary::{Group, Owner, Role};
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

pub struct Case<'w> {
    pub vm: Vm<'w>,
    /// In order of their start.
    pub holds: Vec<Hold<'w>>,
    /// When its scaling group's claim on it ended, with its cluster.
    pub group_ended_at: Time,
    /// The owner and cluster of a claim that it only shares its name with.
    pub owner_by_name: Option<(Owner, String)>,
    /// What to call those of its clusters that go by an id.
    titles: BTreeMap<String, String>,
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

    /// When the VM must have existed.
    fn proves_vm_at(&self) -> Time {
        self.claim.held_since(self.span.from)
    }
}

impl<'w> Case<'w> {
    /// One for each life, in order.
    pub fn lives(inquiry: &Inquiry<'w>, id: &Subject) -> Known<Vec<Self>> {
        let mut holds: BTreeMap<usize, Vec<Hold>> = BTreeMap::new();
        for note in inquiry.notes(Topic::Inbox(id.clone()))? {
            if let Note::Held { claim, link } = note
                && let Some(claim) = Claim::load(inquiry, claim)?
            {
                let hold = Hold { span: link.span.within(claim.span()), basis: link.basis, claim };
                holds.entry(link.life).or_default().extend((!hold.span.is_empty()).then_some(hold));
            }
        }
        let lives =
            Vm::lives(inquiry, id, |life| last_heartbeat(inquiry, holds.get(&life).map_or(&[], Vec::as_slice)))?;
        lives.into_iter().map(|vm| Self::new(inquiry, holds.remove(&vm.life).unwrap_or_default(), vm)).collect()
    }

    /// The life that is current at a time.
    pub fn at(inquiry: &Inquiry<'w>, id: &Subject, time: Time) -> Known<Self> {
        let mut lives = Self::lives(inquiry, id)?;
        Ok(lives.swap_remove(lives.iter().rposition(|case| case.vm.window.from <= time).unwrap_or(0)))
    }

    pub fn of_link(inquiry: &Inquiry<'w>, link: &Link) -> Known<Option<Self>> {
        Ok(Self::lives(inquiry, &link.vm)?.into_iter().nth(link.life))
    }

    fn new(inquiry: &Inquiry<'w>, mut holds: Vec<Hold<'w>>, mut vm: Vm<'w>) -> Known<Self> {
        holds.sort_by_key(|hold| hold.span.from);
        if let Some(first) = holds.first().filter(|_| !vm.is_shown()) {
            // It may have ended before the first listing. That is a guess, since no claim says where its VM is.
            vm.place = only_place(inquiry, &first.claim)?.unwrap_or_default();
            let existed_at = holds.iter().map(Hold::proves_vm_at).fold(Time::NEVER, Time::min);
            vm.end = vm.missed(inquiry, existed_at, || last_heartbeat(inquiry, &holds))?;
        }

        let of_tags = vm.history.steps().map(|(_, it)| (&it.origin.cluster, &it.origin.cluster_name));
        let of_claims = holds.iter().map(|hold| (&hold.claim.reading().cluster, &hold.claim.reading().cluster_name));
        let mut titles = BTreeMap::new();
        for named in of_tags.chain(of_claims) {
            if let (Some(cluster), Some(name)) = named {
                titles.insert(cluster.clone(), title(inquiry, cluster, Some(name))?);
            }
        }
        let mut group_ended_at = Time::NEVER;
        if let Some(cluster) = vm.tagged_origin().and_then(|origin| origin.cluster.as_ref())
            && vm.history.steps().any(|(_, it)| it.origin.held_by.is_some())
            && let Some((retirement, _)) = Cluster::load(inquiry, cluster)?.end_for(&vm)
        {
            group_ended_at = retirement.at;
        }
        Ok(Self { owner_by_name: owner_by_name(inquiry, &vm, &holds)?, vm, holds, group_ended_at, titles })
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
        self.is_held_by_group(time) || self.holds_at(time).any(Hold::owns)
    }

    pub fn is_held_by_group(&self, time: Time) -> bool {
        self.vm.at(time).origin.held_by.is_some() && time < self.group_ended_at
    }

    /// Whether a record, and not just its tags, shows that it is the work of the controller that those name.
    pub fn is_shown_to_be_owned(&self, time: Time) -> bool {
        let origin = &self.vm.at(time).origin;
        let was_held = self.holds_by(time).any(|hold| hold.owns() && hold.basis == Basis::Id);
        was_held || origin.held_by.is_some() || origin.owner.is_some_and(|owner| self.vm.was_launched_by(owner))
    }

    /// Every time at which the VM or a claim on it changes.
    pub fn changes(&self) -> Vec<Time> {
        let of_claims = self.holds.iter().flat_map(|hold| hold.claim.history.changes().chain(hold.span.bounds()));
        self.vm
            .history
            .changes()
            .chain(self.vm.alive().bounds())
            .chain([self.group_ended_at])
            .chain(of_claims)
            .collect()
    }

    /// The tagged cluster that its tags name, else its claims.
    pub fn cluster(&self, time: Time) -> Option<&str> {
        let stated = || self.holds_by(time).find_map(|hold| hold.claim.reading().cluster.as_deref());
        let named = self.owner_by_name.as_ref().map(|(_, cluster)| cluster.as_str());
        self.vm.at(time).origin.cluster.as_deref().or_else(stated).or(named)
    }

    /// The name to show for its cluster: as a last resort, the user's label for the cluster that holds it.
    pub fn cluster_name(&self, time: Time) -> Option<String> {
        let label = || self.holds_by(time).find_map(|hold| hold.claim.label_of_cluster());
        self.cluster(time).map(|cluster| self.title(cluster).into()).or_else(label)
    }

    /// Whether the cluster goes by an id, and so may be in a controller's list.
    pub fn has_title(&self, cluster: &str) -> bool {
        self.titles.contains_key(cluster)
    }

    pub fn title<'a>(&'a self, cluster: &'a str) -> &'a str {
        self.titles.get(cluster).map_or(cluster, String::as_str)
    }

    /// The group that launched it, which stays in its lineage when the claims and the tags have gone.
    pub fn group(&self, time: Time) -> Option<&Group> {
        let owners = self.holds_by(time).filter(|hold| hold.owns());
        let mut groups = owners.map(|hold| &hold.claim.reading().group).chain([&self.vm.at(time).origin.group]);
        groups.find_map(Option::as_ref).or(self.vm.tagged_group())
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

/// The last time that a Node showed its VM to be alive.
fn last_heartbeat(inquiry: &Inquiry, holds: &[Hold]) -> Known<Option<Time>> {
    let nodes = holds.iter().filter(|hold| hold.claim.is_node() && hold.basis == Basis::Id);
    nodes.map(|hold| hold.claim.last_heartbeat(inquiry)).try_fold(None, |last, it| Ok(last.max(it?)))
}

/// The account and region of a claim's cluster, if all its known VMs agree.
fn only_place<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Option<Place>> {
    let (clusters, scopes) = (claim.clusters(inquiry)?, claim.scopes());
    let places = clusters.iter().flat_map(|cluster| scopes.iter().flat_map(|scope| cluster.places(scope)));
    let mut places = places.filter(|it| !it.account.is_empty()).map(|it| Place { network: String::new(), ..it });
    Ok(places.next().filter(|first| places.all(|other| other == *first)))
}
