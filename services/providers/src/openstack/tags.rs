use model::classify::{Description, Origin};

use crate::owner_tags::OwnerTags;

pub const PREFIXES: &[&str] = &["openshiftClusterID"];

/// Cluster API puts no tag on a server, and only calls it after its Machine.
pub fn origin(vm: &Description) -> Origin {
    let tags = OwnerTags { name: vm.name, owned_by: vm.tag("openshiftClusterID"), ..OwnerTags::default() };
    Origin { claim_name: vm.name.map(String::from), ..tags.origin(vm) }
}
