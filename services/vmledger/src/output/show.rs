//! `show`: the thing itself, its lineage as a tree, and then its timeline.

use std::collections::BTreeMap;

use app::Shown;
use explain::{Ancestor, Cause, CheckView, ClaimView, Finding, Keeping, LinkBasis, ResourceView, VmView};
use model::{Time, VmId};
use text::count;

use super::layout::{Text, joined, monthly, or_dash};
use super::printable::Printable;
use super::{leaks, lists};

impl Printable for Shown {
    const COLUMNS: &[&str] = &["at", "kind", "subject", "text", "by", "event"];
    const ROWS: Option<&str> = Some("timeline");

    fn describe(&self, text: &mut Text) {
        if let Some(finding) = &self.finding {
            describe_finding(text, finding);
        }
        if let Some(cause) = self.cause.as_ref().and(Cause::of(&self.findings)) {
            describe_cause(text, &cause);
        }
        match (&self.vm, &self.claim, &self.group) {
            (Some(vm), ..) => describe_vm(text, vm),
            (_, Some(claim), _) => describe_claim(text, claim),
            (.., Some(group)) => text.heading(&format!(
                "{group}: {}, {} alive",
                count(self.vms.len(), "VM"),
                self.vms.iter().filter(|vm| vm.alive).count()
            )),
            _ => {}
        }
        self.resource.iter().for_each(|resource| describe_resource(text, resource));
        describe_lineage(text, &self.lineage);

        if !self.claims.is_empty() {
            text.heading("Claims");
            let state =
                |claim: &ClaimView| or_dash(claim.ended_at.map(|at| format!("ended {at}")).or(claim.phase.clone()));
            let rows = self.claims.iter().map(|claim| {
                [claim.kind.clone(), claim.name.clone(), claim.since.to_string(), state(claim), lists::taints(claim)]
            });
            text.listing("  ", ["KIND", "NAME", "SINCE", "STATE", "TAINTS"], rows);
        }
        if !self.resources.is_empty() {
            text.heading("Resources");
            lists::describe_resources(text, "  ", &self.resources);
        }
        if self.vms.is_empty() {
            describe_findings(text, self)
        } else {
            describe_members(text, self)
        }
        if !self.timeline.is_empty() {
            text.heading("Timeline");
            let by = |by: &Option<String>| {
                by.as_deref().map(|by| format!(", by {}", explain::short_principal(by))).unwrap_or_default()
            };
            text.table(
                "  ",
                self.timeline.iter().map(|line| [line.at.to_string(), format!("{}{}", line.text, by(&line.by))]),
            );
        }
        if !self.namesakes.is_empty() {
            text.gap();
            text.prose("", &format!("Others have had that name or address: {}", self.namesakes.join(" ")));
        }
    }
}

fn describe_cause(text: &mut Text, cause: &Cause) {
    let (first, findings) = (cause.first, count(cause.findings().count(), "finding"));
    text.line(&format!("{}  {}: {findings}, since {}", first.cause, first.kind, cause.since()));
    text.prose("  ", &first.summary);
    cause.cost().iter().for_each(|cost| text.prose("  ", &format!("Cost: {cost}")));
    if first.closed_at.is_none() {
        text.prose("  ", &format!("Next: {}", first.next_step));
        text.prose(
            "  ",
            &format!("For all of them: vmledger plan {0}, or vmledger ack {0} --reason TEXT", first.cause),
        );
    }
}

fn describe_finding(text: &mut Text, finding: &Finding) {
    text.line(headline(finding).trim_end());
    text.prose("  ", &finding.summary);
    finding.cost.iter().for_each(|cost| text.prose("  ", &format!("Cost: {cost}")));
    if finding.closed_at.is_none() {
        text.prose("  ", &format!("Next: {}", finding.next_step));
    }
    finding.acknowledgement.iter().for_each(|word| text.prose("  ", &format!("It is {word}")));
    if !finding.checks.is_empty() {
        text.heading("Checks");
        for CheckView { name, passed, detail } in &finding.checks {
            text.line(&format!("  {}  {name}", if *passed { "passed" } else { "FAILED" }));
            text.prose("          ", detail);
        }
    }
    text.heading("Evidence (vmledger events --id ID -o json)");
    text.table(
        "  ",
        finding
            .evidence_details
            .iter()
            .map(|evidence| [evidence.at.to_string(), evidence.event.clone(), evidence.text.clone()]),
    );
}

fn headline(finding: &Finding) -> String {
    let reason = finding.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!(
        "{}  {}{reason}, {}, since {}  {}",
        finding.id,
        finding.kind,
        finding.confidence,
        finding.since,
        leaks::status(finding)
    )
}

fn describe_vm(text: &mut Text, vm: &VmView) {
    text.heading(format!("{}  {}", vm.id, vm.name.as_deref().unwrap_or_default()).trim_end());
    let fields = [
        ("State", listed(&[&Some(vm.state.to_string()), &vm.standing.map(|standing| standing.to_string())])),
        ("Place", listed(&[&vm.account, &vm.region])),
        ("Type", vm.instance_type.clone()),
        ("Cost", vm.cost.as_ref().map(ToString::to_string)),
        ("Kept", vm.kept.as_ref().map(keeping)),
        ("Image", vm.image.clone()),
        ("Key", vm.key_name.clone()),
        ("Host", vm.host.clone()),
        ("Life", (vm.life > 1).then(|| vm.life.to_string())),
        ("Team", vm.team.clone()),
        ("Roles", Some(vm.roles.join(", "))),
        ("Addresses", Some(vm.addresses.join(", "))),
        ("Launched", when(vm.launched_at, &vm.launched_by)),
        ("Ended", when(vm.ended_at, &vm.ended_by)),
    ];
    describe_fields(text, &fields, &vm.tags);
}

