//! A cloud and an orchestrator with the plainest spelling, so that the rules are tested apart from any real provider's.

use model::classify::{
    ClaimKind, ClaimMeaning, Classifier, Description, Group, IdReuse, Launcher, Origin, Owner, ResourceDescription,
    ResourceOrigin, Role, TaintClass, TaintMeaning, VmPointer, VmTraits,
};
use model::commands::{ClaimAction, ClaimTarget, Commands, ResourceTarget, Script, TaintAdvice, VmCommands, VmTarget};
use model::{ClaimSummary, ClusterId, Place, ResourceId, Scope, VmId};
use proto::{Actor, Event, Resource, Taint};

pub const CLOUD: &str = "cloud";
pub const CLUSTER: &str = "prod";
pub const VM_SCOPE: &str = "cloud:account";

const CONTROLLER: Owner = Owner {
    claims: Some(ClaimKind { name: "Machine", listed_as: "machines", is_managed_remotely: false }),
    makes_nodes: true,
    user_agent: Some("controller"),
    ..Owner::named("controller")
};

pub struct PlainProvider;

impl Classifier for PlainProvider {
    /// An id that begins with `slot` is handed out again.
    fn vm_traits(&self, vm: &VmId) -> VmTraits {
        let id_reuse = if vm.local().starts_with("slot") { IdReuse::Slot(&["cluster"]) } else { IdReuse::Never };
        VmTraits { id_reuse, ..VmTraits::USUAL }
    }

    fn origin(&self, vm: &Description) -> Origin {
        Origin {
            cluster: vm.tag("cluster").map(ClusterId::new),
            owner: vm.tag("cluster").and(Some(CONTROLLER)),
            claim_name: vm.tag("claim").map(String::from),
            group: vm.tag("group").map(|name| Group::stated("MachineSet", name)),
            ..Origin::default()
        }
    }

    fn resource_origin(&self, _: &ResourceDescription) -> ResourceOrigin {
        ResourceOrigin::default()
    }

    fn resource_listings(&self, resource: &ResourceId, _: &Place) -> (Option<Scope>, &'static str) {
        (Some(Scope::new(VM_SCOPE)), resource.kind().listed_as())
    }

    fn reads_tag(&self, key: &str) -> bool {
        ["cluster", "claim", "group"].contains(&key)
    }

    fn launcher(&self, actor: &Actor) -> Launcher {
        Launcher {
            name: Some(actor.principal.clone()),
            is_no_controller: actor.principal == "person",
            is_provider: actor.principal == "provider",
        }
    }

    fn claim(&self, record: &Resource) -> ClaimMeaning {
        let role = match record.kind.as_str() {
            "Machine" => Role::Owner(CONTROLLER),
            "Node" => Role::Node,
            _ => Role::Group,
        };
        ClaimMeaning {
            vm: VmId::new(CLOUD, &record.provider_id).map_or(VmPointer::Unset, VmPointer::Id),
            cluster: (role != Role::Node).then(|| ClusterId::new(CLUSTER)),
            ..ClaimMeaning::new(role, &listed_as(&record.kind))
        }
    }

    fn taint(&self, taint: &Taint) -> TaintMeaning {
        let class = match taint.key.as_str() {
            "starting" => TaintClass::Birth,
            "unreachable" => TaintClass::Silent,
            _ => TaintClass::Intended,
        };
        TaintMeaning { class, since: None }
    }

    fn scope(&self, _: &VmId, _: &Place) -> Option<Scope> {
        Some(Scope::new(VM_SCOPE))
    }

    fn is_vague_scope(&self, _: &Scope) -> bool {
        false
    }

    fn vms_with_id(&self, id: &str) -> Vec<VmId> {
        Vec::from_iter(VmId::new(CLOUD, id))
    }

    fn declarative_owner(&self, _: &Scope) -> Option<Owner> {
        None
    }

    fn deleting_service(&self, _: &Event) -> Option<&'static str> {
        None
    }
}

/// It has no command line.
impl Commands for PlainProvider {
    fn for_vm(&self, _: &VmId) -> VmCommands {
        VmCommands::NONE
    }

    fn for_claim(&self, _: ClaimAction, _: ClaimTarget) -> Option<Script> {
        None
    }

    fn delete_resource(&self, _: &ResourceTarget) -> Option<Script> {
        None
    }

    fn is_resource_unclaimed(&self, _: &str, _: &str, _: &str) -> Option<String> {
        None
    }

    fn is_unclaimed(&self, _: ClaimKind, _: &str, _: &VmTarget) -> Vec<String> {
        Vec::new()
    }

    fn inspect(&self, claim: &ClaimSummary) -> String {
        claim.name.clone()
    }

    fn detach_flag(&self, _: &ClaimSummary) -> Option<&'static str> {
        None
    }

    fn taint_advice(&self, _: &str) -> TaintAdvice {
        TaintAdvice { cause: "it stays", past_cause: "it stayed", remedy: "clear it" }
    }
}

pub fn listed_as(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}
