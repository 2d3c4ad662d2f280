//! What the tags of a volume, an address, an interface or a load balancer say, and the commands that delete one.

use model::classify::{ResourceDescription, ResourceOrigin};
use model::commands::{ResourceTarget, Script};
use model::{Place, ResourceId, ResourceKind};

use super::commands::{ask, aws, in_account};
use super::ids;
use super::tags::EKS_NAMES;
use crate::owner_tags::owning_cluster;
use crate::provider::Resources;
use crate::resource_owners::{INGRESS, ResourceTags, SERVICE, VOLUME};
use crate::shell::{omits, prints};

const CLUSTER_NAMES: [&str; 3] = ["elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name", "KubernetesCluster"];
const VOLUME_NAMES: [&str; 3] =
    ["CSIVolumeName", "kubernetes.io/created-for/pv/name", "kubernetes.io/created-for/pvc/name"];
const SERVICE_NAMES: [&str; 3] =
    ["kubernetes.io/service-name", "service.k8s.aws/stack", "service.eks.amazonaws.com/stack"];
const INGRESS_NAMES: [&str; 2] = ["ingress.k8s.aws/stack", "ingress.eks.amazonaws.com/stack"];
const CNI_INSTANCE: &str = "node.k8s.amazonaws.com/instance_id";

pub struct AwsResources;

impl Resources for AwsResources {
    fn origin(&self, resource: &ResourceDescription) -> ResourceOrigin {
        let first_tag = |keys: &[&str]| keys.iter().find_map(|key| resource.tag(key));
        let made_for = |kind, keys| Some((kind, vec![first_tag(keys)?]));
        let tags = ResourceTags {
            name: resource.tag("Name"),
            owned_by: ["kubernetes.io/cluster/", "sigs.k8s.io/cluster-api-provider-aws/cluster/"]
                .into_iter()
                .find_map(|prefix| owning_cluster(resource.tags, prefix)),
            member_of: first_tag(&CLUSTER_NAMES).or(first_tag(&EKS_NAMES)),
            made_for: match resource.id.kind() {
                ResourceKind::Disk => made_for(VOLUME, &VOLUME_NAMES[..]),
                ResourceKind::LoadBalancer => {
                    made_for(SERVICE, &SERVICE_NAMES[..]).or(made_for(INGRESS, &INGRESS_NAMES[..]))
                }
                ResourceKind::Address | ResourceKind::Interface => None,
            },
        };
        let mut origin = tags.origin(resource);
        let description = &resource.record.description;
        if let Some(vm) = resource.tag(CNI_INSTANCE).or(description.strip_prefix("aws-K8S-")).and_then(ids::vm) {
            (origin.vm, origin.made_by) = (Some(vm), Some("the VPC CNI"));
        }
        // Some of Lambda's are not marked as a service's.
        origin.is_held_by_service |= description.starts_with("AWS Lambda VPC ENI");
        origin.outlives_vms = resource.tags.with_prefix("k8s.io/etcd/").next().is_some();
        origin
    }

    fn scope(&self, place: &Place) -> Option<String> {
        Some(ids::scope(place.account.as_deref()?, place.region.as_deref()?))
    }

    fn listed_as(&self, resource: &ResourceId) -> &'static str {
        ids::listed_as(resource)
    }

    fn delete(&self, target: &ResourceTarget) -> Option<Script> {
        let Script { guards, commands } = match target.id.kind() {
            ResourceKind::Disk => delete_volume(target),
            ResourceKind::Address => release_address(target),
            ResourceKind::Interface => delete_interface(target),
            ResourceKind::LoadBalancer if ids::is_classic_balancer(target.id) => delete_classic_balancer(target),
            ResourceKind::LoadBalancer => delete_balancer(target),
        };
        Some(Script { guards: in_account(target.place, guards), commands })
    }
}

/// A guard that it has gained or lost no tag, such as the one that keeps it.
fn has_same_tags(ResourceTarget { place, tags, .. }: &ResourceTarget, describe: &[&str], list: &str) -> String {
    let mut pairs: Vec<String> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
    pairs.sort_unstable();
    prints(&ask(place, describe, &format!("join(', ', sort({list}[].join('=', [Key, Value])))")), &pairs.join(", "))
}

