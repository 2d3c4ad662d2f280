//! The kinds of object that the ledger reads. `Machine` and `MachineSet` are in several groups.

use model::classify::Owner;

use crate::owners::OWNERS;
use crate::resource_owners::{INGRESS, SERVICE, VOLUME};

const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectKind {
    Node,
    Pod,
    Owner(Owner),
    /// Cluster API's record of the VM behind a Machine.
    InfrastructureMachine,
    MachinePool,
    Group,
    Volume,
    Service,
    Ingress,
}

impl ObjectKind {
    pub fn holds_resources(self) -> bool {
        matches!(self, Self::Volume | Self::Service | Self::Ingress)
    }

    /// Most objects of the kind mean nothing to the ledger, and one that does can cease to.
    pub fn is_kept_only_sometimes(self) -> bool {
        matches!(self, Self::Pod | Self::Service)
    }
}

/// Each with its API group and its name.
fn all() -> impl Iterator<Item = (&'static str, &'static str, ObjectKind)> {
    let of_owners = OWNERS.iter().flat_map(|row| {
        let claims = row.owner.claims.map(|claims| (row.api_group, claims.name, ObjectKind::Owner(row.owner)));
        let pools = row.pool_kind.map(|name| (row.api_group, name, ObjectKind::MachinePool));
        [claims, Some((row.api_group, row.group_kind, ObjectKind::Group)), pools].into_iter().flatten()
    });
    let of_resources = [
        ("", VOLUME.name, ObjectKind::Volume),
        ("", SERVICE.name, ObjectKind::Service),
        ("networking.k8s.io", INGRESS.name, ObjectKind::Ingress),
    ];
    [("", "Node", ObjectKind::Node), ("", "Pod", ObjectKind::Pod)].into_iter().chain(of_owners).chain(of_resources)
}

/// Each one's API group and name.
pub fn kinds_read() -> impl Iterator<Item = (&'static str, &'static str)> {
    all().map(|(group, name, _)| (group, name))
}

pub fn full_names() -> Vec<String> {
    kinds_read().map(|(group, kind)| listed_as(group, kind)).collect()
}

pub fn kind(group: &str, name: &str) -> Option<ObjectKind> {
    let listed = all().find(|&(own_group, own_name, _)| (own_group, own_name) == (group, name)).map(|(.., kind)| kind);
    listed.or((group == INFRASTRUCTURE_GROUP && name.ends_with("Machine")).then_some(ObjectKind::InfrastructureMachine))
}

/// The resource's full name, such as `machines.cluster.x-k8s.io`.
pub fn listed_as(group: &str, kind: &str) -> String {
    format!("{}.{group}", plural(kind)).trim_end_matches('.').into()
}

/// What the API's paths call a kind.
pub fn plural(kind: &str) -> String {
    kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" }
}

/// The resources that a word of `--kinds`, or of an audit event, can mean.
pub fn kinds_named(word: &str) -> Vec<String> {
    let word = word.trim().to_lowercase();
    let (resource, named_group) =
        word.split_once('.').map_or((word.as_str(), None), |(name, group)| (name, Some(group)));
    let is_meant = |group: &str, kind: &str| {
        (kind.eq_ignore_ascii_case(resource) || plural(kind) == resource)
            && named_group.is_none_or(|named| named == group)
    };
    kinds_read().filter(|(group, kind)| is_meant(group, kind)).map(|(group, kind)| listed_as(group, kind)).collect()
}

pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}
