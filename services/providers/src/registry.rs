//! The list of providers, and the answers to the engine's questions, gathered from them.

use std::sync::LazyLock;

use formats::{Format, Formats};
use model::classify::{
    ClaimKind, ClaimMeaning, Classifier, Description, Launcher, Origin, Owner, ResourceDescription, ResourceOrigin,
    Role, TaintMeaning, VmPointer, VmTraits,
};
use model::commands::{ClaimAction, ClaimTarget, Commands, ResourceTarget, Script, TaintAdvice, VmCommands, VmTarget};
use model::{ClaimSummary, Place, ResourceId, Scope, VmId};
use proto::{Actor, Event, Resource, Taint};

use crate::owners::OWNERS;
use crate::provider::{Cloud, Orchestrator, Providers, Resources, clouds};
use crate::shell::command;
use crate::{aws, azure, bills, gcp, juju, kubernetes, launchers, maas, openstack, proxmox, terraform, vsphere};

pub const PROVIDERS: Providers = &[
    &aws::Aws,
    &gcp::Gcp,
    &azure::Azure,
    &kubernetes::Kubernetes,
    &juju::Juju,
    &maas::Maas,
    &terraform::Terraform,
    &proxmox::Proxmox,
    &vsphere::Vsphere,
    &openstack::OpenStack,
];

/// All that a file may have.
pub fn formats() -> Formats {
    static FORMATS: LazyLock<Vec<Format>> =
        LazyLock::new(|| PROVIDERS.iter().map(|provider| provider.format()).chain([bills::FORMAT]).collect());
    Formats(&FORMATS)
}

/// The scopes that a user may mean by a cluster's label.
pub fn scopes_labelled(label: &str) -> Vec<Scope> {
    orchestrators().filter_map(|orchestrator| orchestrator.scope_labelled(label)).map(Scope::new).collect()
}

/// Classifies, and spells commands, by asking the provider that a thing belongs to.
pub struct Registry;

impl Classifier for Registry {
    fn vm_traits(&self, vm: &VmId) -> VmTraits {
        cloud_of(vm).map_or(VmTraits::USUAL, Cloud::traits)
    }

    fn origin(&self, vm: &Description) -> Origin {
        let declared = || vm.tags.iter().filter(|(key, _)| self.reads_tag(key)).collect();
        let found = origin(vm);
        debug_assert_eq!(found, origin(&Description { tags: &declared(), ..*vm }), "a tag's prefix is not declared");
        found
    }

    fn reads_tag(&self, key: &str) -> bool {
        let of_owners = OWNERS.iter().flat_map(|row| row.group_tags.iter().chain(&row.claim_tag));
        let mut prefixes = PROVIDERS.iter().flat_map(|provider| provider.tag_prefixes()).chain(of_owners);
        prefixes.any(|prefix| key.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
    }

    fn resource_origin(&self, resource: &ResourceDescription) -> ResourceOrigin {
        resources_of(resource.id).map(|own| own.origin(resource)).unwrap_or_default()
    }

    fn resource_listings(&self, resource: &ResourceId, place: &Place) -> (Option<Scope>, &'static str) {
        match resources_of(resource) {
            Some(own) => (own.scope(place).map(Scope::new), own.listed_as(resource)),
            None => (None, resource.kind().listed_as()),
        }
    }

    fn launcher(&self, actor: &Actor) -> Launcher {
        launchers::launcher(actor)
    }

    fn claim(&self, record: &Resource) -> ClaimMeaning {
        let known = orchestrators().find_map(|orchestrator| orchestrator.meaning(record, PROVIDERS));
        known.unwrap_or_else(|| of_another_system(record))
    }

    fn declarative_owner(&self, scope: &Scope) -> Option<Owner> {
        orchestrators().find_map(|orchestrator| orchestrator.declarative_owner(scope))
    }

    fn taint(&self, taint: &Taint) -> TaintMeaning {
        kubernetes::taint_meaning(taint)
    }

    fn scope(&self, vm: &VmId, place: &Place) -> Option<Scope> {
        cloud_of(vm)?.scope(vm, place).map(Scope::new)
    }

    fn is_vague_scope(&self, scope: &Scope) -> bool {
        PROVIDERS.iter().any(|provider| provider.is_vague_scope(scope))
    }

    fn vms_with_id(&self, id: &str) -> Vec<VmId> {
        clouds(PROVIDERS).filter_map(|(name, _)| VmId::new(name, id)).collect()
    }

    fn deleting_service(&self, retirement: &Event) -> Option<&'static str> {
        clouds(PROVIDERS).find_map(|(_, cloud)| cloud.deleting_service(retirement))
    }
}

impl Commands for Registry {
    fn for_vm(&self, vm: &VmId) -> VmCommands {
        cloud_of(vm).map_or(VmCommands::NONE, Cloud::commands)
    }

    fn for_claim(&self, action: ClaimAction, target: ClaimTarget) -> Option<Script> {
        orchestrators().find_map(|orchestrator| orchestrator.script(action, target))
    }

