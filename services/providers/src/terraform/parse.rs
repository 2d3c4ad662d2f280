//! A state file, and the output of `show -json`. Both have secrets in clear text, so only chosen fields are looked at.

use formats::{Cause, Context, Excerpt, Format, Formats, Lenient, Stamp, Verdict};
use model::{ClaimId, known};
use proto::sighted::What;
use proto::{Resource, ResourceUse};
use serde_json::{Value, json};

use super::ids::{self, ACCOUNT, CLAIM, DEPOSED, LINEAGE, MODULE, NAME, REGION, VM_NAME};
use super::types::{self, ATTRIBUTES, Held};

pub const FORMAT: Format = Format { read, ..Format::NONE };
pub const STATES: Formats = Formats(&[FORMAT]);

/// One of the things that a state has made.
struct Object<'a> {
    address: String,
    /// Empty for the root module.
    module: &'a str,
    resource_type: &'a str,
    attributes: &'a Value,
    is_tainted: bool,
    is_deposed: bool,
}

fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let has = |key: &str| record.get(key).is_some();
    let is_state = has("lineage") && has("serial");
    let is_shown = record["format_version"].is_string() && (has("terraform_version") || record.as_object()?.len() == 1);
    let unusable = |why| Some(Err(Cause::Unusable(why)));
    let objects = if has("encrypted_data") && has("encryption_version") {
        return unusable(
            "this state is encrypted; import the output of `tofu show -json`, with --scope terraform:NAME",
        );
    } else if !is_state && !is_shown {
        return None;
    } else if has("planned_values") {
        return unusable("this is a plan, and says only what might be; import the output of `terraform state pull`");
    } else if has("backend") || context.file().ends_with(".backup") {
        // The one only says where the state is, and the other has what the last run destroyed.
        return Some(Ok(Verdict::Unrelated));
    } else if is_shown {
        shown_objects(record.at("values.root_module"))
    } else if record.number("version") == Some(4) {
        record.list("resources").iter().flat_map(stored_objects).collect()
    } else {
        return unusable("this state is not of version 4; import the output of a current `terraform state pull`");
    };
    let lineage = record.text("lineage");
    let Some(label) = context.options.scope_in(NAME).or(known(lineage)) else {
        return unusable("the output of `show -json` does not say which state it is of; add --scope terraform:NAME");
    };
    let scope = ids::scope(label);
    context.draft.is_enveloped = true;
    context.draft.members(&scope, CLAIM.listed_as);
    for object in objects {
        let verdict = add(&object, &scope, lineage, context);
        context.count(Ok(verdict));
    }
    Some(Ok(Verdict::Envelope))
}

/// A data source has the same type as a resource, and owns nothing.
fn is_managed(resource: &Value) -> bool {
    !matches!(resource.text("mode"), "data" | "ephemeral")
}

fn stored_objects(resource: &Value) -> impl Iterator<Item = Object<'_>> {
    let (module, resource_type) = (resource.text("module"), resource.text("type"));
    resource.list("instances").iter().filter(|_| is_managed(resource)).map(move |instance| {
        let index =
            instance.get("index_key").filter(|key| !key.is_null()).map(|key| format!("[{key}]")).unwrap_or_default();
        let address = format!("{module}.{resource_type}.{}{index}", resource.text("name"));
        Object {
            address: address.trim_start_matches('.').into(),
            module,
            resource_type,
            attributes: instance.get("attributes").unwrap_or(&instance["attributes_flat"]),
            is_tainted: instance["status"] == "tainted",
            is_deposed: instance.has("deposed"),
        }
    })
}

fn shown_objects(module: &Value) -> Vec<Object<'_>> {
    let own = module.list("resources").iter().filter(|resource| is_managed(resource)).map(|resource| Object {
        address: resource.text("address").into(),
        module: module.text("address"),
        resource_type: resource.text("type"),
        attributes: &resource["values"],
        is_tainted: resource["tainted"] == true,
        is_deposed: resource.has("deposed_key"),
    });
    own.chain(module.list("child_modules").iter().flat_map(shown_objects)).collect()
}

fn add(object: &Object, scope: &str, lineage: &str, context: &mut Context) -> Verdict {
    let Object { address, module, attributes, .. } = object;
    let (provider_id, handle) = match types::held_by(object.resource_type, attributes) {
        Some(Held::Vm(provider_id)) => (provider_id, None),
        Some(Held::Resource(handle)) => (String::new(), Some(handle)),
        None => return Verdict::Unrelated,
    };
    let mut arn = attributes.text("arn").split(':').skip(3);
    let labels = [
        (LINEAGE, lineage),
        (MODULE, module),
        (VM_NAME, if provider_id.starts_with("proxmox:") { attributes.text("name") } else { "" }),
        (REGION, arn.next().unwrap_or_default()),
        (ACCOUNT, arn.next().unwrap_or_default()),
    ];
    // One address holds two while the object that it has replaced is still there.
    let id = ClaimId::new(&format!("{scope}/{lineage}/{address}/{}", handle.as_ref().unwrap_or(&provider_id)));
    let record = Resource {
        api_group: NAME.into(),
        kind: CLAIM.name.into(),
        namespace: context.file().into(),
        name: address.clone(),
        cluster_id: scope.into(),
        provider_id,
        instance_id: attributes.text("id").into(),
        site: context.options.site.clone().unwrap_or_default(),
        labels: labels
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
        phase: if object.is_deposed {
            DEPOSED
        } else if object.is_tainted {
            "tainted"
        } else {
            ""
        }
        .into(),
        uses: handle.map(|handle| ResourceUse { handles: vec![handle], ..ResourceUse::default() }),
        ..Resource::default()
    };
    let stamp = Stamp { source: "terraform-state", scope: scope.into(), ..Stamp::default() };
    let evidence = json!({"address": address, "attributes": Excerpt::of(*attributes, ATTRIBUTES)});
    context.add_sighting(stamp, CLAIM.listed_as, id, What::Resource(record.into()), &evidence);
    Verdict::Used
}
