//! How the engine asks what a provider's tags or an orchestrator's records mean, without knowing their spelling.

mod claim;
mod owner;
mod resource;
mod vm;

use proto::{Actor, Event, Resource, Taint};

use crate::{Place, ResourceId, Scope, VmId};
pub use claim::{ClaimMeaning, Role, TaintClass, TaintMeaning, VmPointer};
pub use owner::{ClaimKind, Group, Owner};
pub use resource::{Reclaim, ResourceDescription, ResourceOrigin};
pub use vm::{Description, IdReuse, Launcher, Oddity, Origin, VmTraits};

pub trait Classifier: Send + Sync {
    fn vm_traits(&self, vm: &VmId) -> VmTraits;

    fn origin(&self, vm: &Description) -> Origin;

    /// Whether the tag can make any difference to an [`Origin`], or start a life.
    fn reads_tag(&self, key: &str) -> bool;

    fn resource_origin(&self, resource: &ResourceDescription) -> ResourceOrigin;

    /// The scope whose listings would show a resource that is in this place, and the kind of those listings.
    fn resource_listings(&self, resource: &ResourceId, place: &Place) -> (Option<Scope>, &'static str);

    fn launcher(&self, actor: &Actor) -> Launcher;

    fn claim(&self, record: &Resource) -> ClaimMeaning;

    /// The declarative owner whose claims are listed in the scope.
    fn declarative_owner(&self, scope: &Scope) -> Option<Owner>;

    fn taint(&self, taint: &Taint) -> TaintMeaning;

    /// The scope whose listings would show a VM that is in this place.
    fn scope(&self, vm: &VmId, place: &Place) -> Option<Scope>;

    /// Whether the scope could be that of several places, for want of a region or a site.
    fn is_vague_scope(&self, scope: &Scope) -> bool;

    /// The VM that a bare id would be at each provider.
    fn vms_with_id(&self, id: &str) -> Vec<VmId>;

    /// The managed service that stated a cluster's end. That says nothing of a cluster which the service does not run.
    fn deleting_service(&self, retirement: &Event) -> Option<&'static str>;
}
