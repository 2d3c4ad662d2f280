//! How lately each thing that a clean-up rests on was read: what is there, and what is absent.

use engine::link::{Claim, Cluster, Expectation, LinkedVm, authoritative_scopes, unlistings};
use engine::load::Loader;
use engine::rules::Remedy;
use explain::{Finding, Reason};
use model::classify::{ClaimKind, Owner};
use model::listing::Series;
use model::{ClusterId, Scope, Span, Time};

use super::target::Involved;

#[derive(Default)]
pub struct LastReads {
    /// `None` for what has never been read.
    times: Vec<Option<Time>>,
    pub lacks_nodes: bool,
    /// The kinds of claim that were seen to lack the VM, each with the scope in which it was last read.
    pub unclaimed_in: Vec<(ClaimKind, Scope)>,
}

/// Where a VM's claims would be listed.
struct ClaimSearch<'a> {
    loader: &'a Loader,
    vm: &'a LinkedVm,
    own_claims: &'a [Claim],
    until: Time,
}

impl LastReads {
    pub async fn load(loader: &Loader, finding: &Finding, involved: &Involved, at: Time) -> Self {
        let until = at.next();
        let mut reads =
            Self { times: involved.claims.iter().map(|claim| claim.last_seen(until)).collect(), ..Self::default() };
        let (Some(vm), Remedy::Remove | Remedy::ReplaceVm) = (&involved.vm, finding.kind.rule().remedy) else {
            return reads;
        };
        reads.times.push(vm.life.last_seen_alive(until));

        let search = ClaimSearch { loader, vm, own_claims: &involved.claims, until };
        match vm.expectation(at) {
            _ if finding.kind.rule().remedy == Remedy::ReplaceVm => {
                reads.add_absence(ClaimKind::NODE, search.last_listing(vm.cluster(at), ClaimKind::NODE).await);
            }
            Some(Expectation::Controller { cluster, .. }) if finding.reason == Some(Reason::OwnerGone) => {
                reads.add_end_of_cluster(&search, &cluster).await;
            }
            Some(Expectation::Controller { owner: Owner { claims: Some(kind), makes_nodes, .. }, cluster }) => {
                reads.add_absence(kind, search.last_listing(Some(&cluster), kind).await);
                if makes_nodes {
                    reads.add_nodes(vm, search.last_listing(Some(&cluster), ClaimKind::NODE).await, at);
                }
            }
            _ => {}
        }
        reads
    }

    /// `None` if any of them has never been read.
    pub fn oldest(&self) -> Option<Time> {
        self.times.iter().copied().min().flatten()
    }

    fn add_absence(&mut self, kind: ClaimKind, listing: Option<(Time, Scope)>) {
        let (at, scope) = listing.unzip();
        self.times.push(at);
        self.unclaimed_in.extend(scope.map(|scope| (kind, scope)));
    }

    fn add_nodes(&mut self, vm: &LinkedVm, listing: Option<(Time, Scope)>, at: Time) {
        let has_node = vm.bindings.iter().any(|binding| binding.claim.is_node() && binding.span.until > at);
        match listing {
            Some((listed_at, _)) if has_node => self.times.push(Some(listed_at)),
            Some(_) => self.add_absence(ClaimKind::NODE, listing),
            None => self.lacks_nodes = !has_node,
        }
    }

    /// A stated end needs no second look. One that was inferred from a list does.
    async fn add_end_of_cluster(&mut self, search: &ClaimSearch<'_>, cluster: &ClusterId) {
        let ClaimSearch { loader, vm, until, .. } = *search;
        if Cluster::load(loader, cluster).await.end_for(&vm.life).is_some() {
            return;
        }
        let lists = if vm.goes_by_id(cluster) { unlistings(loader, cluster, &vm.life).await } else { Vec::new() };
        let complete =
            lists.iter().map(|unlisting| &unlisting.listings).filter(|listings| listings.series().is_complete());
        self.times.push(complete.filter_map(|listings| listings.last_time(Span::ALWAYS.before(until))).max());
    }
}

impl ClaimSearch<'_> {
    /// The time and the scope of the last complete listing that would have shown such a claim.
    async fn last_listing(&self, cluster: Option<&ClusterId>, kind: ClaimKind) -> Option<(Time, Scope)> {
        let mut scopes: Vec<Scope> = self.own_claims.iter().flat_map(|claim| claim.scopes()).cloned().collect();
        if let Some(id) = cluster {
            let cluster = Cluster::load(self.loader, id).await;
            let authorities = authoritative_scopes(self.loader, &cluster, kind, &self.vm.life).await;
            scopes.extend(authorities.into_iter().map(|authority| authority.scope));
        }
        let mut latest = None;
        for scope in scopes {
            let listings = self.loader.listings(Series::complete(&scope, kind.listed_as)).await;
            latest = latest.max(listings.last_time(Span::ALWAYS.before(self.until)).map(|at| (at, scope)));
        }
        latest
    }
}
