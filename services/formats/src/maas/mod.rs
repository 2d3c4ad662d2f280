//! MAAS: its machines and its event log. A `system_id` names a slot, which has one life after another.

mod event;
mod machine;

use std::time::Duration;

use ledger::Subject;
use ledger::vocabulary::{Disposal, Provider, Reuse};
use proto::Place;

use crate::context::Verdict;
use crate::lenient::Lenient;
use crate::shell::command;
use crate::source::{Screen, Source};

pub const SOURCE: Source = Source {
    lists: &["events"],
    read: |record, context| {
        // A VM host does not list its VMs. Each of them names it.
        let is_host = record.get("capabilities").is_some() && record.has("host") && record.has("total");
        let is_page = record.get("events").is_some() && record.get("next_uri").is_some();
        machine::read(record, context)
            .or_else(|| event::read(record, context))
            .or(is_host.then_some(Ok(Verdict::Unrelated)))
            .or(is_page.then_some(Ok(Verdict::Envelope)))
    },
    screens: &[Screen { words: &["HOSTNAME", "POWER", "STATUS"], command: "maas PROFILE machines read" }],
    provider: Some(PROVIDER),
    provider_id: |scheme, parts, site| vm(site, parts.last().filter(|_| scheme == "maas")?),
    scope: |vm, _| Some(scope(vm.local().rsplit_once('/').map_or("", |(site, _)| site))),
    ..Source::SILENT
};

const PROVIDER: Provider = Provider {
    reuse: Reuse::Slot(&["juju-model-uuid", "juju-machine-id"]),
    slow_boot: Some(Duration::from_hours(1)),
    verb: "release",
    end: release,
    ..Provider::named("maas")
};

/// Deleting it would also lose the record of the hardware. Each MAAS needs its own login, called as its site is.
fn release(Disposal { vm, .. }: &Disposal) -> Option<String> {
    Some(match vm.local().rsplit_once('/') {
        Some((site, id)) => command(&["maas", site, "machine", "release", id]),
        None => format!(r#"maas "${{MAAS_PROFILE:?}}" {}"#, command(&["machine", "release", vm.local()])),
    })
}

/// What stands in a scope for a site that the user has not named.
pub const UNNAMED: &str = "default";

pub fn vm(site: &str, system_id: &str) -> Option<Subject> {
    match site {
        _ if system_id.is_empty() => None,
        "" => Subject::vm(PROVIDER.name, system_id),
        site => Subject::vm(PROVIDER.name, &format!("{site}/{system_id}")),
    }
}

/// The id, if the text has the shape of one, or of a path to one as MAAS 1 gave them.
pub fn system_id(text: &str) -> Option<&str> {
    let is_id = text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    is_id.then_some(text).or_else(|| Some(text.strip_prefix("/MAAS/api/1.0/nodes/")?.trim_end_matches('/')))
}

fn scope(site: &str) -> String {
    format!("{}:{}", PROVIDER.name, if site.is_empty() { UNNAMED } else { site })
}

fn place(site: &str) -> Option<Place> {
    (!site.is_empty()).then(|| Place { account: site.into(), ..Place::default() })
}
