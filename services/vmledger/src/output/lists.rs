//! `vms`, `resources`, `claims` and `events`.

use app::{LoggedEvent, Page};
use explain::{ClaimView, ResourceView, VmView, short_principal};

use super::layout::{Text, joined, monthly, or_dash};
use super::printable::Printable;

impl Printable for Page<VmView> {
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
        "key_name",
        "image",
        "cost.per_hour",
        "cost.per_month",
        "cost.currency",
        "cost.basis",
    ];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|vm| {
            [
                vm.id.to_string(),
                or_dash(vm.name.as_ref()),
                vm.state.to_string(),
                or_dash(vm.standing),
                or_dash(vm.cluster.as_ref()),
                joined(&vm.roles),
                or_dash(vm.instance_type.as_ref()),
                or_dash(vm.region.as_ref()),
                monthly(&vm.cost),
                or_dash(vm.launched_at),
                or_dash(vm.launched_by.as_deref().map(short_principal)),
            ]
        });
        text.listing(
            "",
            ["ID", "NAME", "STATE", "STANDING", "CLUSTER", "ROLES", "TYPE", "REGION", "A MONTH", "LAUNCHED", "BY"],
            rows,
        );
    }
}

impl Printable for Page<ResourceView> {
    const COLUMNS: &[&str] = &[
        "id",
        "kind",
        "provider",
        "provider_id",
        "name",
        "account",
        "region",
        "cluster",
        "team",
        "in_use",
        "vms",
        "standing",
        "resource_type",
        "size_gib",
        "addresses",
        "tags",
        "created_at",
        "created_by",
        "cost.per_hour",
        "cost.per_month",
        "cost.currency",
        "cost.basis",
    ];

    fn describe(&self, text: &mut Text) {
        describe_resources(text, "", &self.items);
    }
}

pub fn describe_resources(text: &mut Text, indent: &str, resources: &[ResourceView]) {
    let rows = resources.iter().map(|resource| {
        [
            resource.id.to_string(),
            or_dash(resource.name.as_ref()),
            resource.usage().into(),
            or_dash(resource.standing),
            or_dash(resource.cluster.as_ref()),
            or_dash(Some(resource.specification())),
            or_dash(resource.region.as_ref()),
            or_dash(resource.created_at.map(|at| text.age(at))),
            monthly(&resource.cost),
            or_dash(resource.created_by.as_deref().map(short_principal)),
        ]
    });
    let rows: Vec<_> = rows.collect();
    text.listing(
        indent,
        ["ID", "NAME", "IN USE", "STANDING", "CLUSTER", "TYPE", "REGION", "AGE", "A MONTH", "MADE BY"],
        rows,
    );
}

impl Printable for Page<ClaimView> {
    const COLUMNS: &[&str] = &["id", "kind", "name", "namespace", "cluster", "vm", "roles", "taints", "phase", "since"];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|claim| {
            [
                claim.kind.clone(),
                claim.name.clone(),
                or_dash(claim.cluster.as_ref()),
                or_dash(claim.vm.as_ref()),
                joined(&claim.roles),
                taints(claim),
            ]
        });
        text.listing("", ["KIND", "NAME", "CLUSTER", "VM", "ROLES", "TAINTS"], rows);
    }
}

pub fn taints(claim: &ClaimView) -> String {
    joined(&claim.taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect)).collect::<Vec<_>>())
}

impl Printable for Page<LoggedEvent> {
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
        let rows = self.items.iter().map(|logged| {
            let file = logged
                .file
                .as_deref()
                .map(|file| file.rsplit_once('/').map_or(file, |(_, name)| if name.is_empty() { file } else { name }));
            let evidence =
                file.map(|file| logged.record.map_or_else(|| file.into(), |record| format!("{file}, record {record}")));
            [
                or_dash(logged.occurred_at),
                logged.subject.clone(),
                logged.summary.clone(),
                or_dash(logged.actor.as_deref().map(short_principal)),
                or_dash(evidence.or(Some(logged.source.clone()))),
            ]
        });
        text.listing("", ["TIME", "SUBJECT", "EVENT", "BY", "EVIDENCE"], rows);
    }
}