fn describe_resource(text: &mut Text, resource: &ResourceView) {
    text.heading(format!("{}  {}", resource.id, resource.name.as_deref().unwrap_or_default()).trim_end());
    let fields = [
        ("In use", resource.standing.map(|_| resource.usage().into())),
        ("Standing", resource.standing.map(|standing| standing.to_string())),
        ("VMs", Some(Vec::from_iter(resource.vms.iter().map(VmId::as_str)).join(", "))),
        ("Place", listed(&[&resource.account, &resource.region])),
        ("Type", Some(resource.specification())),
        ("Cost", resource.cost.as_ref().map(ToString::to_string)),
        ("Kept", resource.kept.as_ref().map(keeping)),
        ("Team", resource.team.clone()),
        ("Addresses", Some(resource.addresses.join(", "))),
        ("Made", when(resource.created_at, &resource.created_by)),
        ("Ended", when(resource.ended_at, &None)),
    ];
    describe_fields(text, &fields, &resource.tags);
}

/// It leaves out those that are unknown or empty.
fn describe_fields(text: &mut Text, fields: &[(&str, Option<String>)], tags: &BTreeMap<String, String>) {
    let tags = tags
        .iter()
        .enumerate()
        .map(|(index, (key, value))| (if index == 0 { "Tags" } else { "" }, Some(format!("{key}={value}"))));
    let all = fields.iter().cloned().chain(tags);
    text.table("  ", all.filter_map(|(name, value)| Some([name.into(), value.filter(|value| !value.is_empty())?])));
}

fn listed(parts: &[&Option<String>]) -> Option<String> {
    Some(parts.iter().filter_map(|part| part.as_deref()).collect::<Vec<_>>().join(", "))
}

fn when(at: Option<Time>, by: &Option<String>) -> Option<String> {
    at.map(|at| by.as_ref().map_or(at.to_string(), |by| format!("{at} by {by}")))
}

fn keeping(Keeping { reason, until }: &Keeping) -> String {
    until.map_or(reason.clone(), |until| format!("until {until}: {reason}"))
}

fn describe_claim(text: &mut Text, claim: &ClaimView) {
    text.heading(&format!("{} {}", claim.kind, claim.name));
    let vm = claim.vm.as_ref().map_or("none".into(), |vm| format!("{vm}, which no provider has shown"));
    let fields = [
        ("Id", claim.id.to_string()),
        ("Cluster", or_dash(claim.cluster.as_ref())),
        ("Roles", joined(&claim.roles)),
        ("VM", vm),
    ];
    text.table("  ", fields.map(|(name, value)| [name.into(), value]));
}

fn describe_lineage(text: &mut Text, lineage: &[Ancestor]) {
    if !lineage.is_empty() {
        text.heading("Lineage");
    }
    for (depth, link) in lineage.iter().enumerate() {
        let branch = if depth == 0 { String::new() } else { format!("{}└─ ", "   ".repeat(depth - 1)) };
        let remarks = [
            (link.basis == LinkBasis::Inferred).then(|| "inferred".into()),
            link.ended_at.map(|at| format!("ended {at}")),
        ];
        let remarks: Vec<String> = remarks.into_iter().flatten().collect();
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
        text.line(&format!("  {branch}{} {}{remarks}", link.kind, link.name));
    }
}

/// Those besides the one that was asked for.
fn describe_findings(text: &mut Text, shown: &Shown) {
    let others: Vec<_> = shown.findings.iter().filter(|&other| Some(other) != shown.finding.as_ref()).collect();
    if !others.is_empty() {
        text.heading("Findings");
    }
    for finding in others {
        text.line(format!("  {}", headline(finding)).trim_end());
        text.prose("    ", &finding.summary);
        if finding.closed_at.is_none() {
            text.prose("    ", &format!("Next: {}", finding.next_step));
        }
    }
}

fn describe_members(text: &mut Text, shown: &Shown) {
    text.heading("VMs");
    let open = |vm: &VmView| {
        let on_it = |finding: &&Finding| finding.closed_at.is_none() && finding.vms == [vm.id.clone()];
        or_dash(
            shown
                .findings
                .iter()
                .find(on_it)
                .map(|finding| format!("{} {}, {}", finding.id, finding.kind, finding.confidence)),
        )
    };
    let rows = shown.vms.iter().map(|vm| {
        [
            vm.id.to_string(),
            or_dash(vm.name.as_ref()),
            vm.state.to_string(),
            or_dash(vm.instance_type.as_ref()),
            or_dash(vm.region.as_ref()),
            monthly(&vm.cost),
            or_dash(vm.launched_at),
            open(vm),
        ]
    });
    text.listing("  ", ["ID", "NAME", "STATE", "TYPE", "REGION", "A MONTH", "LAUNCHED", "FINDING"], rows);
}
