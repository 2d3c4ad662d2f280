//! A stack's resources. Magnum puts no tag on its servers, so these are the only exact link to their cluster.

use formats::{Cause, Context, Excerpt, Held, Lenient, Options, Stamp, Verdict};
use model::ClaimId;
use proto::Resource;
use proto::sighted::What;
use serde_json::Value;

use crate::openstack::meaning::{HEAT, SERVER};

const EVIDENCE: &[&str] = &[
    "resource_name",
    "resource_type",
    "physical_resource_id",
    "resource_status",
    "resource_status_reason",
    "creation_time",
    "parent_resource",
    "stack_name",
    "links",
];

/// Of a list that may have been asked for with any depth.
pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    read_with(record, context, sight_and_check_depth)
}

/// Of one that is known to reach two stacks down.
pub fn read_nested(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    read_with(record, context, sight_all)
}

fn read_with(
    record: &Value,
    context: &mut Context,
    sight: fn(&[Held], &mut Context),
) -> Option<Result<Verdict, Cause>> {
    let is_resource =
        |record: &Value| record.get("resource_name").is_some() && record.get("physical_resource_id").is_some();
    if is_resource(record) {
        if !record.has("resource_type") || stack(record, context.options).name.is_empty() {
            return Some(Err(record.unexpected("stack_name", "its type and its stack; ask with --nested-depth 2")));
        }
        context.hold(HEAT, Excerpt::of(record, EVIDENCE), sight);
        return Some(Ok(Verdict::Used));
    }
    let resources =
        record.get("resources")?.as_array().filter(|resources| resources.first().is_none_or(is_resource))?;
    context.draft.is_enveloped = true;
    begin_listing(context);
    resources.iter().for_each(|resource| context.record(resource));
    Some(Ok(Verdict::Envelope))
}

/// So that there is one even if the stack has no server.
fn begin_listing(context: &mut Context) {
    context.draft.needs = Some("--scope heat:STACK-ID");
    if let Some(stack) = context.options.scope_in(HEAT) {
        context.draft.members(&scope(stack), SERVER.listed_as);
    }
}

fn scope(stack: &str) -> String {
    format!("{HEAT}:{stack}")
}

#[derive(Clone, Copy, PartialEq)]
struct Stack<'a> {
    name: &'a str,
    /// The command line gives none, and then the name stands in.
    id: &'a str,
}

fn stack<'a>(resource: &'a Value, options: &'a Options) -> Stack<'a> {
    let link = resource.list("links").iter().find(|link| link["rel"] == "stack");
    let linked = link.and_then(|link| link.text("href").split_once("/stacks/")?.1.split_once('/'));
    let name = resource.get("stack_name").and_then(Value::as_str).or(options.scope_in(HEAT)).unwrap_or_default();
    linked.map_or(Stack { name, id: name }, |(name, id)| Stack { name, id })
}

fn sight_all(resources: &[Held], context: &mut Context) {
    let all = || resources.iter().map(|held| &held.record);
    let mut tops: Vec<Stack> = all()
        .filter(|resource| !resource.has("parent_resource"))
        .map(|resource| stack(resource, context.options))
        .collect();
    tops.sort_by_key(|top| (top.name.len(), top.id));
    tops.dedup();
    // A nested stack's name begins with that of the stack above it.
    let top_of = |own: Stack<'_>| {
        let is_above =
            |top: &&Stack| own.name.strip_prefix(top.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
        let name = own.name.split("-kube_").next().unwrap_or(own.name);
        tops.iter().find(is_above).map_or((name.to_owned(), name.to_owned()), |top| (top.name.into(), top.id.into()))
    };

    for held in
        resources.iter().filter(|held| is_server(&held.record) && held.record["resource_status"] != "DELETE_COMPLETE")
    {
        let server = context.recall(held);
        let own = stack(server, context.options);
        let (top_name, top_id) = top_of(own);
        let (name, id) = (server.scalar("resource_name"), server.text("physical_resource_id"));
        let record = Resource {
            api_group: HEAT.into(),
            kind: SERVER.name.into(),
            namespace: top_name,
            name: format!("{}/{name}", own.name),
            cluster_id: context.options.scope_in(HEAT).map_or(top_id, String::from),
            instance_id: id.into(),
            created_at: server.time("creation_time").map(Into::into),
            phase: server.text("resource_status").into(),
            message: if id.is_empty() { server.text("resource_status_reason").into() } else { String::new() },
            dying: server.text("resource_status").starts_with("DELETE_"),
            ..Resource::default()
        };
        let stamp = Stamp { source: "heat-resources", scope: scope(&record.cluster_id), ..Stamp::default() };
        let subject = ClaimId::new(&format!("{HEAT}/{}/{name}", own.id));
        context.add_sighting(stamp, SERVER.listed_as, subject, What::Resource(record.into()), server);
    }
}

fn sight_and_check_depth(resources: &[Held], context: &mut Context) {
    if resources.iter().any(|held| is_server(&held.record)) {
        sight_all(resources, context);
    } else if has_only_empty_groups(resources) {
        begin_listing(context);
    } else {
        context.draft.cut_short("it has no server; Magnum's lie two stacks down");
        context.remark("a stack's resources had no server among them; ask for them with a nested depth of 2");
    }
}

fn is_server(resource: &Value) -> bool {
    resource["resource_type"] == "OS::Nova::Server"
}

/// As a node group has that is scaled to nothing. The command prints `stack_name` only if it looks at least one stack
/// down, where a group's members are. The API's answer does not show how far it has looked.
fn has_only_empty_groups(resources: &[Held]) -> bool {
    let all = || resources.iter().map(|held| &held.record);
    let mut groups = all().filter(|resource| resource["resource_type"] == "OS::Heat::ResourceGroup").peekable();
    let is_empty = |group: &Value| {
        let own_stack = format!("{}-{}-", group.text("stack_name"), group.text("resource_name"));
        group.has("stack_name") && !all().any(|resource| resource.text("stack_name").starts_with(&own_stack))
    };
    groups.peek().is_some() && groups.all(is_empty)
}
