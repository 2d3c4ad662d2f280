//! One life of a VM, together with the claims on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join, join_all};
use model::classify::{Group, Owner, Role, VmPointer};
use model::{At, ClusterId, Place, Span, Time, VmId};

use super::claim::Claim;
use super::cluster::Cluster;
use super::cluster_list::cluster_name;
use super::lives::{load_listings, stated_lives, unended_lives};
use crate::fold::{self, ClaimVersion, Life};
use crate::index::{Basis, CLAIMS_BY_VM, OWNERS_BY_NAME};
use crate::load::{LinkConfig, Loader};

pub struct LinkedVm {
    pub life: Life,
    /// In order of their start.
    pub bindings: Vec<Binding>,
    /// When its scaling group's claim on it ended, with its cluster.
    pub group_ended_at: Option<Time>,
    /// The owner and cluster of a claim that it only shares its name with.
    pub owner_by_name: Option<(Owner, ClusterId)>,
    pub(super) config: Arc<LinkConfig>,
    /// What to call those of its clusters that go by an id.
    cluster_names: BTreeMap<ClusterId, String>,
}

/// A claim holds the VM for a while.
pub struct Binding {
    pub claim: Claim,
    pub span: Span,
    pub basis: Basis,
}

impl Binding {
    /// Whether it is ownership, which a Node's is not.
    pub fn is_ownership(&self) -> bool {
        matches!(self.claim.meaning().role, Role::Owner(_) | Role::Layer)
    }

    /// The claim as it last was while it held the VM.
    pub fn last_version(&self) -> &ClaimVersion {
        let ends_with_claim = self.span.until == self.claim.span().until;
        self.claim.at(if ends_with_claim { self.span.until } else { self.span.until.previous() })
    }

    /// A record can say that something happened before it was read.
    fn change_times(&self) -> impl Iterator<Item = Time> {
        let claim = &self.claim;
        let stated = claim
            .versions
            .values()
            .flat_map(|version| version.taints.iter().map(|taint| taint.since).chain(version.deleting_since));
        claim.versions.times().chain(stated).chain([claim.born, claim.span().until, self.span.from, self.span.until])
    }

    /// Whether the claim is one that is left behind when its VM ends. A Ready Node that is only like the VM is on another.
    pub fn can_be_stale(&self, at: impl At) -> bool {
        match self.basis {
            Basis::Id => true,
            Basis::ClaimName => false,
            Basis::Likeness => self.claim.is_node() && !self.claim.at(at).record.ready,
        }
    }
}

impl LinkedVm {
    /// One for each life, in order. There is always one.
    pub fn load_all<'a>(loader: &'a Loader, id: &'a VmId) -> BoxFuture<'a, Vec<Self>> {
        Self::link_all(loader, id, unended_lives(loader, id))
    }

