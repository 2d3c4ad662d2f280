//! Whose reads can speak for a tagged cluster, given that two clusters can share a name.

use std::collections::{BTreeMap, BTreeSet};

use proto::{Completeness, Place};
use serde::{Deserialize, Serialize};

use super::place::{Site, differs, is_elsewhere};
use super::presence::End;
use super::{Retirement, Roster, Vm, title};
use crate::listing::{CLUSTERS, Series};
use crate::spans::spans_where;
use crate::vocabulary::ClaimKind;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic};

/// Says that a scope's reads tell of a cluster, and what one of its claims shows of where that cluster is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Voucher {
    pub scope: String,
    /// The one kind that the scope holds for the cluster, if it only manages it.
    pub only: Option<String>,
    /// A record names the cluster. Otherwise only a VM's tags do.
    pub stated: bool,
    /// That of the claim.
    pub namespace: String,
    /// Where the VM that the claim holds is, if it holds one.
    pub site: Option<Site>,
    /// The managed service whose tags that VM has.
    pub service: Option<String>,
    /// That VM is only like the Node. An address can be in use in another network too.
    pub is_guess: bool,
}

pub struct Cluster<'w> {
    pub name: String,
    vouchers: Vec<&'w Voucher>,
    /// Each statement of its end, withdrawn or not.
    pub retirements: Vec<Retirement<'w>>,
    /// Until when each of those is put off, by its event's id.
    outlived: BTreeMap<&'w str, Time>,
    /// By scope, the names that its VMs' tags have in place of this one.
    other_tags: Vec<(&'w str, &'w str)>,
    /// The scopes whose lists of clusters should have it.
    registries: BTreeSet<&'w str>,
}

/// A scope whose reads within the span speak for a cluster.
pub struct Witness<'a> {
    pub scope: &'a str,
    pub span: Span,
    pub doubt: Option<Doubt>,
}

/// Why evidence about a cluster may not be about a VM's cluster. The lesser doubt comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    MixedScope,
    UnknownPlace,
    UnknownNetwork,
    OtherNetwork,
    OtherNamespace,
}

impl Doubt {
    pub fn explain(self) -> &'static str {
        match self {
            Self::MixedScope => {
                "What was read under its cluster's name is on the VMs of several. Give each cluster its own label."
            }
            Self::UnknownPlace => {
                "Nothing shows for sure where the cluster's own VMs are, so it may be a namesake's. Read the cluster that it is in."
            }
            Self::UnknownNetwork => {
                "No listing has shown its network, so it may be a namesake's. Import a listing of its provider's VMs."
            }
            Self::OtherNetwork => {
                "It is in another network than the cluster's VMs, so it may be a namesake's. Read the cluster that it is in."
            }
            Self::OtherNamespace => {
                "Its tags name a namespace in which the cluster was never seen, so it may be a namesake's. Read the cluster that manages it."
            }
        }
    }
}

/// The tagged clusters that a scope has turned out to be. It should be one.
pub fn clusters_of_scope<'w>(inquiry: &Inquiry<'w>, scope: &str) -> Known<BTreeSet<&'w str>> {
    let notes = inquiry.notes(Topic::Scope(scope.into()))?.iter();
    Ok(notes
        .filter_map(|note| if let Note::Identity { cluster, .. } = note { Some(cluster.as_str()) } else { None })
        .collect())
}

/// What to call those clusters.
pub fn titles_of_scope(inquiry: &Inquiry, scope: &str) -> Known<BTreeSet<String>> {
    let titles = inquiry.notes(Topic::Scope(scope.into()))?.iter().filter_map(|note| match note {
        Note::Identity { cluster, name } => Some(title(inquiry, cluster, name.as_deref())),
        _ => None,
    });
    titles.collect()
}

