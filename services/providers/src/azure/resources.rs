//! What the tags of a disk, an address, an interface or a load balancer say, and the commands that delete one.

use model::classify::{ResourceDescription, ResourceOrigin};
use model::commands::{ResourceTarget, Script};
use model::{Place, ResourceKind, known};

use super::commands::ask;
use super::ids::{NAME, ResourcePath};
use crate::owner_tags::owning_cluster;
use crate::provider::Resources;
use crate::resource_owners::{ResourceTags, SERVICE, VOLUME};
use crate::shell::{command, flag, prints};

/// As long as a snapshot's name may be.
const LONGEST_NAME: usize = 80;

pub struct AzureResources;

impl Resources for AzureResources {
    /// The tag `k8s-azure-cluster-name` is often just `kubernetes`, and so names no cluster.
    fn origin(&self, resource: &ResourceDescription) -> ResourceOrigin {
        let resource = &ResourceDescription {
            tags: &resource.tags.iter().map(|(key, value)| (key.to_lowercase(), value)).collect(),
            ..*resource
        };
        let prefixes =
            ["kubernetes.io_cluster.", "kubernetes.io-cluster-", "sigs.k8s.io_cluster-api-provider-azure_cluster_"];
        let older_services = resource.tag("kubernetes-cluster-name").and(resource.tag("service"));
        let tags = ResourceTags {
            name: None,
            owned_by: prefixes.into_iter().find_map(|prefix| owning_cluster(resource.tags, prefix)),
            member_of: resource.tag("karpenter.azure.com_cluster").or(resource.tag("aks-managed-cluster-name")),
            made_for: match resource.id.kind() {
                ResourceKind::Disk => {
                    resource.tag("kubernetes.io-created-for-pv-name").map(|name| (VOLUME, vec![name]))
                }
                ResourceKind::Address => resource
                    .tag("k8s-azure-service")
                    .or(older_services)
                    .map(|names| (SERVICE, names.split(',').collect())),
                ResourceKind::Interface | ResourceKind::LoadBalancer => None,
            },
        };
        let name = resource.id.last_part();
        let is_replica =
            name.ends_with("-asrreplica") || name.starts_with("ms-asr-") || name.starts_with("asrseeddisk-");
        ResourceOrigin { is_held_by_service: is_replica, ..tags.origin(resource) }
    }

    fn scope(&self, place: &Place) -> Option<String> {
        Some(format!("{NAME}:{}", place.account.as_deref()?))
    }

    fn delete(&self, &ResourceTarget { id, place, record, tags }: &ResourceTarget) -> Option<Script> {
        let (group, users): (&[&str], _) = match id.kind() {
            ResourceKind::Disk => (&["disk"], "[managedBy, managedByExtended][]"),
            ResourceKind::Address => (&["network", "public-ip"], "[ipConfiguration.id, natGateway.id][]"),
            ResourceKind::Interface => (
                &["network", "nic"],
                "[virtualMachine.id, privateEndpoint.id, privateLinkService.id, hostedWorkloads][]",
            ),
            ResourceKind::LoadBalancer => (
                &["network", "lb"],
                "backendAddressPools[].[backendIPConfigurations, loadBalancerBackendAddresses][][]",
            ),
        };
        let show = |query: &str| ask(&[group, &["show", "--ids", id.provider_id()]].concat(), query);
        let mut script = Script {
            guards: vec![
                prints(&show(&format!("length({users} | [?@])")), "0"),
                prints(&show("join(', ', sort(keys(tags || `{}`)))"), &Vec::from_iter(tags.keys()).join(", ")),
            ],
            commands: Vec::new(),
        };
        script.guards.extend(known(&record.incarnation).map(|own| prints(&show("uniqueId || resourceGuid"), own)));

        let mut delete = [&["az"], group, &["delete", "--ids", id.provider_id()]].concat();
        if id.kind() == ResourceKind::Disk {
            let ResourcePath { subscription, resource_group, .. } = ResourcePath::parse(id.provider_id())?;
            let name = format!("leftover-{}-{}", record.incarnation, id.last_part());
            let name = name[..name.floor_char_boundary(LONGEST_NAME)].trim_end_matches(['-', '.']);
            let snapshot = [
                "az",
                "snapshot",
                "create",
                "--subscription",
                &subscription,
                "-g",
                &resource_group,
                "-n",
                name,
                "--source",
                id.provider_id(),
            ];
            script.commands.push(command(
                &[&snapshot[..], &flag("--location", place.region.as_deref()), &["--incremental", "true"]].concat(),
            ));
            delete.push("--yes");
        }
        script.commands.push(command(&delete));
        Some(script)
    }
}
