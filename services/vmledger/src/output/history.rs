//! `replay`, `diff` and `waste`.

use std::fs;
use std::path::Path;

use anyhow::Context;
use api::PostMortem;
use app::{Diff, Replay, Waste, WasteRow};
use explain::Scene;

use super::layout::{Text, or_dash};
use super::leaks::{MOST_GAPS, gaps};
use super::lists::short_principal;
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
        gaps(text, &self.coverage.gaps, MOST_GAPS);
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
        gaps(text, &self.gaps, MOST_GAPS);
    }
}

impl Printable for Waste {
    const COLUMNS: &[&str] =
        &["name", "vms", "vm_hours", "suspected_vm_hours", "unpriced_vm_hours", "cost", "known_cost"];

    fn describe(&self, text: &mut Text) {
        let window = format!("from {} to {}", self.from.format("%FT%TZ"), self.to.format("%FT%TZ"));
        if self.page.items.is_empty() {
            text.line(&format!("The ledger knows of no orphan {window}."));
            return gaps(text, &self.gaps, MOST_GAPS);
        }
        let row = |name: String, waste: &WasteRow| {
            [name, waste.vms.to_string(), format!("{:.1}", waste.vm_hours), waste.price_tag(&self.currency)]
        };
        let rows = self.page.items.iter().map(|waste| row(or_dash(waste.name.as_ref()), waste));
        let total = (self.page.items.len() > 1).then(|| row("Total".into(), &self.total));
        text.listing("", [&self.by.to_string().to_uppercase(), "VMS", "VM-HOURS", "COST"], rows.chain(total));
        text.gap();
        text.line(&format!("Hours spent orphaned {window}."));
        if self.total.suspected_vm_hours > 0.0 {
            text.line(&format!("{:.1} of them rest on suspected findings.", self.total.suspected_vm_hours));
        }
        if self.total.unpriced_vm_hours > 0.0 {
            text.line(&format!("{:.1} of them have no price under [prices].", self.total.unpriced_vm_hours));
        }
        gaps(text, &self.gaps, MOST_GAPS);
    }
}
