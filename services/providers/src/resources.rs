//! What the providers' parsers of disks, addresses, interfaces and load balancers have in common.

use formats::{Context, Lenient, Stamp, Verdict};
use model::{ResourceId, VmId};
use proto::cloud_resource::{AttachedVm, Usage};
use proto::sighted::What;
use proto::{CloudResource, Place};
use serde::Serialize;
use serde_json::Value;

/// One resource of a listing.
pub struct ListedResource {
    pub id: ResourceId,
    pub record: CloudResource,
    pub place: Place,
}

impl ListedResource {
    /// Adds it to the listing of this kind in the scope.
    pub fn add(
        self,
        source: &'static str,
        (scope, kind): (String, &str),
        excerpt: &impl Serialize,
        context: &mut Context,
    ) -> Verdict {
        let stamp = Stamp { source, place: Some(self.place), scope, ..Stamp::default() };
        context.add_sighting(stamp, kind, self.id, What::CloudResource(self.record.into()), excerpt);
        Verdict::Used
    }
}

/// What is neither, such as a disk that is still being made, is left unspecified.
pub fn usage(is_in_use: bool, is_unused: bool) -> i32 {
    match (is_in_use, is_unused) {
        (true, _) => Usage::InUse,
        (false, true) => Usage::Unused,
        (false, false) => Usage::Unspecified,
    }
    .into()
}

/// In order of id, since a sighting that differs is stored again. XML has the flag as text.
pub fn attached_vms<'a, N: Lenient + 'a>(vms: impl IntoIterator<Item = (Option<VmId>, &'a N)>) -> Vec<AttachedVm> {
    let attached = |(vm, flag): (Option<VmId>, &N)| {
        Some(AttachedVm { vm: vm?.into(), delete_on_termination: flag.scalar("").parse().ok() })
    };
    let mut all: Vec<AttachedVm> = vms.into_iter().filter_map(attached).collect();
    all.sort_by(|one, other| one.vm.cmp(&other.vm));
    all.dedup_by(|one, other| one.vm == other.vm);
    all
}

/// Of VMs of which the record says no more.
pub fn named_vms(vms: impl IntoIterator<Item = Option<VmId>>) -> Vec<AttachedVm> {
    attached_vms(vms.into_iter().map(|vm| (vm, &Value::Null)))
}

pub fn size_gib(record: &impl Lenient, path: &str) -> u32 {
    record.number(path).and_then(|size| size.try_into().ok()).unwrap_or_default()
}

/// Those of the texts that are not empty.
pub fn texts<'a>(all: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    all.into_iter().filter(|text| !text.is_empty()).map(String::from).collect()
}
