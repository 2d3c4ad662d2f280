//! How a sentence names things.

use model::classify::Group;
use model::listing::{Completeness, Series};
use model::{ClaimSummary, ClusterSummary, ResourceSummary, VmSummary};

/// Such as `aws:i-0abc (web-1)`.
pub fn vm_label(VmSummary { id, name }: &VmSummary) -> String {
    match name {
        Some(name) if !id.ends_with(name.as_str()) => format!("{id} ({name})"),
        _ => id.to_string(),
    }
}

/// Such as `Machine web-1`.
pub fn claim_label(claim: &ClaimSummary) -> String {
    format!("{} {}", claim.kind, claim.name)
}

/// Such as `cluster prod`.
pub fn cluster_label(cluster: &ClusterSummary) -> String {
    format!("{} {}", cluster.kind.to_lowercase(), cluster.name)
}

/// Such as `MachineSet workers`.
pub fn group_label(group: &Group) -> String {
    format!("{} {}", group.kind, group.name)
}

/// Such as `the complete listing of nodes in kubernetes:prod`.
pub fn series_label(series: &Series) -> String {
    let (before, after) = match series.completeness {
        Completeness::Complete => ("the complete", ""),
        Completeness::Undeclared if series.is_undated => ("a", " (dated only by its file)"),
        Completeness::Undeclared => ("a", " (not declared complete)"),
        Completeness::Partial => ("a partial", ""),
    };
    format!("{before} listing of {} in {}{after}", series.kind, series.scope)
}

/// Such as `disk vol-0abc (data)`.
pub fn resource_label(ResourceSummary { id, name }: &ResourceSummary) -> String {
    let (noun, provider_id) = (id.kind().noun(), id.provider_id());
    match name {
        Some(name) if !provider_id.contains(name.as_str()) => format!("{noun} {provider_id} ({name})"),
        _ => format!("{noun} {provider_id}"),
    }
}
