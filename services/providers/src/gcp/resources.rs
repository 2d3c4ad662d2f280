//! What the labels and the description of a disk, an address or a forwarding rule say, and the commands that delete one.

use model::classify::{ResourceDescription, ResourceOrigin};
use model::commands::{ResourceTarget, Script};
use model::{Place, ResourceKind};

use super::ids::{self, Location, ResourcePath};
use crate::owner_tags::owning_cluster;
use crate::provider::Resources;
use crate::resource_owners::{ResourceTags, SERVICE, VOLUME};
use crate::shell::{command, prints};

/// As long as a name may be.
const LONGEST_NAME: usize = 63;

pub struct GcpResources;

impl Resources for GcpResources {
    /// Kubernetes' controllers write JSON into the description, and name no cluster there.
    fn origin(&self, resource: &ResourceDescription) -> ResourceOrigin {
        let description = formats::parse_json(resource.record.description.as_bytes()).unwrap_or_default();
        let described = |key: &str| description.get(key)?.as_str();
        let located = resource.tag("goog-k8s-cluster-location").zip(resource.tag("goog-k8s-cluster-name"));
        let located = located.map(|(location, name)| format!("{location}/{name}"));
        let is_a_volumes =
            described("kubernetes.io/created-for/pv/name").or(described("storage.gke.io/created-by")).is_some();
        let tags = ResourceTags {
            name: None,
            owned_by: ["kubernetes-io-cluster-", "capg-cluster-"]
                .into_iter()
                .find_map(|prefix| owning_cluster(resource.tags, prefix)),
            member_of: located.as_deref(),
            made_for: match described("kubernetes.io/service-name") {
                Some(name) => Some((SERVICE, vec![name])),
                None => is_a_volumes.then(|| (VOLUME, Vec::from_iter(described("kubernetes.io/created-for/pv/name")))),
            },
        };
        ResourceOrigin {
            outlives_vms: resource.tags.with_prefix("k8s-io-etcd-").next().is_some(),
            ..tags.origin(resource)
        }
    }

    fn scope(&self, place: &Place) -> Option<String> {
        Some(ids::scope(place.account.as_deref()?))
    }

    fn delete(&self, &ResourceTarget { id, record, tags, .. }: &ResourceTarget) -> Option<Script> {
        let path = ResourcePath::parse(id.provider_id())?;
        let location = match path.location {
            Location::Zone(zone) => format!("--zone={zone}"),
            Location::Region(region) => format!("--region={region}"),
            Location::Global => "--global".into(),
        };
        let group = match id.kind() {
            ResourceKind::Disk => "disks",
            ResourceKind::Address => "addresses",
            ResourceKind::LoadBalancer => "forwarding-rules",
            ResourceKind::Interface => return None,
        };
        let gcloud = |verb, last: &str| {
            command(&["gcloud", "compute", group, verb, path.name, "--project", path.project, &location, last])
        };
        let field = |name| gcloud("describe", &format!("--format=value({name})"));
        let labels: Vec<String> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();

        let mut script = Script {
            guards: vec![
                prints(&field("id"), &record.incarnation),
                prints(&field("users"), ""),
                prints(&field("labels"), &labels.join(";")),
            ],
            commands: Vec::new(),
        };
        if id.kind() == ResourceKind::Disk {
            let name = format!("leftover-{}-{}", record.incarnation, path.name);
            let name = name[..name.floor_char_boundary(LONGEST_NAME)].trim_end_matches('-');
            script.commands.push(gcloud("snapshot", &format!("--snapshot-names={name}")));
        }
        script.commands.push(gcloud("delete", "--quiet"));
        Some(script)
    }
}
