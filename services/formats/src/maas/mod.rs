//! MAAS: its machines and its event log. A `system_id` names a slot, which has one life after another.

mod commands;
mod event;
mod machine;

use ledger::Subject;
use ledger::vocabulary::{Provider, Reuse};
use proto::Place;

use crate::context::Verdict;
use crate::lenient::Lenient;
use crate::source::{Screen, Source};
pub use event::read as read_events;
pub use machine::read_with_controllers as read_nodes;

pub const SOURCE: Source = Source {
    lists: &["events"],
    read: |record, context| {
        // A VM host does not list its VMs. Each of them names it.
        let is_host = record.get("capabilities").is_some() && record.has("host") && record.has("total");
        machine::read(record, context)
            .or_else(|| event::read(record, context))
            .or(is_host.then_some(Ok(Verdict::Unrelated)))
    },
    screens: &[Screen { words: &["HOSTNAME", "POWER", "STATUS"], command: "maas PROFILE machines read" }],
    provider: Some(PROVIDER),
    provider_id: |scheme, parts, site| vm(site, parts.last().filter(|_| scheme == "maas")?),
    scope: |vm, _| Some(scope(vm.local().rsplit_once('/').map_or("", |(site, _)| site))),
    is_vague_scope: |named| named == scope(""),
    ..Source::SILENT
};

/// The tags that say who holds a machine.
const LEASE_TAGS: &[&str] = &["juju-model-uuid", "juju-machine-id"];

const PROVIDER: Provider = Provider {
    reuse: Reuse::Slot(LEASE_TAGS),
    is_bare_metal: |_| true,
    verb: "release",
    commands: commands::COMMANDS,
    ..Provider::named("maas")
};

/// What stands in a scope for a site that the user has not named.
pub const UNNAMED: &str = "default";

pub fn vm(site: &str, system_id: &str) -> Option<Subject> {
    match site {
        _ if system_id.is_empty() => None,
        "" => Subject::vm(PROVIDER.name, system_id),
        site => Subject::vm(PROVIDER.name, &format!("{site}/{system_id}")),
    }
}

/// The id, if the text has the shape of one, or is a path to one. A machine from MAAS 1 keeps its long id for good.
pub fn system_id(text: &str) -> Option<&str> {
    let is_short = text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_long = text.strip_prefix("node-").is_some_and(|uuid| uuid.len() >= 32);
    match text.trim_end_matches('/').rsplit('/').collect::<Vec<_>>()[..] {
        [id] if is_short || is_long => Some(id),
        [id, "nodes" | "machines", _, "api", ..] => Some(id),
        _ => None,
    }
}

fn scope(site: &str) -> String {
    format!("{}:{}", PROVIDER.name, if site.is_empty() { UNNAMED } else { site })
}

fn place(site: &str) -> Option<Place> {
    (!site.is_empty()).then(|| Place { account: site.into(), ..Place::default() })
}
