//! The answers to the ledger's questions, gathered from the sources.

use ledger::Subject;
use ledger::vocabulary::{Origin, Owner, Pointer, Provider, Reading, RecordCommands, Role, Vocabulary};
use proto::Resource;

use crate::shell::command;
use crate::{SOURCES, Source, aws, juju, kubernetes, launchers};

pub const VOCABULARY: Vocabulary = Vocabulary {
    provider: |vm| source_of(vm).and_then(|source| source.provider).unwrap_or(Provider::named("")),
    origin: |vm| SOURCES.iter().fold(Origin::default(), |origin, source| (source.origin)(vm, origin)),
    reading,
    taint: kubernetes::taint_meaning,
    scope: |vm, place| (source_of(vm)?.scope)(vm, place),
    vms_with_id: |id| provider_names().filter_map(|provider| ledger::Subject::vm(provider, id)).collect(),
    is_vague_scope: |scope| SOURCES.iter().any(|source| (source.is_vague_scope)(scope)),
    launcher: launchers::launcher,
    deleting_service: aws::deleting_service,
    commands: RecordCommands {
        act: |act, record, whereabouts| SOURCES.iter().find_map(|source| (source.command)(act, record, whereabouts)),
        // No other orchestrator comes to hold a VM that is already there.
        holds_no: kubernetes::holds_no,
    },
};

fn source_of(vm: &Subject) -> Option<&'static Source> {
    SOURCES.iter().find(|source| source.provider.is_some_and(|provider| provider.name == vm.prefix()))
}

/// The prefixes of VMs' ids.
pub fn provider_names() -> impl Iterator<Item = &'static str> {
    SOURCES.iter().filter_map(|source| Some(source.provider?.name))
}

/// The scopes that a user may mean by a cluster's label.
pub fn scopes_labelled(label: &str) -> [String; 2] {
    [kubernetes::scope(label), juju::scope(label)]
}

/// A record that another system sent is taken to own its VM.
fn reading(record: &Resource) -> Reading {
    SOURCES.iter().find_map(|source| (source.reading)(record)).unwrap_or_else(|| Reading {
        vm: match kubernetes::pointer(&record.provider_id, &record.site) {
            Pointer::Unset if !record.instance_id.is_empty() => Pointer::Foreign,
            pointer => pointer,
        },
        roles: record.workloads.clone(),
        ..Reading::new(
            Role::Owner(Owner::named("another system")),
            &record.kind,
            command(&["vmledger", "show", &record.name]),
        )
    })
}
