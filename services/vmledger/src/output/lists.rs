//! `vms`, `claims` and `events`.

use api::{Logged, Page};
use ledger::view::{Claim, Vm};

use super::Printable;
use super::text::{Text, joined, or_dash};

impl Printable for Page<Vm> {
    const COLUMNS: &[&str] = &[
        "id",
        "life",
        "provider",
        "name",
        "state",
        "alive",
        "standing",
        "account",
        "region",
        "cluster",
        "team",
        "instance_type",
        "addresses",
        "tags",
        "roles",
        "launched_at",
        "launched_by",
        "ended_at",
        "ended_by",
    ];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|vm| {
            [
                vm.id.clone(),
                or_dash(vm.name.as_ref()),
                vm.state.to_string(),
                or_dash(vm.standing),
                or_dash(vm.cluster.as_ref()),
                joined(&vm.roles),
                or_dash(vm.launched_at),
                or_dash(vm.launched_by.as_deref().map(short_principal)),
            ]
        });
        text.listing("", ["ID", "NAME", "STATE", "STANDING", "CLUSTER", "ROLES", "LAUNCHED", "BY"], rows);
    }
}

/// An ARN's last part says who; `show` has the whole.
pub fn short_principal(principal: &str) -> &str {
    principal.strip_prefix("arn:").and_then(|arn| arn.splitn(5, ':').nth(4)).unwrap_or(principal)
}

impl Printable for Page<Claim> {
    const COLUMNS: &[&str] = &["id", "kind", "name", "namespace", "cluster", "vm", "roles", "taints", "phase", "since"];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|it| {
            [
                it.kind.clone(),
                it.name.clone(),
                or_dash(it.cluster.as_ref()),
                or_dash(it.vm.as_ref()),
                joined(&it.roles),
                taints(it),
            ]
        });
        text.listing("", ["KIND", "NAME", "CLUSTER", "VM", "ROLES", "TAINTS"], rows);
    }
}

pub fn taints(claim: &Claim) -> String {
    joined(&claim.taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect)).collect::<Vec<_>>())
}

impl Printable for Page<Logged> {
    const COLUMNS: &[&str] = &[
        "id",
        "kind",
        "subject",
        "occurred_at",
        "recorded_at",
        "source",
        "batch",
        "actor",
        "summary",
        "file",
        "record",
        "evidence",
    ];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|it| {
            let file = it
                .file
                .as_deref()
                .map(|file| file.rsplit_once('/').map_or(file, |(_, name)| if name.is_empty() { file } else { name }));
            let evidence =
                file.map(|file| it.record.map_or_else(|| file.into(), |record| format!("{file}, record {record}")));
            [
                or_dash(it.occurred_at),
                it.subject.clone(),
                it.summary.clone(),
                or_dash(it.actor.as_deref().map(short_principal)),
                or_dash(evidence.or(Some(it.source.clone()))),
            ]
        });
        text.listing("", ["TIME", "SUBJECT", "EVENT", "BY", "EVIDENCE"], rows);
    }
}
