//! Magnum's clusters. They name no server, only the stack that does.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::ClaimId;
use model::listing::CLUSTERS;
use proto::Resource;
use proto::sighted::What;
use serde_json::Value;

use crate::openstack::ids::UNNAMED;
use crate::openstack::meaning::MAGNUM;

const EVIDENCE: &[&str] =
    &["uuid", "name", "status", "stack_id", "cluster_id", "master_count", "node_count", "created_at"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_counted = |record: &Value| record.get("uuid").is_some() && record.get("node_count").is_some();
    if is_counted(record) {
        let is_node_group = record.get("role").is_some();
        return Some(if is_node_group { Ok(Verdict::Unrelated) } else { read_sighting(record, context) });
    }
    let items = record.get("clusters").or(record.get("nodegroups"))?.as_array();
    let items = items.filter(|items| items.first().is_none_or(is_counted))?;
    if record.has("clusters") {
        context.draft.end_page(MAGNUM, record.has("next"));
        context.draft.needs = Some("--scope magnum:default");
        if context.options.scope_in(MAGNUM).is_some() {
            context.draft.members(&scope(context), CLUSTERS);
        }
    }
    items.iter().for_each(|item| context.record(item));
    Some(Ok(Verdict::Envelope))
}

/// A list does not say whose it is.
fn scope(context: &Context) -> String {
    format!("{MAGNUM}:{}", context.options.scope_in(MAGNUM).unwrap_or(UNNAMED))
}

fn read_sighting(cluster: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    // From version 1.13 of the API, the stack's id is called `cluster_id`.
    let stack = cluster.get("stack_id").or(cluster.get("cluster_id"));
    let stack = stack
        .ok_or_else(|| cluster.unexpected("stack_id", "it, as `openstack coe cluster show` and the API give it"))?;
    let Some(stack) = stack.as_str().filter(|stack| !stack.is_empty()) else { return Ok(Verdict::Unrelated) };
    let is_being_deleted = matches!(cluster.text("status"), "DELETE_IN_PROGRESS" | "DELETE_FAILED");
    let record = Resource {
        api_group: MAGNUM.into(),
        kind: "MagnumCluster".into(),
        name: cluster.first_text(&["name", "uuid"]).into(),
        cluster_id: stack.into(),
        phase: if is_being_deleted { cluster.text("status").into() } else { String::new() },
        dying: is_being_deleted,
        ..Resource::default()
    };
    let stamp = Stamp { source: "magnum-clusters", scope: scope(context), ..Stamp::default() };
    context.add_sighting(
        stamp,
        CLUSTERS,
        ClaimId::of_cluster(stack),
        What::Resource(record.into()),
        &Excerpt::of(cluster, EVIDENCE),
    );
    Ok(Verdict::Used)
}
