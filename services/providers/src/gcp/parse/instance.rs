//! Instances, as `gcloud` lists them, and as the API does for a zone or a whole project.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::Subject;
use model::listing::VMS;
use proto::attachment::Kind;
use proto::sighted::What;
use proto::{Attachment, State, Vm};
use serde_json::Value;

use crate::attachment::{attachment, in_order};
use crate::gcp::ids::{NAME, Path, last_part, scope};
use crate::gcp::labels;

const EVIDENCE: &[&str] = &["id", "selfLink", "status", "machineType", "creationTimestamp", "lastStartTimestamp"];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    Some(match record.get("kind")?.as_str()?.strip_prefix("compute#")? {
        "instance" => read_sighting(record, context),
        "instanceList" => end_page(record, context),
        "instanceAggregatedList" => {
            for zone in record["items"].as_object().into_iter().flat_map(|zones| zones.values()) {
                zone.list("instances").iter().for_each(|instance| context.record(instance));
                if !matches!(zone.text("warning.code"), "" | "NO_RESULTS_ON_PAGE") {
                    context.draft.cut_short("a zone could not be listed");
                }
            }
            end_page(record, context)
        }
        _ => Ok(Verdict::Unrelated),
    })
}

fn read_sighting(instance: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let path = Path::parse(instance.text("selfLink"));
    let (path, subject) =
        path.zip(path.and_then(Path::vm)).ok_or_else(|| instance.unexpected("selfLink", "an instance's URL"))?;
    if let Some(declared) = context.options.loose_scope_in(NAME).filter(|&project| project != path.project) {
        return Err(Cause::OtherScope { found: path.project.into(), declared: declared.into() });
    }
    let interfaces = instance.list("networkInterfaces").iter();
    let addresses = interfaces.flat_map(|interface| {
        [interface.text("networkIP")]
            .into_iter()
            .chain(interface.list("accessConfigs").iter().map(|access| access.text("natIP")))
    });
    let vm = Vm {
        state: state(instance.text("status")).into(),
        incarnation: instance.scalar("id"),
        tags: labels::of(instance),
        addresses: addresses.filter(|address| !address.is_empty()).map(String::from).collect(),
        instance_type: last_part(instance.text("machineType")).into(),
        launched_at: instance.time("creationTimestamp").map(Into::into),
        started_at: instance.time("lastStartTimestamp").map(Into::into),
        attachments: attachments(instance),
        ..Vm::default()
    };
    let evidence = Excerpt::of(instance, EVIDENCE).and("labels", vm.tags.clone());
    let stamp = Stamp {
        source: "gcp-instances",
        place: Some(path.place(instance)),
        scope: scope(path.project),
        ..Stamp::default()
    };
    context.add_sighting(stamp, VMS, subject, What::Vm(vm.into()), &evidence);
    Ok(Verdict::Used)
}

/// An interface is a part of its VM, and no record says whether an address is reserved.
pub fn attachments(instance: &Value) -> Vec<Attachment> {
    let disks = instance.list("disks").iter().map(|disk| {
        let source = disk.text("source");
        let path = source.find("projects/").map_or(source, |start| &source[start..]);
        attachment(Kind::Disk, path, disk.scalar("deviceName"), disk.at("autoDelete"))
    });
    let addresses = instance.list("networkInterfaces").iter().flat_map(|interface| {
        let public = interface.list("accessConfigs").iter();
        public.map(|access| attachment(Kind::Address, access.text("natIP"), interface.scalar("name"), &Value::Null))
    });
    in_order(disks.chain(addresses))
}

/// A deleted VM is not listed, so none of these is an end; not even `TERMINATED`.
fn state(status: &str) -> State {
    match status {
        "PENDING" | "PROVISIONING" | "STAGING" | "REPAIRING" => State::Provisioning,
        "RUNNING" | "PENDING_STOP" => State::Running,
        "STOPPING" | "DEPROVISIONING" | "STOPPED" | "SUSPENDING" | "SUSPENDED" | "TERMINATED" => State::Stopped,
        _ => State::Unspecified,
    }
}

fn end_page(page: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    context.draft.end_page("instances", !page.text("nextPageToken").is_empty());
    context.draft.needs = Some("--scope gcp:PROJECT");
    if !page.list("unreachables").is_empty() {
        context.draft.cut_short("a zone could not be listed");
    }
    let link = page.first_text(&["selfLink", "id"]).split_once("projects/").map_or("", |(_, link)| link);
    match (&link.split('/').collect::<Vec<_>>()[..], context.options.loose_scope_in(NAME)) {
        // One zone's list must end nothing in another.
        (&[project, "zones", zone, ..], _) => {
            let own = format!("{}/{zone}", scope(project));
            context.draft.narrow(
                &scope(project),
                &own,
                VMS,
                |member| matches!(member, Subject::Vm(vm) if Path::of(vm).is_some_and(|path| path.zone == zone)),
            );
        }
        _ if page["kind"] == "compute#instanceList" => context.draft.cut_short("it does not say which zone it is of"),
        (&[project, _, ..], _) | (_, Some(project)) => _ = context.draft.members(&scope(project), VMS),
        _ => {}
    }
    Ok(Verdict::Envelope)
}
