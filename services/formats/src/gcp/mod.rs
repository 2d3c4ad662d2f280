//! Google Cloud: Compute Engine's instances and audit log, and Pub/Sub's envelope. A VM's id is its name, which comes back.

mod audit;
mod commands;
mod instance;
mod labels;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ledger::Subject;
use ledger::vocabulary::{Provider, Reuse};
use proto::Place;
use serde_json::Value;

use crate::Cause;
use crate::context::{Context, Verdict};
use crate::lenient::Lenient;
use crate::source::{Screen, Source};
pub use instance::read as read_instances;

pub const SOURCE: Source = Source {
    lists: &["entries", "items"],
    read: |record, context| {
        audit::read(record, context).or_else(|| instance::read(record, context)).or_else(|| envelope(record, context))
    },
    screens: &[Screen {
        words: &["NAME", "ZONE", "MACHINE_TYPE"],
        command: "CLOUDSDK_COMPUTE_ALLOW_PARTIAL_ERROR=false gcloud compute instances list --format=json",
    }],
    provider: Some(PROVIDER),
    provider_id: |scheme, parts, _| match (scheme, parts) {
        ("gce", &[project, zone, name]) => Path { project, zone, name }.subject(),
        _ => None,
    },
    origin: |vm, origin| if vm.vm.prefix() == PROVIDER.name { labels::origin(vm) } else { origin },
    scope: |vm, _| Some(scope(Path::of(vm)?.project)),
    ..Source::SILENT
};

const PROVIDER: Provider = Provider {
    reuse: Reuse::Name,
    verb: "delete",
    commands: commands::COMMANDS,
    is_reserved_tag: labels::is_metadata,
    ..Provider::named("gcp")
};

#[derive(Clone, Copy)]
struct Path<'a> {
    project: &'a str,
    zone: &'a str,
    name: &'a str,
}

impl<'a> Path<'a> {
    /// From a resource's name, or its URL.
    fn parse(text: &'a str) -> Option<Self> {
        match text.rsplit('/').take(6).collect::<Vec<_>>()[..] {
            [name, "instances", zone, "zones", project, "projects"] => Some(Self { project, zone, name }),
            _ => None,
        }
    }

    fn of(vm: &'a Subject) -> Option<Self> {
        let (project, rest) = vm.local().split_once('/')?;
        rest.split_once('/').map(|(zone, name)| Self { project, zone, name })
    }

    fn subject(self) -> Option<Subject> {
        let parts = [self.project, self.zone, self.name];
        Subject::vm(PROVIDER.name, &parts.join("/")).filter(|_| !parts.contains(&""))
    }

    fn place(self, instance: &Value) -> Place {
        let network = instance.list("networkInterfaces").first().map_or("", |it| last_part(it.text("network")));
        let region = self.zone.rsplit_once('-').map_or(self.zone, |(region, _)| region);
        Place { account: self.project.into(), region: region.into(), network: network.into() }
    }
}

fn last_part(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}

fn scope(project: &str) -> String {
    format!("{}:{project}", PROVIDER.name)
}

fn envelope(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(error) = record.get("error").filter(|error| error["code"].is_number()) {
        return Some(Err(Cause::ErrorBody(format!("{} {}", error["code"], error.text("message")))));
    }
    // A function that Pub/Sub triggers gets the message alone.
    let message = record.get("message").filter(|it| it.is_object()).unwrap_or(record);
    let is_marked = ["messageId", "message_id", "publishTime"].iter().any(|mark| message.get(mark).is_some());
    if message["data"].is_string() && (is_marked || message.text("@type").ends_with("PubsubMessage")) {
        let data = STANDARD.decode(message.text("data"));
        let malformed = |error: base64::DecodeError| Cause::Malformed { syntax: "base64", problem: error.to_string() };
        return Some(data.map_err(malformed).and_then(|entry| context.nested(&entry)));
    }
    record.get("entries").is_some_and(Value::is_array).then_some(Ok(Verdict::Envelope))
}
