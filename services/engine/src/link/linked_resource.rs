//! One life of a resource, together with the claims on it and the VMs that it has been attached to.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use model::listing::Series;
use model::{At, KEEP_TAG, KeepRule, ResourceId, ResourceKind, RuleInput, Scope, Span, Time, end_of_keeping, segments};
use proto::cloud_resource::Usage;

use super::attached_vm::{AttachedVm, attached_vms};
use super::claim::Claim;
use crate::fold::{ClaimVersion, ResourceLife, VmVersion};
use crate::index::{Alias, CLAIMS_BY_ALIAS, RESOURCE_HOLDERS};
use crate::load::{LinkConfig, Loader};

pub struct LinkedResource {
    pub life: ResourceLife,
    /// In order of their start.
    pub holds: Vec<ResourceBinding>,
    /// Empty for a load balancer. For a resource that has always been in use, so until [`Self::load_vms`].
    pub attachments: Vec<AttachedVm>,
    pub(super) config: Arc<LinkConfig>,
}

/// A claim holds the resource for a while.
pub struct ResourceBinding {
    pub claim: Claim,
    pub span: Span,
    /// The claim has the resource's id or address. Otherwise only the resource names the claim.
    pub is_by_handle: bool,
}

impl LinkedResource {
    /// One for each life, in order. Empty if no provider has shown it.
    pub fn load_all<'a>(loader: &'a Loader, id: &'a ResourceId) -> BoxFuture<'a, Vec<Self>> {
        async move {
            let presence = loader.presence(id.clone().into()).await;
            let mut all = Vec::new();
            for life in ResourceLife::all(loader.classifier(), id, &presence) {
                all.push(Self::link(loader, life).await);
            }
            all
        }
        .boxed()
    }

    /// The life that is current at a time.
    pub async fn load_at(loader: &Loader, id: &ResourceId, at: Time) -> Option<Self> {
        Self::load_all(loader, id).await.into_iter().rfind(|resource| resource.life.born <= at)
    }

    async fn link(loader: &Loader, mut life: ResourceLife) -> Self {
        let (own_scope, kind) = loader.classifier().resource_listings(&life.id, &life.place);
        let scopes: BTreeSet<&Scope> = life.scopes().iter().chain(&own_scope).collect();
        let series = scopes.into_iter().map(|scope| Series::complete(scope, kind)).collect();
        life.infer_end(&loader.all_listings(series).await);

        let holds = holds(loader, &life).await;
        let mut resource = Self { life, holds, attachments: Vec::new(), config: loader.config().clone() };
        if resource.life.versions.values().any(|version| version.record.usage() == Usage::Unused) {
            resource.load_vms(loader).await;
        }
        resource
    }

    pub async fn load_vms(&mut self, loader: &Loader) {
        if self.life.kind() != ResourceKind::LoadBalancer {
            self.attachments = attached_vms(loader, &self.life).await;
        }
    }

    pub fn is_claimed(&self, at: impl At) -> bool {
        self.life.at(at).origin.is_held_by_service || self.holds.iter().any(|hold| at.is_within(hold.span))
    }

    /// `None` where its provider does not tell. Nothing is attached to a load balancer, so a claim on one is its use.
    pub fn is_in_use(&self, at: impl At) -> Option<bool> {
        let version = self.life.at(at);
        let is_balancer = self.life.kind() == ResourceKind::LoadBalancer;
        match version.record.usage() {
            _ if version.origin.is_held_by_service || (is_balancer && self.is_claimed(at)) => Some(true),
            // A controller's load balancer keeps its targets whether anybody wants it or not.
            Usage::InUse if is_balancer && version.origin.made_by.is_some() => None,
            Usage::InUse => Some(true),
            Usage::Unused => Some(false),
            Usage::Unspecified => None,
        }
    }

    /// The claim that was the last to have its id or its address.
    pub fn last_hold(&self, at: impl At) -> Option<&ResourceBinding> {
        let begun = self.holds.iter().filter(|hold| hold.is_by_handle && at.has_reached(hold.span.from));
        begun.max_by_key(|hold| hold.span.until)
    }

