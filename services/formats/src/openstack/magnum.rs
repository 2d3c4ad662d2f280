//! Magnum's clusters. They name no server, only the stack that does.

use ledger::Subject;
use ledger::listing::CLUSTERS;
use ledger::vocabulary::{Reading, Role};
use proto::Resource;
use proto::sighted::What;
use serde_json::Value;

use crate::Cause;
use crate::context::{Context, Stamp, Verdict};
use crate::excerpt::Excerpt;
use crate::lenient::Lenient;
use crate::shell::command;

const FAMILY: &str = "magnum";
/// What stands in a scope for a label that the user has not given.
pub const UNNAMED: &str = "default";
const EVIDENCE: &[&str] =
    &["uuid", "name", "status", "stack_id", "cluster_id", "master_count", "node_count", "created_at"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let is_counted = |it: &Value| it.get("uuid").is_some() && it.get("node_count").is_some();
    if is_counted(record) {
        let is_node_group = record.get("role").is_some();
        return Some(if is_node_group { Ok(Verdict::Unrelated) } else { sight(record, context) });
    }
    let items = record.get("clusters").or(record.get("nodegroups"))?.as_array();
    let items = items.filter(|items| items.first().is_none_or(is_counted))?;
    if record.has("clusters") {
        context.draft.end_page(FAMILY, record.has("next"));
        context.draft.needs = Some("--scope magnum:default");
        if context.options.scope_in(FAMILY).is_some() {
            context.draft.members(&scope(context), CLUSTERS);
        }
    }
    items.iter().for_each(|item| context.record(item));
    Some(Ok(Verdict::Envelope))
}

/// A list does not say whose it is.
fn scope(context: &Context) -> String {
    format!("{FAMILY}:{}", context.options.scope_in(FAMILY).unwrap_or(UNNAMED))
}

fn sight(cluster: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    // From version 1.13 of the API, the stack's id is called `cluster_id`.
    let stack = cluster.get("stack_id").or(cluster.get("cluster_id"));
    let stack = stack
        .ok_or_else(|| cluster.unexpected("stack_id", "it, as `openstack coe cluster show` and the API give it"))?;
    let Some(stack) = stack.as_str().filter(|stack| !stack.is_empty()) else { return Ok(Verdict::Unrelated) };
    let record = Resource {
        api_group: FAMILY.into(),
        kind: "MagnumCluster".into(),
        name: cluster.first_text(&["name", "uuid"]).into(),
        cluster_id: stack.into(),
        ..Resource::default()
    };
    let stamp = Stamp { source: "magnum-clusters", scope: scope(context), ..Stamp::default() };
    context.sight(
        stamp,
        CLUSTERS,
        Subject::listed_cluster(stack),
        What::Resource(record.into()),
        &Excerpt::of(cluster, EVIDENCE),
    );
    Ok(Verdict::Used)
}

pub fn reading(record: &Resource) -> Option<Reading> {
    let inspect = || command(&["openstack", "coe", "cluster", "show", &record.name]);
    (record.api_group == FAMILY).then(|| Reading {
        cluster: Some(record.cluster_id.clone()),
        cluster_name: Some(record.name.clone()),
        ..Reading::new(Role::Cluster { read_as: None }, CLUSTERS, inspect())
    })
}
