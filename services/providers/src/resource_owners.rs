//! Which controller has made a resource. Each cloud spells the tags in its own way, and the rules are the same on all.

use model::classify::{ClaimKind, ResourceDescription, ResourceOrigin};
use model::{ClusterId, ResourceKind, known};

pub const VOLUME: ClaimKind =
    ClaimKind { name: "PersistentVolume", listed_as: "persistentvolumes", is_managed_remotely: false };
pub const SERVICE: ClaimKind = ClaimKind { name: "Service", listed_as: "services", is_managed_remotely: false };
pub const INGRESS: ClaimKind =
    ClaimKind { name: "Ingress", listed_as: "ingresses.networking.k8s.io", is_managed_remotely: false };

/// What a resource's tags say, in no cloud's spelling.
#[derive(Default)]
pub struct ResourceTags<'a> {
    pub name: Option<&'a str>,
    /// The cluster that a tag says owns it.
    pub owned_by: Option<&'a str>,
    /// The cluster that another tag names.
    pub member_of: Option<&'a str>,
    /// The kind of record that it was made for, and the names of those records.
    pub made_for: Option<(ClaimKind, Vec<&'a str>)>,
}

impl ResourceTags<'_> {
    pub fn origin(self, resource: &ResourceDescription) -> ResourceOrigin {
        let (claims, names) = self.made_for.unzip();
        let made_by = match (claims, resource.id.kind()) {
            (Some(VOLUME), _) => Some("a storage driver of Kubernetes"),
            (Some(_), _) => Some("a load balancer controller of Kubernetes"),
            // A VM's own disks and interfaces are often given all of its tags.
            (None, ResourceKind::Address | ResourceKind::LoadBalancer) => {
                self.owned_by.and(Some("a controller of its cluster"))
            }
            (None, ResourceKind::Disk | ResourceKind::Interface) => None,
        };
        // A cloud controller calls a load balancer after its Service's uid, and an old volume knows its disk by name alone.
        let own_name =
            known(&resource.record.name).filter(|_| claims.is_some() || resource.id.kind() == ResourceKind::Disk);
        let names = names.into_iter().flatten().chain(own_name);
        ResourceOrigin {
            name: self.name.map(String::from),
            cluster: self.owned_by.or(self.member_of).map(ClusterId::new),
            made_by,
            claims,
            claim_names: names.map(String::from).collect(),
            is_held_by_service: !resource.record.managed_by.is_empty(),
            ..ResourceOrigin::default()
        }
    }
}
