//! `replay`, `diff` and `waste`.

use std::fs;
use std::path::Path;

use anyhow::Context;
use api::PostMortem;
use app::{Diff, Replay, Waste, WasteRow};
use cost::{Basis, LIST_PRICE_BASIS};
use explain::{Scene, short_principal};

use super::gaps;
use super::layout::{Text, or_dash};
use super::printable::Printable;
use super::streams::{tell, write};

pub fn write_report(replay: &Replay, file: &Path) -> anyhow::Result<()> {
    let is_html = file
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm"));
    let report = if is_html { PostMortem::of(replay).html()? } else { PostMortem::of(replay).markdown()? };
    if file == Path::new("-") {
        return write(report);
    }
    fs::write(file, report).with_context(|| format!("cannot write {}", file.display()))?;
    tell(&format!("Wrote {}.", file.display()));
    Ok(())
}

impl Printable for Replay {
    const COLUMNS: &[&str] = &["at", "kind", "subject", "cluster", "text", "by", "event", "hindsight", "repeats"];

    fn describe(&self, text: &mut Text) {
        let mut rows = Vec::new();
        for Scene { moment, hindsight, repeats, .. } in &self.page.items {
            let by = moment.by.as_deref().map(|by| format!(", by {}", short_principal(by))).unwrap_or_default();
            let prefix = if *hindsight { "In hindsight: " } else { "" };
            rows.push([moment.at.format("%FT%TZ"), format!("{prefix}{}{by}", moment.text)]);
            rows.extend(repeats.as_ref().map(|repeats| [String::new(), format!("  and {}", repeats.text)]));
        }
        if rows.is_empty() {
            text.line(&format!("The ledger knows of nothing that happened from {} to {}.", self.from, self.to));
        }
        text.table("", rows);
        text.gap();
        if self.abridged {
            text.line("Too much happened to tell it all. Choose a shorter window, or a cluster or an account.");
        }
        gaps::describe_worst(text, &self.coverage.gaps);
    }
}

impl Printable for Diff {
    const COLUMNS: &[&str] = &["at", "change", "subject", "name", "cluster", "detail", "by"];

    fn describe(&self, text: &mut Text) {
        let rows = self.page.items.iter().map(|change| {
            [
                change.at.format("%FT%TZ"),
                change.change.to_string(),
                change.subject.clone(),
                or_dash(change.name.as_ref()),
                or_dash(change.by.as_deref().map(short_principal)),
                or_dash(Some(&change.detail)),
            ]
        });
        text.listing("", ["TIME", "CHANGE", "SUBJECT", "NAME", "BY", "DETAIL"], rows);
        text.gap();
        gaps::describe_worst(text, &self.gaps);
    }
}

impl Printable for Waste {
    const COLUMNS: &[&str] = &[
        "name",
        "vms",
        "vm_hours",
        "suspected_vm_hours",
        "unpriced_vm_hours",
        "cost",
        "known_cost",
        "currency",
        "basis",
        "acknowledged_vm_hours",
    ];

    fn describe(&self, text: &mut Text) {
        let window = format!("from {} to {}", self.from.format("%FT%TZ"), self.to.format("%FT%TZ"));
        if self.page.items.is_empty() {
            text.line(&format!("The ledger knows of no orphan {window}."));
            return gaps::describe_worst(text, &self.gaps);
        }
        let row = |name: String, waste: &WasteRow| {
            let [all, suspected, acknowledged] =
                [waste.vm_hours, waste.suspected_vm_hours, waste.acknowledged_vm_hours]
                    .map(|hours| format!("{hours:.1}"));
            [name, waste.vms.to_string(), all, suspected, acknowledged, waste.price_tag(), or_dash(waste.basis)]
        };
        let rows = self.page.items.iter().map(|waste| row(or_dash(waste.name.as_ref()), waste));
        let total = (self.page.items.len() > 1).then(|| row("Total".into(), &self.total));
        text.listing(
            "",
            [&self.by.to_string().to_uppercase(), "VMS", "VM-HOURS", "SUSPECTED", "ACKNOWLEDGED", "COST", "BASIS"],
            rows.chain(total),
        );
        text.gap();
        text.line(&format!("Hours spent orphaned {window}."));
        if matches!(self.total.basis, Some(Basis::Estimated | Basis::Mixed)) {
            text.prose("", &format!("Estimates are {LIST_PRICE_BASIS}."));
        }
        if self.total.unpriced_vm_hours > 0.0 {
            text.line(&format!("{:.1} of them have no price; give one under [prices].", self.total.unpriced_vm_hours));
        }
        gaps::describe_worst(text, &self.gaps);
    }
}