impl<'w> Cluster<'w> {
    pub fn load(inquiry: &Inquiry<'w>, name: &str) -> Known<Self> {
        let (mut vouchers, mut outlived, mut other_tags, mut registries) =
            (Vec::new(), BTreeMap::new(), Vec::new(), BTreeSet::new());
        for note in inquiry.notes(Topic::Cluster(name.into()))? {
            match note {
                Note::Voucher(voucher) => vouchers.push(voucher),
                Note::Registry(scope) => registries.extend([scope.as_str()]),
                Note::TaggedAs { scope, cluster } => other_tags.push((scope.as_str(), cluster.as_str())),
                // Notes are in order, so the latest time stays.
                Note::Outlived { retirement, until } => outlived.extend([(retirement.as_str(), *until)]),
                _ => {}
            }
        }
        let statements = inquiry.dossier(&Subject::cluster(name))?.events();
        let retirements = statements.map(|event| Retirement::new(inquiry, event)).collect();
        Ok(Self { name: name.into(), vouchers, retirements, outlived, other_tags, registries })
    }

    /// What tags call the cluster that has this name in these scopes, if that is something else.
    pub fn tagged_as(&self, scopes: &BTreeSet<&str>) -> Vec<&'w str> {
        self.other_tags.iter().filter(|(scope, _)| scopes.contains(scope)).map(|&(_, tag)| tag).collect()
    }

    pub fn scopes(&self) -> BTreeSet<&'w str> {
        self.vouchers.iter().map(|voucher| voucher.scope.as_str()).collect()
    }

    /// The places of the VMs that the cluster holds, by the reads of one scope.
    pub fn places(&self, scope: &str) -> Vec<Place> {
        let own = || self.vouchers.iter().filter(|it| it.scope == scope && it.site.is_some());
        let are_guesses = own().all(|it| it.is_guess);
        own().filter(|it| it.is_guess == are_guesses).filter_map(|it| it.site.as_ref()).map(Site::place).collect()
    }

    /// The scopes whose listings of `kind` would show the claims on this VM.
    pub fn witnesses(&self, inquiry: &Inquiry<'w>, kind: ClaimKind, vm: &Vm) -> Known<Vec<Witness<'w>>> {
        let only = kind.managed_from_afar.then_some(kind.listed_as);
        let mut witnesses = Vec::new();
        for scope in self.scopes() {
            let own = || self.vouchers.iter().filter(|voucher| voucher.scope == scope);
            let places = self.places(scope);
            if !own().any(|voucher| voucher.only.as_deref() == only) || is_elsewhere(&places, &vm.place) {
                continue;
            }
            let is_mixed = !own().any(|voucher| voucher.stated) && clusters_of_scope(inquiry, scope)?.len() > 1;
            let is_lost = match places.as_slice() {
                [] => kind.managed_from_afar,
                places => places.iter().all(|it| *it == Place::default()) && vm.place != Place::default(),
            };
            let is_guessed = own().all(|voucher| voucher.is_guess);
            let namespace = vm.tagged_origin().and_then(|origin| origin.namespace.as_ref()).filter(|_| only.is_some());
            let is_stranger = namespace.is_some_and(|named| own().all(|voucher| voucher.namespace != *named));
            let doubt = network_doubt(&places, &vm.place)
                .or(is_stranger.then_some(Doubt::OtherNamespace))
                .or((is_lost || is_guessed).then_some(Doubt::UnknownPlace));
            if is_mixed {
                witnesses.extend(self.sole_tenancy(inquiry, scope)?.into_iter().map(|span| Witness {
                    scope,
                    span,
                    doubt,
                }));
            }
            witnesses.push(Witness {
                scope,
                span: Span::ALWAYS,
                doubt: doubt.or(is_mixed.then_some(Doubt::MixedScope)),
            });
        }
        // Where the VM's own cluster is read, a namesake has nothing to add.
        let trusted: BTreeSet<&str> = witnesses.iter().filter(|it| it.doubt.is_none()).map(|it| it.scope).collect();
        witnesses.retain(|witness| trusted.is_empty() || trusted.contains(witness.scope));
        Ok(witnesses)
    }

    /// When the scope's claims were on this cluster's VMs and no other's, as after it was made again under an old name.
    fn sole_tenancy(&self, inquiry: &Inquiry, scope: &str) -> Known<Vec<Span>> {
        let notes = inquiry.notes(Topic::Tenancy(scope.into()))?.iter();
        let tenancies: Vec<(bool, Span)> = notes
            .filter_map(|note| {
                if let Note::Tenancy { cluster, span } = note { Some((*cluster == self.name, *span)) } else { None }
            })
            .collect();
        let holds = |own, at| tenancies.iter().any(|&(is_own, span)| is_own == own && span.contains(at));
        Ok(spans_where(Span::ALWAYS, tenancies.iter().flat_map(|(_, span)| span.bounds()), |at| {
            holds(true, at) && !holds(false, at)
        }))
    }

    /// When every complete list that should have it lacked it, although it existed at `born`, and after its last sign.
    pub fn dropped(&self, inquiry: &Inquiry, born: Time, sign: impl Fn() -> Known<Option<Time>>) -> Known<Option<End>> {
        let roster = Roster::load(inquiry, &self.name)?;
        let series = roster
            .keepers(self.registries.clone())
            .into_iter()
            .map(|scope| Series::new(scope, CLUSTERS, Completeness::Complete));
        End::last_of(series.map(|series| roster.dropped(inquiry, &series, born, &sign)))
    }

    /// Whether a stated end is of the cluster that this scope reads, and not of a namesake.
    pub fn concerns(&self, retirement: &Retirement, scope: &str) -> bool {
        let held = || self.vouchers.iter().filter(|voucher| voucher.scope == scope && voucher.site.is_some());
        let is_run_by =
            |service| held().next().is_none() || held().any(|voucher| voucher.service.as_deref() == Some(service));
        retirement.service.is_none_or(is_run_by)
            && retirement.event.place.as_ref().is_none_or(|place| !is_elsewhere(&self.places(scope), place))
    }

    fn standing_retirements(&self) -> impl Iterator<Item = Retirement<'w>> {
        let outlived = |retirement: &Retirement| self.outlived.get(retirement.event.id.as_str()).copied();
        self.retirements.iter().filter_map(move |retirement| retirement.put_off(outlived(retirement)))
    }

    /// The stated ends that apply to a claim in these scopes.
    pub fn ends_of(&self, scopes: BTreeSet<&str>) -> impl Iterator<Item = Retirement<'w>> {
        self.standing_retirements()
            .filter(move |it| scopes.is_empty() || scopes.iter().any(|scope| self.concerns(it, scope)))
    }

    /// The first stated end that vouches for a VM.
    pub fn end_for(&self, vm: &Vm) -> Option<(Retirement<'w>, Option<Doubt>)> {
        let retirement = self.standing_retirements().find(|retirement| {
            let place = retirement.event.place.clone().unwrap_or_default();
            let is_its_service = retirement.service.is_none_or(|service| vm.service() == Some(service));
            is_its_service && retirement.stated_at() > vm.born && !is_elsewhere(&[place], &vm.place)
        })?;
        let scopes = self.scopes().into_iter().filter(|scope| self.concerns(&retirement, scope));
        let places: Vec<Place> = scopes.flat_map(|scope| self.places(scope)).collect();
        let doubt = network_doubt(&places, &vm.place);
        (!is_elsewhere(&places, &vm.place)).then_some((retirement, doubt))
    }
}

fn network_doubt(places: &[Place], place: &Place) -> Option<Doubt> {
    let networks = || places.iter().map(|it| &it.network);
    let is_unknown = place.network.is_empty() && networks().any(|network| !network.is_empty());
    differs(&place.network, networks()).then_some(Doubt::OtherNetwork).or(is_unknown.then_some(Doubt::UnknownNetwork))
}
