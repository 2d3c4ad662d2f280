//! The answers to the ledger's questions, gathered from the sources.

use ledger::vocabulary::{Description, Origin, Owner, Pointer, Reading, Role, Vocabulary};
use proto::Resource;

use crate::{SOURCES, aws, kubernetes};

pub const VOCABULARY: Vocabulary = Vocabulary {
    providers: &["aws", "openstack", "maas", "gcp", "azure"],
    origin,
    reading,
    taint: kubernetes::taint_meaning,
    scope: |vm, place| SOURCES.iter().find_map(|source| (source.scope)(vm, place)),
    is_reserved_tag: aws::is_reserved_tag,
};

fn origin(vm: &Description) -> Origin {
    SOURCES.iter().find_map(|source| (source.origin)(vm)).unwrap_or_default()
}

/// A record that another system sent is taken to own its VM.
fn reading(record: &Resource) -> Reading {
    SOURCES.iter().find_map(|source| (source.reading)(record)).unwrap_or_else(|| Reading {
        role: Role::Owner(Owner { controller: "another system", claims: None, makes_nodes: false }),
        listed_as: record.kind.clone(),
        vm: match kubernetes::pointer(&record.provider_id) {
            Pointer::Unset if !record.instance_id.is_empty() => Pointer::Foreign,
            pointer => pointer,
        },
        cluster: None,
        managed_from_afar: false,
        group: None,
        roles: Vec::new(),
        inspect: command(&["vmledger", "show", &record.name]),
    })
}

/// A command for a person to copy, in which names stay text.
pub fn command(words: &[&str]) -> String {
    let printable = words.iter().map(|word| word.replace(char::is_control, "?")).collect::<Vec<_>>();
    shlex::try_join(printable.iter().map(String::as_str)).unwrap_or_default()
}
