//! Disks, addresses and forwarding rules, as `gcloud` lists them, and as the API does for a whole project.

use formats::{Cause, Context, Excerpt, Lenient, Verdict};
use model::{ResourceId, ResourceKind};
use proto::{CloudResource, Place};
use serde_json::Value;

use crate::gcp::ids::{NAME, Path, ResourcePath, last_part, scope};
use crate::resources::{ListedResource, named_vms, size_gib, texts, usage};

const EVIDENCE: &[&str] = &[
    "id",
    "selfLink",
    "status",
    "users",
    "labels",
    "description",
    "creationTimestamp",
    "lastDetachTimestamp",
    "sizeGb",
    "type",
    "address",
    "addressType",
    "purpose",
    "IPAddress",
    "target",
    "backendService",
];
/// What the API calls one of each kind, and several.
pub const KINDS: [(&str, &str, ResourceKind); 3] = [
    ("disk", "disks", ResourceKind::Disk),
    ("address", "addresses", ResourceKind::Address),
    ("forwardingRule", "forwardingRules", ResourceKind::LoadBalancer),
];
/// An address for any other is a range or an endpoint that a service uses without being among its `users`.
const PLAIN_PURPOSES: [&str; 3] = ["", "GCE_ENDPOINT", "SHARED_LOADBALANCER_VIP"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let name = record.get("kind")?.as_str()?.strip_prefix("compute#")?;
    let &(one, several, kind) = KINDS.iter().find(|(one, ..)| name.starts_with(one))?;
    match &name[one.len()..] {
        "" => Some(read_sighting(record, kind, context)),
        "List" => {
            context.draft.cut_short("it is of one zone or region alone");
            Some(Ok(Verdict::Envelope))
        }
        "AggregatedList" => Some(read_page(record, several, kind, context)),
        _ => None,
    }
}

fn read_page(page: &Value, key: &str, kind: ResourceKind, context: &mut Context) -> Result<Verdict, Cause> {
    let locations = || page["items"].as_object().into_iter().flat_map(|locations| locations.values());
    locations().flat_map(|location| location.list(key)).for_each(|item| context.record(item));
    let has_warning = locations().any(|location| !matches!(location.text("warning.code"), "" | "NO_RESULTS_ON_PAGE"));
    if has_warning || !page.list("unreachables").is_empty() {
        context.draft.cut_short("a zone could not be listed");
    }
    context.draft.end_page(key, !page.text("nextPageToken").is_empty());
    context.draft.needs = Some("--scope gcp:PROJECT");
    let own_project =
        page.first_text(&["selfLink", "id"]).split_once("projects/").and_then(|(_, path)| path.split('/').next());
    if let Some(project) = own_project.or(context.options.loose_scope_in(NAME)) {
        context.draft.members(&scope(project), kind.listed_as());
    }
    Ok(Verdict::Envelope)
}

fn read_sighting(item: &Value, kind: ResourceKind, context: &mut Context) -> Result<Verdict, Cause> {
    let link = item.text("selfLink");
    let path = link.find("projects/").and_then(|start| ResourcePath::parse(&link[start..]));
    let id = path.and_then(|path| ResourceId::new(NAME, kind, path.whole));
    let (path, id) = path.zip(id).ok_or_else(|| item.unexpected("selfLink", "a resource's URL"))?;
    if let Some(declared) = context.options.loose_scope_in(NAME).filter(|&project| project != path.project) {
        return Err(Cause::OtherScope { found: path.project.into(), declared: declared.into() });
    }

    let (state, users) = (item.text("status"), item.list("users"));
    let purpose = item.text("purpose");
    let record = CloudResource {
        name: path.name.into(),
        tags: item.map("labels"),
        description: item.text("description").into(),
        state: state.into(),
        // A disk is `READY` whether it is attached or not.
        usage: usage(state == "IN_USE" || !users.is_empty(), matches!(state, "READY" | "RESERVED")),
        vms: named_vms(users.iter().map(|user| Path::parse(user.text(""))?.vm())),
        managed_by: if PLAIN_PURPOSES.contains(&purpose) { String::new() } else { purpose.into() },
        resource_type: last_part(item.first_text(&["type", "addressType", "loadBalancingScheme"])).into(),
        size_gib: size_gib(item, "sizeGb"),
        addresses: texts([item.first_text(&["address", "IPAddress"])]),
        created_at: item.time("creationTimestamp").map(Into::into),
        moved_at: item.time("lastDetachTimestamp").map(Into::into),
        incarnation: item.scalar("id"),
        without_tags: false,
    };
    let place = Place { account: path.project.into(), region: path.region().into(), network: String::new() };
    let listing = (scope(path.project), kind.listed_as());
    Ok(ListedResource { id, record, place }.add("gcp-resources", listing, &Excerpt::of(item, EVIDENCE), context))
}
