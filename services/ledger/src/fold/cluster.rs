//! Whose reads can speak for a tagged cluster, given that two clusters can share a name.

use std::collections::BTreeSet;
use std::time::Duration;

use proto::{Event, Place};
use serde::{Deserialize, Serialize};

use super::Vm;
use crate::vocabulary::ClaimKind;
use crate::{Inquiry, Known, Note, Subject, Topic, event};

/// Says that a scope's reads tell of a cluster, and what one of its claims shows of where that cluster is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Voucher {
    pub scope: String,
    /// The one kind that the scope holds for the cluster, if it only manages it.
    pub only: Option<String>,
    /// A record names the cluster. Otherwise only a VM's tags do.
    pub stated: bool,
    /// The account, region and network of the VM that the claim holds, if it holds one.
    pub site: Option<[String; 3]>,
}

pub struct Cluster<'w> {
    pub name: String,
    vouchers: Vec<&'w Voucher>,
    /// Every event that states its end.
    pub retirements: Vec<&'w Event>,
    outlived: BTreeSet<&'w str>,
}

/// Why evidence about a cluster may not be about a VM's cluster. The lesser doubt comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    MixedScope,
    UnknownPlace,
    OtherNetwork,
}

impl Doubt {
    pub fn explain(self) -> &'static str {
        match self {
            Self::MixedScope => "the Nodes that were read are on the VMs of several clusters",
            Self::UnknownPlace => "no provider has shown any VM that the cluster holds, so it may be a namesake",
            Self::OtherNetwork => "the VM is in another network than the cluster's, so it may belong to a namesake",
        }
    }
}

/// The tagged clusters that a scope has turned out to be. It should be one.
pub fn clusters_of_scope<'w>(inquiry: &Inquiry<'w>, scope: &str) -> Known<Vec<&'w str>> {
    let notes = inquiry.notes(Topic::Scope(scope.into()))?.iter();
    Ok(notes
        .filter_map(|note| if let Note::Identity { cluster } = note { Some(cluster.as_str()) } else { None })
        .collect())
}

impl<'w> Cluster<'w> {
    /// How long a cluster can still be read after its deletion was accepted.
    pub const DYING: Duration = Duration::from_hours(1);

    pub fn load(inquiry: &Inquiry<'w>, name: &str) -> Known<Self> {
        let (mut vouchers, mut outlived) = (Vec::new(), BTreeSet::new());
        for note in inquiry.notes(Topic::Cluster(name.into()))? {
            match note {
                Note::Voucher(voucher) => vouchers.push(voucher),
                Note::Outlived { retirement } => outlived.extend([retirement.as_str()]),
                _ => {}
            }
        }
        let retirements = inquiry.dossier(&Subject::cluster(name))?.events().collect();
        Ok(Self { name: name.into(), vouchers, retirements, outlived })
    }

    pub fn scopes(&self) -> BTreeSet<&'w str> {
        self.vouchers.iter().map(|voucher| voucher.scope.as_str()).collect()
    }

    /// The places of the VMs that the cluster holds, by the reads of one scope.
    pub fn places(&self, scope: &str) -> Vec<Place> {
        let sites = self.vouchers.iter().filter(|it| it.scope == scope).filter_map(|it| it.site.clone());
        sites.map(|[account, region, network]| Place { account, region, network }).collect()
    }

    /// The scopes whose listings of `kind` would show the claims on this VM.
    pub fn witnesses(&self, inquiry: &Inquiry<'w>, kind: ClaimKind, vm: &Vm) -> Known<Vec<(&'w str, Option<Doubt>)>> {
        let only = kind.managed_from_afar.then_some(kind.listed_as);
        let mut witnesses = Vec::new();
        for scope in self.scopes() {
            let own = || self.vouchers.iter().filter(|voucher| voucher.scope == scope);
            let places = self.places(scope);
            if !own().any(|voucher| voucher.only.as_deref() == only) || is_elsewhere(&places, &vm.place) {
                continue;
            }
            let is_mixed = !own().any(|voucher| voucher.stated) && clusters_of_scope(inquiry, scope)?.len() > 1;
            let is_lost =
                !places.is_empty() && places.iter().all(|it| *it == Place::default()) && vm.place != Place::default();
            let doubts = [
                is_in_other_network(&places, &vm.place).then_some(Doubt::OtherNetwork),
                is_lost.then_some(Doubt::UnknownPlace),
                is_mixed.then_some(Doubt::MixedScope),
            ];
            witnesses.push((scope, doubts.into_iter().flatten().next()));
        }
        // Where the VM's own cluster is read, a namesake has nothing to add.
        if witnesses.iter().any(|(_, doubt)| doubt.is_none()) {
            witnesses.retain(|(_, doubt)| doubt.is_none());
        }
        Ok(witnesses)
    }

    /// Whether a stated end is of the cluster that this scope reads, and not of a namesake.
    pub fn concerns(&self, retirement: &Event, scope: &str) -> bool {
        retirement.place.as_ref().is_none_or(|place| !is_elsewhere(&self.places(scope), place))
    }

    fn standing_retirements(&self) -> impl Iterator<Item = &'w Event> {
        self.retirements.iter().copied().filter(|retirement| !self.outlived.contains(retirement.id.as_str()))
    }

    /// The stated ends that apply to a claim in these scopes.
    pub fn ends_of(&self, scopes: BTreeSet<&str>) -> impl Iterator<Item = &'w Event> {
        self.standing_retirements()
            .filter(move |it| scopes.is_empty() || scopes.iter().any(|scope| self.concerns(it, scope)))
    }

    /// The first stated end that vouches for a VM.
    pub fn end_for(&self, vm: &Vm) -> Option<(&'w Event, Option<Doubt>)> {
        let retirement = self.standing_retirements().find(|retirement| {
            let place = retirement.place.clone().unwrap_or_default();
            event::time(retirement) > vm.born && !is_elsewhere(&[place], &vm.place)
        })?;
        let scopes = self.scopes().into_iter().filter(|scope| self.concerns(retirement, scope));
        let places: Vec<Place> = scopes.flat_map(|scope| self.places(scope)).collect();
        let doubt = is_in_other_network(&places, &vm.place).then_some(Doubt::OtherNetwork);
        (!is_elsewhere(&places, &vm.place)).then_some((retirement, doubt))
    }
}

/// Whether `value` is known, some of `others` are, and none of them is `value`. The unknown differs from nothing.
fn differs<'a>(value: &str, others: impl Iterator<Item = &'a String>) -> bool {
    let known: Vec<_> = others.filter(|other| !other.is_empty()).collect();
    !value.is_empty() && !known.is_empty() && known.iter().all(|other| *other != value)
}

fn is_elsewhere(places: &[Place], place: &Place) -> bool {
    differs(&place.account, places.iter().map(|it| &it.account))
        || differs(&place.region, places.iter().map(|it| &it.region))
}

fn is_in_other_network(places: &[Place], place: &Place) -> bool {
    differs(&place.network, places.iter().map(|it| &it.network))
}