    /// The same, of what [`unended_lives`] gives.
    pub fn link_all<'a>(
        loader: &'a Loader,
        id: &'a VmId,
        lives: impl Future<Output = Vec<Life>> + Send + 'a,
    ) -> BoxFuture<'a, Vec<Self>> {
        async move {
            let (mut lives, mut bindings) = join(lives, bindings_by_life(loader, id)).await;
            for life in &mut lives {
                load_listings(loader, life).await;
            }
            fold::infer_ends(&mut lives, |life| last_heartbeat(bindings.get(&life.number)?));
            let mut all = Vec::new();
            for life in lives {
                let own = bindings.remove(&life.number).unwrap_or_default();
                all.push(Self::link(loader, life, own).await);
            }
            all
        }
        .boxed()
    }

    /// The life that is current at a time.
    pub async fn load_at(loader: &Loader, id: &VmId, at: Time) -> Self {
        let mut lives = Self::load_all(loader, id).await;
        lives.swap_remove(lives.iter().rposition(|vm| vm.life.window.from <= at).unwrap_or(0))
    }

    async fn link(loader: &Loader, mut life: Life, mut bindings: Vec<Binding>) -> Self {
        bindings.sort_by_key(|binding| binding.span.from);
        if !life.is_shown() {
            end_by_absence(loader, &mut life, &bindings).await;
        }
        Self {
            group_ended_at: group_ended_at(loader, &life).await,
            owner_by_name: owner_by_name(loader, &life, &bindings).await,
            cluster_names: cluster_names(loader, &life, &bindings).await,
            config: loader.config().clone(),
            life,
            bindings,
        }
    }

    pub fn bindings_at(&self, at: impl At) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().filter(move |binding| at.is_within(binding.span))
    }

    /// Those that had begun by then, the latest first.
    pub fn bindings_by(&self, at: impl At) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().rev().filter(move |binding| at.has_reached(binding.span.from))
    }

    /// Whether an owner claim holds it, be that only a tag.
    pub fn is_owned(&self, at: impl At) -> bool {
        self.is_held_by_group(at) || self.bindings_at(at).any(Binding::is_ownership)
    }

    pub fn is_held_by_group(&self, at: impl At) -> bool {
        self.life.at(at).origin.held_by.is_some() && !at.has_reached(self.group_ended_at)
    }

    /// Whether a record, and not just its tags, shows that it is the work of the controller that those name.
    pub fn is_shown_to_be_owned(&self, at: Time) -> bool {
        let origin = &self.life.at(at).origin;
        let was_held = self.bindings_by(at).any(|binding| binding.is_ownership() && binding.basis == Basis::Id);
        was_held || origin.held_by.is_some() || origin.owner.is_some_and(|owner| self.life.was_launched_by(owner))
    }

    /// The tagged cluster that its tags name, else its claims.
    pub fn cluster(&self, at: impl At) -> Option<&ClusterId> {
        let tagged = self.life.at(at).origin.cluster.as_ref();
        let stated = || self.claims_of_clusters(at).find_map(|claim| claim.meaning().cluster.as_ref());
        tagged.or_else(stated).or(self.owner_by_name.as_ref().map(|(_, cluster)| cluster))
    }

    /// The name to show for its cluster: as a last resort, the user's label for the cluster that holds it.
    pub fn cluster_name(&self, at: impl At) -> Option<&str> {
        let label = || self.claims_of_clusters(at).find_map(|claim| claim.cluster_label());
        self.cluster(at).map(|cluster| self.name_of(cluster)).or_else(label)
    }

    fn claims_of_clusters(&self, at: impl At) -> impl Iterator<Item = &Claim> {
        self.bindings_by(at).map(|binding| &binding.claim).filter(|claim| !claim.is_declarative())
    }

    /// Whether the cluster goes by an id, and so may be in a controller's list.
    pub fn goes_by_id(&self, cluster: &ClusterId) -> bool {
        self.cluster_names.contains_key(cluster)
    }

    pub fn name_of<'a>(&'a self, cluster: &'a ClusterId) -> &'a str {
        self.cluster_names.get(cluster).map_or(cluster, String::as_str)
    }

    /// The group that launched it, which stays in its lineage when the claims and the tags have gone.
    pub fn group(&self, at: impl At) -> Option<&Group> {
        let mut owners = self.bindings_by(at).filter(|binding| binding.is_ownership());
        let stated = owners.find_map(|binding| binding.claim.meaning().group.as_ref());
        stated.or_else(|| self.life.at(at).origin.group.as_ref()).or(self.life.tagged_group())
    }

    pub fn team(&self, at: impl At) -> Option<String> {
        self.config.team(&self.life.at(at).tags)
    }

    /// Those that its claims give, else its tags.
    pub fn roles(&self, at: impl At) -> Vec<String> {
        let mut roles: Vec<_> =
            self.bindings_at(at).flat_map(|binding| binding.claim.at(at).meaning.roles.clone()).collect();
        if roles.is_empty() {
            roles.clone_from(&self.life.at(at).origin.roles);
        }
        roles.sort_unstable();
        roles.dedup();
        roles
    }

    /// All that a search may find it by, at one time or another.
    pub fn search_words(&self) -> impl Iterator<Item = &str> {
        let of_time = move |at: Time| {
            let of_claims = self.bindings_at(at).flat_map(move |binding| &binding.claim.at(at).meaning.roles);
            of_claims.chain(&self.life.at(at).origin.roles).map(String::as_str).chain(self.cluster_name(at))
        };
        let times = self.change_times().chain([Time::LATEST]);
        self.life.aliases().into_iter().chain(self.life.launched_by()).chain(times.flat_map(of_time))
    }

    /// When anything happened to the life, or to a claim on it. They are in no order, and some repeat.
    pub fn change_times(&self) -> impl Iterator<Item = Time> {
        let life = &self.life;
        let revived_at = life.revival.as_ref().map(|revival| revival.evidence.at);
        let inferred = [life.launched_at, revived_at, self.group_ended_at, Some(life.alive().until)];
        let of_life = life.statements.iter().map(|statement| statement.at).chain(inferred.into_iter().flatten());
        of_life.chain(self.bindings.iter().flat_map(Binding::change_times)).filter_map(Time::finite)
    }
}

