//! Servers, as the API lists them and as the `openstack` command does.

use std::collections::BTreeMap;

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::known;
use model::listing::VMS;
use proto::sighted::What;
use proto::{Place, State, Vm};
use serde_json::Value;

use super::nova;
use crate::openstack::ids::{self, NAME, vm};

/// User data and the admin's password are not among them.
const EVIDENCE: &[&str] = &[
    "id",
    "name",
    "status",
    "tenant_id",
    "project_id",
    "user_id",
    "created",
    "OS-EXT-STS:task_state",
    "Task State",
    "addresses",
    "networks",
    "metadata",
    "properties",
];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if record.get("servers").is_some_and(Value::is_array) && !record.has("openapi") {
        return Some(end_page(record, context));
    }
    let server = record.get("server").unwrap_or(record);
    // Networks, ports and volumes have an id and a status too. A server in a cell that is down has little else.
    let own_keys = ["addresses", "networks", "flavor", "Power State", "OS-EXT-STS:vm_state"];
    let is_stub = server["status"] == "UNKNOWN" && server.has("tenant_id");
    let is_server = server.has("id") && server.has("status") && (is_stub || own_keys.iter().any(|key| server.has(key)));
    is_server.then(|| read_sighting(server, context))
}

pub fn read_sighting(server: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let subject = vm(server.text("id")).ok_or_else(|| server.unexpected("id", "a server's UUID"))?;
    let (status, task) =
        (server.text("status"), server.first_text(&["OS-EXT-STS:task_state", "Task State", "taskstate"]));
    let state = nova::state(status, task);
    if state == State::Terminated {
        context.draft.cut_short("only a list of changes has deleted servers");
    }
    let (declared, project) =
        (declared_place(context), server.first_text(&["tenant_id", "project_id", "Project ID", "projectid"]));
    if !project.is_empty() && !declared.account.is_empty() && project != declared.account {
        return Err(Cause::OtherScope { found: project.into(), declared: declared.account });
    }
    let place = if project.is_empty() { declared } else { Place { account: project.into(), ..declared } };

    let tags = ["metadata", "properties"].into_iter().find(|field| server.has(field));
    let flavor = server.first_text(&["flavor.original_name", "flavor.name", "flavor", "Flavor Name", "flavorname"]);
    let record = Vm {
        state: state.into(),
        soft_deleted: nova::is_soft_deleted(status, task),
        name: server.scalar("name"),
        tags: tags.map(|field| metadata(server.at(field))).unwrap_or_default(),
        without_tags: tags.is_none(),
        addresses: nova::addresses(server.at(if server.has("addresses") { "addresses" } else { "networks" })),
        instance_type: flavor.split(" (").next().unwrap_or(flavor).into(),
        key_name: server.scalar("key_name"),
        system_uuid: subject.local().into(),
        launched_at: ["created", "Created At", "createdat"].iter().find_map(|field| server.time(field)).map(Into::into),
        ended_at: server.time("OS-SRV-USG:terminated_at").filter(|_| state == State::Terminated).map(Into::into),
        owner: server.first_text(&["user_id", "User ID", "userid"]).into(),
        host: server.first_text(&["OS-EXT-SRV-ATTR:host", "host"]).into(),
        attachments: nova::attachments(server),
        image: server.first_text(&["image.id", "Image ID"]).into(),
        ..Vm::default()
    };
    let scope = scope(&place).unwrap_or_else(|| format!("{NAME}:"));
    let stamp = Stamp { source: "nova-servers", place: Some(place), scope, ..Stamp::default() };
    context.add_sighting(stamp, VMS, subject, What::Vm(record.into()), &Excerpt::of(server, EVIDENCE));
    Ok(Verdict::Used)
}

/// An object; or as text, `a='b', c='d'` from an old client and `{'a': 'b'}` in CSV.
fn metadata(value: &Value) -> BTreeMap<String, String> {
    let Some(text) = value.as_str() else { return value.map("") };
    let pairs = text.trim_matches(['{', '}']).trim_end_matches('\'').split("', ");
    let pairs =
        pairs.filter_map(|pair| pair.split_once("': ").filter(|_| text.starts_with('{')).or(pair.split_once('=')));
    pairs.map(|(key, value)| (key.trim_matches('\'').into(), value.trim_matches('\'').into())).collect()
}

fn end_page(page: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    context.draft.end_page("servers", nova::has_next(page.list("servers_links")));
    context.draft.needs = Some("--scope openstack:PROJECT-ID/REGION");
    if let Some(scope) = scope(&declared_place(context)) {
        context.draft.members(&scope, VMS);
    }
    Ok(Verdict::Envelope)
}

pub fn scope(place: &Place) -> Option<String> {
    Some(ids::scope(known(&place.account)?, known(&place.region)))
}

/// From `PROJECT`, `PROJECT/REGION` or `/REGION`.
pub fn declared_place(context: &Context) -> Place {
    let declared = context.options.loose_scope_in(NAME).unwrap_or_default();
    let (project, region) = declared.split_once('/').unwrap_or((declared, ""));
    Place { account: project.into(), region: region.into(), ..Place::default() }
}
