//! What the record of a volume, an address, a port or a load balancer says, and the commands that delete one.

use model::classify::{ResourceDescription, ResourceOrigin};
use model::commands::{ResourceTarget, Script};
use model::{ClusterId, Place, ResourceKind};
use proto::CloudResource;

use super::commands::in_region;
use super::ids;
use crate::owners::{CLUSTER_API, OPENSHIFT};
use crate::provider::Resources;
use crate::resource_owners::{INGRESS, ResourceTags, SERVICE, VOLUME};
use crate::shell::{command, prints};

const MADE_BY_CLUSTER_API: &str = "Created by cluster-api-provider-openstack cluster ";
const OPENSHIFT_NAMESPACE: &str = "openshift-machine-api-";

pub struct OpenStackResources;

impl Resources for OpenStackResources {
    /// The cloud controller and the storage driver usually call every cluster `kubernetes`, so their word for it is no use.
    fn origin(&self, resource: &ResourceDescription) -> ResourceOrigin {
        let CloudResource { name, description, .. } = resource.record;
        let made_for = match resource.id.kind() {
            ResourceKind::Disk => resource.tag("cinder.csi.openstack.org/cluster").and(Some(VOLUME)),
            ResourceKind::Address => description.starts_with("Floating IP for Kubernetes").then_some(SERVICE),
            ResourceKind::LoadBalancer if name.starts_with("kube_ingress_") => Some(INGRESS),
            ResourceKind::LoadBalancer => name.starts_with("kube_service_").then_some(SERVICE),
            ResourceKind::Interface => return of_port(resource),
        };
        let tags = ResourceTags {
            member_of: resource.tag("openshiftClusterID"),
            made_for: made_for.map(|kind| (kind, Vec::new())),
            ..ResourceTags::default()
        };
        tags.origin(resource)
    }

    fn scope(&self, place: &Place) -> Option<String> {
        Some(ids::scope(place.account.as_deref()?, place.region.as_deref()))
    }

    /// No other cloud has one of this UUID, so finding it also checks the login.
    fn delete(&self, &ResourceTarget { id, place, .. }: &ResourceTarget) -> Option<Script> {
        let uuid = id.provider_id();
        let (group, field, unused): (&[&str], _, _) = match id.kind() {
            ResourceKind::Disk => (&["volume"], "status", "available"),
            ResourceKind::Address => (&["floating", "ip"], "port_id", "None"),
            ResourceKind::Interface => (&["port"], "device_owner", ""),
            ResourceKind::LoadBalancer => (&["loadbalancer"], "pools", ""),
        };
        let run = |words: &[&str]| in_region(place, &[group, words].concat());
        let mut script = Script {
            guards: vec![prints(&run(&["show", uuid, "-f", "value", "-c", field]), unused)],
            commands: Vec::new(),
        };
        // Cinder deletes no volume that has a snapshot, so it takes a backup; and that is only begun by its command.
        if id.kind() == ResourceKind::Disk {
            let backup =
                run(&["backup", "create", "--name", &format!("leftover-{uuid}"), uuid, "-f", "value", "-c", "id"]);
            let status = format!(r#"{} "$backup""#, run(&["backup", "show", "-f", "value", "-c", "status"]));
            script.commands.push(format!("backup=$({backup})"));
            script.commands.push(format!(r#"while test "$({status})" = creating; do sleep 10; done"#));
            let complaint = command(&["echo", &format!("The backup of {uuid} has failed, so the volume stays.")]);
            script.commands.push(format!("{{ {} || {{ {complaint} >&2; false; }}; }}", prints(&status, "available")));
        }
        script.commands.push(run(&["delete", uuid]));
        Some(script)
    }
}

/// Cluster API calls a port after its machine, with a number. Its description has the cluster's namespace and name.
fn of_port(port: &ResourceDescription) -> ResourceOrigin {
    let origin = ResourceTags { member_of: port.tag("openshiftClusterID"), ..ResourceTags::default() }.origin(port);
    let machine = port.record.name.rsplit_once('-').filter(|(_, number)| number.parse::<u8>().is_ok());
    let Some(((machine, _), owner)) = machine.zip(port.record.description.strip_prefix(MADE_BY_CLUSTER_API)) else {
        return origin;
    };
    // Both parts can have hyphens in them, but a machine is usually called after its cluster.
    let mut names = owner.match_indices('-').map(|(hyphen, _)| &owner[hyphen + 1..]);
    let Some(cluster) = names.find(|name| machine.starts_with(&format!("{name}-"))) else { return origin };
    let row = if owner.starts_with(OPENSHIFT_NAMESPACE) { OPENSHIFT } else { CLUSTER_API };
    let is_bastion = machine.ends_with("-bastion");
    ResourceOrigin {
        cluster: Some(ClusterId::new(cluster)),
        made_by: Some(row.owner.controller),
        claims: if is_bastion { None } else { row.owner.claims },
        claim_names: vec![machine.into()],
        is_for_a_machine: true,
        ..origin
    }
}