    fn is_unclaimed(&self, kind: ClaimKind, label: &str, target: &VmTarget) -> Vec<String> {
        let ids = cloud_of(target.vm).map_or_else(|| vec![target.vm.local()], |cloud| cloud.ids_in_claims(target));
        let guard = |id| orchestrators().find_map(|orchestrator| orchestrator.is_unclaimed(kind, label, id));
        ids.into_iter().filter_map(guard).collect()
    }

    fn delete_resource(&self, target: &ResourceTarget) -> Option<Script> {
        resources_of(target.id)?.delete(target)
    }

    fn is_resource_unclaimed(&self, listed_as: &str, label: &str, handle: &str) -> Option<String> {
        orchestrators().find_map(|orchestrator| orchestrator.is_resource_unclaimed(listed_as, label, handle))
    }

    fn inspect(&self, claim: &ClaimSummary) -> String {
        let own = orchestrators().find_map(|orchestrator| orchestrator.inspect(claim));
        own.unwrap_or_else(|| command(&["vmledger", "show", &claim.name]))
    }

    fn detach_flag(&self, claim: &ClaimSummary) -> Option<&'static str> {
        orchestrators().find_map(|orchestrator| orchestrator.detach_flag(claim))
    }

    fn taint_advice(&self, key: &str) -> TaintAdvice {
        kubernetes::taint_advice(key)
    }
}

fn origin(vm: &Description) -> Origin {
    let of_cloud = cloud_of(vm.id).map(|cloud| cloud.origin(vm)).unwrap_or_default();
    match orchestrators().find_map(|orchestrator| orchestrator.origin(vm)) {
        Some(origin) => Origin { name: of_cloud.name, ..origin },
        None => of_cloud,
    }
}

fn cloud_of(vm: &VmId) -> Option<&'static dyn Cloud> {
    let name = vm.provider();
    PROVIDERS.iter().find(|provider| provider.name() == name)?.cloud()
}

fn resources_of(resource: &ResourceId) -> Option<&'static dyn Resources> {
    PROVIDERS.iter().find(|provider| provider.name() == resource.provider())?.cloud()?.resources()
}

fn orchestrators() -> impl Iterator<Item = &'static dyn Orchestrator> {
    PROVIDERS.iter().filter_map(|provider| provider.orchestrator())
}

/// A record that another system sent is taken to own its VM.
fn of_another_system(record: &Resource) -> ClaimMeaning {
    let vm = match kubernetes::pointer(&record.provider_id, &record.site, PROVIDERS) {
        VmPointer::Unset if !record.instance_id.is_empty() => VmPointer::Foreign,
        pointer => pointer,
    };
    ClaimMeaning {
        vm,
        roles: record.workloads.clone(),
        ..ClaimMeaning::new(Role::Owner(Owner::named("another system")), &record.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pointer(provider_id: &str, site: &str) -> VmPointer {
        kubernetes::pointer(provider_id, site, PROVIDERS)
    }

    #[test]
    fn reads_every_clouds_spelling_of_a_provider_id() {
        let uuid = "61837271-6fe5-4a90-b026-359eeba2d1ac";
        for (spelling, vm) in [
            ("aws:///us-east-1a/i-0abc", "aws:i-0abc"),
            ("aws:////i-0abc", "aws:i-0abc"),
            ("i-0abc", "aws:i-0abc"),
            ("aws:i-0abc", "aws:i-0abc"),
            (&format!("openstack:///{uuid}"), &format!("openstack:{uuid}")),
            (&format!("openstack://RegionOne/{}", uuid.to_uppercase()), &format!("openstack:{uuid}")),
            (&format!("/{uuid}"), &format!("openstack:{uuid}")),
            ("maas:///default/fgnh8m", "maas:fgnh8m"),
            ("proxmox://cluster-1/105", "proxmox:105"),
            ("gce://shop/us-central1-a/web-1", "gcp:shop/us-central1-a/web-1"),
            (
                "azure:///subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachineScaleSets/Set/virtualMachines/7",
                "azure:/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachinescalesets/set/virtualmachines/7",
            ),
        ] {
            assert_eq!(pointer(spelling, ""), VmPointer::Id(VmId::parse(vm).unwrap()), "{spelling}");
        }
    }

    #[test]
    fn tells_what_is_no_vm_of_ours_from_what_says_nothing() {
        for foreign in [
            "aws:///us-west-2a/ac4d-42b1/fargate-ip-10-7-75-17.us-west-2.compute.internal",
            "aws:///us-west-2a/i-placeholder-workers-3",
            "gce://shop/web-1",
            "hcloud://4711",
            "vsphere://4230a7c1",
            "docker:////worker",
            "kind://docker/kind/kind-worker",
        ] {
            assert_eq!(pointer(foreign, ""), VmPointer::Foreign, "{foreign}");
        }
        for unset in ["", "k3s://edge-1", "aws:///"] {
            assert_eq!(pointer(unset, ""), VmPointer::Unset, "{unset}");
        }
        assert_eq!(pointer("xxxxxxxxxxxx", ""), VmPointer::Withheld);
    }
}