    pub fn last_attachment(&self, at: impl At) -> Option<&AttachedVm> {
        self.attachments.iter().rfind(|attached| at.has_reached(attached.span.from))
    }

    /// The VM that it is left from, while nothing uses it.
    fn former_vm(&self, at: impl At) -> Option<&VmVersion> {
        let attached = self.last_attachment(at).filter(|_| self.is_in_use(at) == Some(false))?;
        Some(attached.life.last_alive_version())
    }

    /// By its last claim, else by its tags, else by the VM that it is left from.
    pub fn cluster_name(&self, at: impl At) -> Option<&str> {
        let of_claim = self
            .last_hold(at)
            .filter(|hold| hold.claim.meaning().within.is_empty())
            .and_then(|hold| hold.claim.linked.cluster_name.as_deref());
        let of_vm = || {
            let origin = &self.former_vm(at)?.origin;
            origin.cluster_name.as_deref().or(origin.cluster.as_deref())
        };
        of_claim.or(self.life.at(at).origin.cluster.as_deref()).or_else(of_vm)
    }

    pub fn team(&self, at: impl At) -> Option<String> {
        self.config.team(&self.life.at(at).tags).or_else(|| self.config.team(&self.former_vm(at)?.tags))
    }

    /// The first of the user's rules that keeps it.
    pub fn keep_rule(&self, at: impl At) -> Option<&KeepRule> {
        let version = self.life.at(at);
        let input = RuleInput {
            tags: &version.tags,
            name: version.name(),
            key_name: None,
            launched_by: self.life.created_by(),
            account: self.life.place.account.as_deref(),
        };
        self.config.keep_rules.iter().find(|rule| rule.fits(&input))
    }

    /// Until when a rule or its tag keeps it.
    pub fn kept_until(&self, at: impl At) -> Option<Time> {
        let by_tag =
            self.life.at(at).tags.get_in_any_case(KEEP_TAG).map(|value| end_of_keeping(value).unwrap_or(Time::MAX));
        self.keep_rule(at).map(|_| Time::MAX).or(by_tag)
    }
}

impl ResourceBinding {
    /// The claim as it last was while it held the resource.
    pub fn last_version(&self) -> &ClaimVersion {
        let ends_with_claim = self.span.until == self.claim.span().until;
        self.claim.at(if ends_with_claim { self.span.until } else { self.span.until.previous() })
    }
}

/// A claim of any cluster counts, whatever the resource's tags say: a cluster can adopt what another has made.
async fn holds(loader: &Loader, life: &ResourceLife) -> Vec<ResourceBinding> {
    let handles = life.handles();
    let names: BTreeSet<&str> =
        life.versions.values().flat_map(|version| &version.origin.claim_names).map(String::as_str).collect();
    let mut ids = BTreeSet::new();
    for alias in handles.union(&names) {
        ids.extend(loader.entries(&RESOURCE_HOLDERS, &Alias::of(alias)).await);
    }
    let names_a_machine = life.versions.values().any(|version| version.origin.is_for_a_machine);
    for name in names.iter().filter(|_| names_a_machine) {
        ids.extend(loader.entries(&CLAIMS_BY_ALIAS, &Alias::of(name)).await);
    }

    let is_among = |known: &BTreeSet<&str>, handle: &str| known.iter().any(|own| own.eq_ignore_ascii_case(handle));
    let mut holds = Vec::new();
    for claim in Claim::load_all(loader, Vec::from_iter(ids)).await {
        let bases =
            segments(claim.span().intersect(life.window).starting(life.created_at.unwrap_or(Time::MIN)), |now| {
                let version = claim.at(now);
                let is_by_handle = version.resource_handles().any(|handle| is_among(&handles, handle));
                let is_by_name = version.resource_handles().any(|name| is_among(&names, name))
                    || (claim.is_holder() && !claim.is_node());
                (is_by_handle || is_by_name).then_some(is_by_handle)
            });
        holds.extend(bases.into_iter().map(|(span, is_by_handle)| ResourceBinding {
            claim: claim.clone(),
            span,
            is_by_handle,
        }));
    }
    holds.sort_by_key(|hold| hold.span.from);
    holds
}