fn delete_volume(target @ ResourceTarget { id, place, .. }: &ResourceTarget) -> Script {
    let (describe, id) = (["ec2", "describe-volumes", "--volume-ids", id.provider_id()], id.provider_id());
    let description = format!("Taken before the leftover {id} was deleted");
    let snapshot =
        ask(place, &["ec2", "create-snapshot", "--volume-id", id, "--description", &description], "SnapshotId");
    Script {
        guards: vec![
            prints(&ask(place, &describe, "Volumes[].State"), "available"),
            has_same_tags(target, &describe, "Volumes[].Tags"),
        ],
        commands: vec![
            format!("snapshot=$({snapshot})"),
            format!(r#"{} --snapshot-ids "$snapshot""#, aws(place, &["ec2", "wait", "snapshot-completed"])),
            aws(place, &["ec2", "delete-volume", "--volume-id", id]),
        ],
    }
}

fn release_address(target @ ResourceTarget { id, place, .. }: &ResourceTarget) -> Script {
    let describe = ["ec2", "describe-addresses", "--allocation-ids", id.provider_id()];
    Script {
        guards: vec![
            prints(&ask(place, &describe, "Addresses[].AssociationId"), ""),
            has_same_tags(target, &describe, "Addresses[].Tags"),
        ],
        commands: vec![aws(place, &["ec2", "release-address", "--allocation-id", id.provider_id()])],
    }
}

fn delete_interface(target @ ResourceTarget { id, place, .. }: &ResourceTarget) -> Script {
    let describe = ["ec2", "describe-network-interfaces", "--network-interface-ids", id.provider_id()];
    Script {
        guards: vec![
            prints(&ask(place, &describe, "NetworkInterfaces[].Status"), "available"),
            has_same_tags(target, &describe, "NetworkInterfaces[].TagSet"),
        ],
        commands: vec![aws(place, &["ec2", "delete-network-interface", "--network-interface-id", id.provider_id()])],
    }
}

/// Its name may have gone to another, which has another DNS name.
fn delete_classic_balancer(target @ ResourceTarget { id, place, record, .. }: &ResourceTarget) -> Script {
    let name = id.last_part();
    let describe = ["elb", "describe-load-balancers", "--load-balancer-names", name];
    let health = ["elb", "describe-instance-health", "--load-balancer-name", name];
    Script {
        guards: vec![
            prints(&ask(place, &describe, "LoadBalancerDescriptions[].DNSName"), &record.addresses.concat()),
            omits(&ask(place, &health, "InstanceStates[].State"), "InService"),
            has_same_tags(target, &["elb", "describe-tags", "--load-balancer-names", name], "TagDescriptions[].Tags"),
        ],
        commands: vec![aws(place, &["elb", "delete-load-balancer", "--load-balancer-name", name])],
    }
}

fn delete_balancer(target @ ResourceTarget { id, place, .. }: &ResourceTarget) -> Script {
    let arn = id.provider_id();
    // Unlike the list that is asked for by load balancer, this one is no error when it is empty.
    let groups = ask(
        place,
        &["elbv2", "describe-target-groups"],
        &format!("TargetGroups[?contains(LoadBalancerArns, '{arn}')].TargetGroupArn"),
    );
    let health = ask(
        place,
        &["elbv2", "describe-target-health"],
        "TargetHealthDescriptions[?TargetHealth.State != 'unhealthy' && TargetHealth.State != 'unused'].Target.Id",
    );
    Script {
        guards: vec![
            has_same_tags(target, &["elbv2", "describe-tags", "--resource-arns", arn], "TagDescriptions[].Tags"),
            prints(
                &format!(
                    r#"groups=$({groups}) && for group in $groups; do {health} --target-group-arn "$group" || exit; done"#
                ),
                "",
            ),
        ],
        commands: vec![aws(place, &["elbv2", "delete-load-balancer", "--load-balancer-arn", arn])],
    }
}
