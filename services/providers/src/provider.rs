use formats::{Cause, Format};
use ingest::live::{Source, SourceType};
use model::classify::{
    ClaimKind, ClaimMeaning, Description, Origin, Owner, ResourceDescription, ResourceOrigin, VmTraits,
};
use model::commands::{ClaimAction, ClaimTarget, ResourceTarget, Script, VmCommands, VmTarget};
use model::{ClaimSummary, Place, ResourceId, VmId};
use proto::{Event, Resource};

/// Every provider. An orchestrator's record can name a VM of any of them.
pub type Providers = &'static [&'static dyn Provider];

/// A cloud, which has VMs; an orchestrator, which has claims; or both.
pub trait Provider: Sync {
    /// Such as `aws`. Its scopes and its VMs' ids begin with it, and so is its first type of source called.
    fn name(&self) -> &'static str;

    fn format(&self) -> Format;

    fn source_types(&self) -> &'static [SourceType];

    /// Whether this machine has a login that its first type of source would use by default. This connects nowhere.
    fn has_login(&self) -> bool {
        false
    }

    /// The least permissions that these sources of its own need, in its own notation. Without any, that `scan` needs.
    fn policy(&self, _sources: &[&Source]) -> Option<String> {
        None
    }

    /// How the keys begin, in any case, of the tags that its `origin` reads. Another tag's change has nothing assessed anew.
    fn tag_prefixes(&self) -> &'static [&'static str] {
        &[]
    }

    fn cloud(&self) -> Option<&dyn Cloud> {
        None
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        None
    }

    /// Whether one of its scopes could be that of several places, for want of a region or a site.
    fn is_vague_scope(&self, _scope: &str) -> bool {
        false
    }
}

/// What has VMs. A method that takes a VM is given only its own.
pub trait Cloud {
    fn traits(&self) -> VmTraits;

    fn commands(&self) -> VmCommands;

    fn origin(&self, _vm: &Description) -> Origin {
        Origin::default()
    }

    /// The scope whose listings would show the VM.
    fn scope(&self, vm: &VmId, place: &Place) -> Option<String>;

    /// The VM that a Kubernetes `providerID` names, from its scheme, the parts of its path, and the user's site.
    fn vm_of_provider_id(&self, scheme: &str, parts: &[&str], site: &str) -> Option<VmId>;

    /// Whether a `providerID` of its scheme may have a VM's firmware UUID in place of its id.
    fn is_known_by_firmware_uuid(&self) -> bool {
        false
    }

    /// Each id by which an orchestrator's record may name the VM. It knows nothing of the user's name for a site.
    fn ids_in_claims<'a>(&self, target: &VmTarget<'a>) -> Vec<&'a str> {
        vec![target.vm.local()]
    }

    /// The VM with this id, if only this cloud's ids have such a shape.
    fn vm_of_bare_id(&self, _id: &str, _site: &str) -> Option<VmId> {
        None
    }

    /// `None` if the ledger reads none of its disks, addresses, interfaces and load balancers.
    fn resources(&self) -> Option<&dyn Resources> {
        None
    }

    /// Words by which a bill names it as a row's provider, in lower case.
    fn names_in_bills(&self) -> &'static [&'static str] {
        &[]
    }

    /// `None` unless a row of its bill is for a VM, a disk, an address, an interface or a load balancer.
    fn billed(&self, _row: &BillRow) -> Result<Option<BilledResource>, Cause> {
        Ok(None)
    }

    /// Its managed service, if that is what stated a cluster's end.
    fn deleting_service(&self, _retirement: &Event) -> Option<&'static str> {
        None
    }
}

/// What has disks, addresses, interfaces or load balancers. Each method is given only its own.
pub trait Resources {
    fn origin(&self, resource: &ResourceDescription) -> ResourceOrigin;

    /// The scope whose listings would show the resource.
    fn scope(&self, place: &Place) -> Option<String>;

    /// The kind of those listings.
    fn listed_as(&self, resource: &ResourceId) -> &'static str {
        resource.kind().listed_as()
    }

    /// After a snapshot, if it is a disk. `None` for what takes a person.
    fn delete(&self, target: &ResourceTarget) -> Option<Script>;
}

/// An empty field is unknown.
pub struct BillRow<'a> {
    pub resource: &'a str,
    pub account: &'a str,
    /// Or a zone.
    pub region: &'a str,
    pub details: &'a str,
}

pub struct BilledResource {
    /// For a VM, its id or its incarnation, without the provider's name.
    pub id: String,
    pub account: String,
    /// For a VM, the scope whose listings would show it; or as much of the start of that as is known.
    pub vm_scope: Option<String>,
}

/// What has claims. Each method answers `None` for another orchestrator's record.
pub trait Orchestrator {
    fn meaning(&self, record: &Resource, providers: Providers) -> Option<ClaimMeaning>;

    /// A command that shows more about a record.
    fn inspect(&self, claim: &ClaimSummary) -> Option<String>;

    /// The scope that a user means by a cluster's label.
    fn scope_labelled(&self, _label: &str) -> Option<String> {
        None
    }

    /// Its owner, if that is declarative and the scope is its own.
    fn declarative_owner(&self, _scope: &str) -> Option<Owner> {
        None
    }

    /// What the tags say that it puts on any cloud's VMs. That outweighs the cloud's own.
    fn origin(&self, _vm: &Description) -> Option<Origin> {
        None
    }

    fn script(&self, _action: ClaimAction, _target: ClaimTarget) -> Option<Script> {
        None
    }

    /// The flag with which a record is removed and its VM left alone.
    fn detach_flag(&self, _claim: &ClaimSummary) -> Option<&'static str> {
        None
    }

    /// A guard that no record of a kind has come to hold the resource that it would know by this handle.
    fn is_resource_unclaimed(&self, _listed_as: &str, _label: &str, _handle: &str) -> Option<String> {
        None
    }

    /// A guard that no record of a kind has come to hold the VM that it would know by this id.
    fn is_unclaimed(&self, _kind: ClaimKind, _label: &str, _id: &str) -> Option<String> {
        None
    }
}

/// Each with its provider's name.
pub fn clouds(providers: Providers) -> impl Iterator<Item = (&'static str, &'static dyn Cloud)> {
    providers.iter().filter_map(|provider| Some((provider.name(), provider.cloud()?)))
}
