use std::collections::{BTreeMap, BTreeSet};

use cost::{Cost, ResourceSort};
use engine::fold::Life;
use engine::index::{Alias, RESOURCES_BY_ALIAS, RESOURCES_BY_VM};
use engine::link::{LinkedResource, LinkedVm};
use engine::load::Loader;
use futures::future::join_all;
use model::{ResourceId, ResourceKind, Standing, Time, VmId, known};
use proto::cloud_resource::Usage;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::vm::Keeping;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = CloudResource)]
pub struct ResourceView {
    #[schema(value_type = String)]
    pub id: ResourceId,
    pub kind: ResourceKind,
    pub provider: String,
    /// The provider's own id.
    pub provider_id: String,
    pub name: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    /// Whether anything is attached to it. Null where its provider does not tell, and once it has ended.
    pub in_use: Option<bool>,
    /// Those that it is attached to, or sends traffic to.
    #[schema(value_type = Vec<String>)]
    pub vms: Vec<VmId>,
    /// Null once it has ended.
    pub standing: Option<Standing>,
    /// Such as `gp3`.
    pub resource_type: Option<String>,
    pub size_gib: Option<u32>,
    pub addresses: Vec<String>,
    pub tags: BTreeMap<String, String>,
    /// Null if it has no price, or has ended.
    pub cost: Option<Cost>,
    /// Why it is no leak, whatever the ledger finds.
    pub kept: Option<Keeping>,
    pub created_at: Option<Time>,
    pub created_by: Option<String>,
    pub ended_at: Option<Time>,
}

/// A disk, an address or an interface of a VM's.
pub struct Attached {
    pub kind: ResourceKind,
    /// The provider's own.
    pub provider_id: String,
    /// `None` if only the VM's record tells of it.
    pub resource: Option<ResourceView>,
    pub delete_on_termination: Option<bool>,
}

impl ResourceView {
    /// At a time when its standing, if it existed, was as given. `None` before it was first there.
    pub async fn load(loader: &Loader, id: &ResourceId, at: Time, standing: Option<Standing>) -> Option<Self> {
        Some(Self::of(&LinkedResource::load_at(loader, id, at).await?, at, standing))
    }

    /// Its cost is left for the caller to fill in.
    pub fn of(resource: &LinkedResource, at: Time, standing: Option<Standing>) -> Self {
        let (life, version) = (&resource.life, resource.life.at(at));
        let exists = life.span().contains(at);
        Self {
            id: life.id.clone(),
            kind: life.kind(),
            provider: life.id.provider().into(),
            provider_id: life.id.provider_id().into(),
            name: version.name().map(String::from),
            account: life.place.account.clone(),
            region: life.place.region.clone(),
            cluster: resource.cluster_name(at).map(String::from),
            team: resource.team(at),
            in_use: if exists { resource.is_in_use(at) } else { None },
            vms: if exists { version.vms().collect() } else { Vec::new() },
            standing,
            resource_type: known(&version.record.resource_type).map(String::from),
            size_gib: version.size_gib(),
            addresses: version.record.addresses.clone(),
            tags: version.tags.iter().map(|(key, value)| (key.into(), value.into())).collect(),
            cost: None,
            kept: Keeping::of(resource.keep_rule(at), &version.tags, "it"),
            created_at: life.created_at,
            created_by: life.created_by().map(String::from),
            ended_at: life.span().until.finite().filter(|_| !exists),
        }
    }

    pub fn is_kept(&self, now: Time) -> bool {
        self.kept.as_ref().is_some_and(|keeping| keeping.holds(now))
    }

    pub fn sort(&self) -> ResourceSort<'_> {
        ResourceSort {
            provider: &self.provider,
            kind: self.kind,
            resource_type: self.resource_type.as_deref(),
            size_gib: self.size_gib,
            in_use: self.in_use,
        }
    }

    /// Such as `100 GiB gp3`. Empty if nothing is known.
    pub fn specification(&self) -> String {
        Vec::from_iter(self.size_gib.map(|size| format!("{size} GiB")).into_iter().chain(self.resource_type.clone()))
            .join(" ")
    }

    /// Its name, else the end of its id.
    pub fn short_name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.id.last_part())
    }

    /// `yes`, `no` or `unknown`.
    pub fn usage(&self) -> &'static str {
        self.in_use.map_or("unknown", |in_use| if in_use { "yes" } else { "no" })
    }
}

/// All that have been attached to a VM, or were made for it.
pub async fn resources_of_vm(loader: &Loader, vm: &Life) -> Vec<LinkedResource> {
    let mut ids = BTreeSet::from_iter(loader.entries(&RESOURCES_BY_VM, &vm.id).await);
    let named: BTreeSet<&str> =
        vm.versions.values().flat_map(|version| version.attachments.iter()).map(|own| own.id.as_str()).collect();
    for name in named {
        ids.extend(loader.entries(&RESOURCES_BY_ALIAS, &Alias::of(name)).await);
    }
    let mut all: Vec<LinkedResource> =
        join_all(ids.iter().map(|id| LinkedResource::load_all(loader, id))).await.into_iter().flatten().collect();
    all.retain(|LinkedResource { life, .. }| {
        life.id.provider() == vm.id.provider()
            && !life.place.is_outside(std::slice::from_ref(&vm.place))
            && life.window.overlaps(vm.window)
    });
    all
}

/// What is attached to a VM at a time, by its own record and by theirs.
pub async fn attached_to(loader: &Loader, id: &VmId, at: Time) -> Vec<Attached> {
    let vm = LinkedVm::load_at(loader, id, at).await.life;
    let mut unlisted = vm.at(at).attachments.to_vec();
    let mut attached = Vec::new();
    for resource in resources_of_vm(loader, &vm).await.iter().filter(|resource| resource.life.window.contains(at)) {
        let by_vm = unlisted.extract_if(.., |attachment| resource.life.is_named_by(attachment)).last();
        let record = &resource.life.at(at).record;
        let by_resource = record.vms.iter().find(|own| own.vm == **id);
        let may_be_its = by_vm.is_some() && record.vms.is_empty() && record.usage() != Usage::Unused;
        if resource.life.span().contains(at) && (by_resource.is_some() || may_be_its) {
            let words = [
                by_resource.and_then(|own| own.delete_on_termination),
                by_vm.and_then(|own| own.delete_on_termination),
            ];
            attached.push(Attached {
                kind: resource.life.kind(),
                provider_id: resource.life.id.provider_id().into(),
                resource: Some(ResourceView::of(resource, at, Some(Standing::Claimed))),
                delete_on_termination: words.into_iter().flatten().min(),
            });
        }
    }
    attached.extend(unlisted.into_iter().filter_map(|own| {
        let kind = ResourceKind::of_attachment(&own)?;
        Some(Attached { kind, provider_id: own.id, resource: None, delete_on_termination: own.delete_on_termination })
    }));
    attached
}