async fn bindings_by_life(loader: &Loader, id: &VmId) -> BTreeMap<usize, Vec<Binding>> {
    let entries = loader.entries(&CLAIMS_BY_VM, id).await;
    let claims = join_all(entries.iter().map(|entry| Claim::load(loader, &entry.claim))).await;
    let mut by_life: BTreeMap<usize, Vec<Binding>> = BTreeMap::new();
    for (entry, claim) in entries.iter().zip(claims) {
        let Some(claim) = claim else { continue };
        let binding = Binding { span: entry.link.span.intersect(claim.span()), basis: entry.link.basis, claim };
        if !binding.span.is_empty() {
            by_life.entry(entry.link.life).or_default().push(binding);
        }
    }
    by_life
}

/// The last time that a Node showed its VM to be alive.
fn last_heartbeat(bindings: &[Binding]) -> Option<Time> {
    let nodes = bindings.iter().filter(|binding| binding.claim.is_node() && binding.basis == Basis::Id);
    nodes.filter_map(|binding| binding.claim.last_heartbeat()).max()
}

/// A VM that only claims tell of may have ended before the first listing. That is a guess, since few claims say where it is.
async fn end_by_absence(loader: &Loader, life: &mut Life, bindings: &[Binding]) {
    let Some(first) = bindings.first() else { return };
    life.place = match first.claim.meaning().place.clone() {
        Some(stated) => stated,
        None => only_place(loader, &first.claim).await.unwrap_or_default(),
    };
    life.scope = loader.classifier().scope(&life.id, &life.place);
    load_listings(loader, life).await;
    let existed_at =
        bindings.iter().map(|binding| binding.claim.held_since(binding.span.from)).fold(Time::MAX, Time::min);
    life.end = life.missed(existed_at, || last_heartbeat(bindings));
}

/// The account and region of a claim's cluster, if all its known VMs agree.
async fn only_place(loader: &Loader, claim: &Claim) -> Option<Place> {
    let clusters = join_all(claim.linked.clusters.iter().map(|id| Cluster::load(loader, id))).await;
    let places = clusters.iter().flat_map(|cluster| claim.scopes().iter().flat_map(|scope| cluster.places(scope)));
    let mut places = places.filter(|place| place.account.is_some()).map(|place| Place { network: None, ..place });
    let first = places.next()?;
    places.all(|other| other == first).then_some(first)
}

async fn group_ended_at(loader: &Loader, life: &Life) -> Option<Time> {
    let cluster = life.tagged_origin()?.cluster.as_ref()?;
    if life.origins().all(|origin| origin.held_by.is_none()) {
        return None;
    }
    let (retirement, _) = Cluster::load(loader, cluster).await.end_for(life)?;
    Some(retirement.at)
}

async fn cluster_names(loader: &Loader, life: &Life, bindings: &[Binding]) -> BTreeMap<ClusterId, String> {
    let of_tags = life.origins().map(|origin| (origin.cluster.as_ref(), origin.cluster_name.as_ref()));
    let meanings = bindings.iter().map(|binding| binding.claim.meaning());
    let of_claims = meanings.map(|meaning| (meaning.cluster.as_ref(), meaning.cluster_name.as_ref()));
    let given: BTreeMap<&ClusterId, &String> = of_tags.chain(of_claims).filter_map(|(id, name)| id.zip(name)).collect();
    let mut names = BTreeMap::new();
    for (cluster, name) in given {
        names.insert(cluster.clone(), cluster_name(loader, cluster, Some(name)).await);
    }
    names
}

/// For a VM with no tags and no owner claim: the owner and cluster of a claim that holds another VM of the same name.
async fn owner_by_name(loader: &Loader, life: &Life, bindings: &[Binding]) -> Option<(Owner, ClusterId)> {
    let last = life.versions.last();
    if last.origin.cluster.is_some() || bindings.iter().any(Binding::is_ownership) {
        return None;
    }
    let ids = loader.entries(&OWNERS_BY_NAME, last.origin.claim_name.as_deref()?).await;
    let is_twin =
        |other: &Life| other.versions.last().name() == last.name() && life.place.may_share_network_with(&other.place);
    for claim in Claim::load_all(loader, ids).await {
        if let (Some(owner), Some(cluster), VmPointer::Id(held)) =
            (claim.owner(), &claim.meaning().cluster, &claim.meaning().vm)
            && claim.span().overlaps(life.alive())
            && stated_lives(loader, held).await.iter().any(is_twin)
        {
            return Some((owner, cluster.clone()));
        }
    }
    None
}
