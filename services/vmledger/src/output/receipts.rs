//! What the commands that change something say afterwards.

use app::{Acknowledged, Forgotten, NotifyTest, Rebuilt, RetirementReceipt, Retraction, Verified};
use explain::Finding;
use ingest::Report;
use text::{count, list};

use super::layout::Text;
use super::printable::Printable;
use crate::backup::Restored;

const MOST_LISTED: usize = 10;

fn number(number: u64, noun: &str) -> String {
    count(number as usize, noun)
}

impl Printable for Report {
    const COLUMNS: &[&str] = &["batch", "files", "records", "events", "duplicates", "skipped", "errors", "ended"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        let events = self.events.unwrap_or_default();
        let parts = [
            (self.duplicates.unwrap_or_default(), number(self.duplicates.unwrap_or_default(), "duplicate")),
            (self.skipped, format!("{} not about VMs", number(self.skipped, "record"))),
            (self.unknown_files, format!("{} of no known kind", number(self.unknown_files, "file"))),
            (self.errors.len() as u64, format!("{} refused", self.errors.len() as u64 + self.more_errors)),
        ];
        let rest: String =
            parts.iter().filter(|(number, _)| *number > 0).map(|(_, part)| format!(", {part}")).collect();
        let ended = match self.ended.unwrap_or_default() {
            0 => String::new(),
            1 => " Its listings ended 1 VM or claim.".into(),
            ended => format!(" Its listings ended {ended} VMs and claims."),
        };
        let read = format!("Read {} in {}", number(self.records, "record"), number(self.files, "file"));
        text.prose(
            "",
            &match &self.batch {
                None => {
                    format!("{read}: {}{rest}. This was a dry run, so nothing was recorded.", number(events, "event"))
                }
                Some(_) if events + self.duplicates.unwrap_or_default() == 0 => format!("{read}: no events{rest}."),
                Some(batch) => format!("{read}: {}{rest}.{ended} The batch is {batch}.", number(events, "new event")),
            },
        );
    }

    fn messages(&self) -> Vec<String> {
        let errors = self.errors.iter().map(|refused| format!("error: {refused}"));
        let more = (self.more_errors > 0).then(|| format!("error: and {} more", self.more_errors));
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        self.remarks.iter().cloned().chain(warnings).chain(errors).chain(more).collect()
    }
}

impl Printable for Retraction {
    const COLUMNS: &[&str] = &["batch", "events"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        if self.events == 0 {
            return text.line(&format!("Dismissed {}, which had no events.", self.batch));
        }
        text.prose(
            "",
            &format!(
                "Retracted {}, which had carried {}. Those that another batch carried too still count.",
                self.batch,
                number(self.events, "event")
            ),
        );
    }
}

impl Printable for RetirementReceipt {
    const COLUMNS: &[&str] = &["cluster", "account", "region", "at", "batch", "last_read_at"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        let place: String =
            [&self.account, &self.region].into_iter().flatten().map(|part| format!(" in {part}")).collect();
        if let Some(read_at) = self.last_read_at.filter(|&read_at| read_at > self.at) {
            let Self { cluster, at, .. } = self;
            text.prose(
                "",
                &format!("Cluster {cluster}{place} is declared gone as of {at}, but was read at {read_at}."),
            );
            text.prose("", "That later read withdraws its end. If it is gone, retire it as of a time after that read.");
        } else {
            text.prose("", &format!("Cluster {}{place} is gone as of {}.", self.cluster, self.at));
            text.prose(
                "",
                "What it left alive becomes orphans at the first listing of those VMs after the grace period.",
            );
        }
        self.batch.iter().for_each(|batch| text.line(&format!("To take this back: vmledger retract {batch}")));
    }
}

impl Printable for Finding {
    const COLUMNS: &[&str] = &["id", "kind", "acknowledged", "acknowledgement"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        match &self.acknowledgement {
            Some(word) => text.prose("", &format!("{} {} is {word}", self.kind, self.id)),
            None => text.line(&format!("{} {} is not acknowledged.", self.kind, self.id)),
        }
    }
}

impl Printable for Acknowledged {
    const COLUMNS: &[&str] = Finding::COLUMNS;

    fn describe(&self, text: &mut Text) {
        self.items.iter().take(MOST_LISTED).for_each(|finding| finding.describe(text));
        if let Some(others) = self.items.get(MOST_LISTED..).filter(|others| !others.is_empty()) {
            let acknowledged = others.iter().filter(|finding| finding.acknowledged).count();
            text.line(&format!("Of {} more, {acknowledged} are acknowledged.", others.len()));
        }
        for gap in &self.gaps {
            let word = gap.acknowledgement.as_ref().map_or("not acknowledged.".into(), ToString::to_string);
            text.prose("", &format!("The blind spot {} is {word}", gap.id));
        }
    }
}

impl Printable for Forgotten {
    const COLUMNS: &[&str] = &["forgotten", "batch"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        text.prose("", &format!("Forgot {}. A later read undoes that.", list(self.forgotten.clone())));
        self.batch.iter().for_each(|batch| text.line(&format!("To take this back: vmledger retract {batch}")));
    }
}

impl Printable for NotifyTest {
    const COLUMNS: &[&str] = &["name", "ok", "detail"];

    fn describe(&self, text: &mut Text) {
        text.table(
            "",
            self.items.iter().map(|outcome| {
                [if outcome.ok { "ok" } else { "FAILED" }.into(), outcome.name.clone(), outcome.detail.clone()]
            }),
        );
    }
}

impl Printable for Rebuilt {
    const COLUMNS: &[&str] = &["events"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        text.line(&format!("Rebuilt the store from {}.", number(self.events, "event")));
    }
}

impl Printable for Restored {
    const COLUMNS: &[&str] = &["events"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        text.line(&format!("Restored {}.", number(self.events, "event")));
    }
}

impl Printable for Verified {
    const COLUMNS: &[&str] = &["ok", "rows", "differences"];
    const ROWS: Option<&str> = None;

    fn describe(&self, text: &mut Text) {
        if self.ok {
            return text
                .line(&format!("The store equals a fresh fold of the log, in all {}.", number(self.rows, "row")));
        }
        text.line("The store differs from a fresh fold of the log. `vmledger rebuild` mends it.");
        self.differences.iter().for_each(|difference| text.prose("  ", difference));
    }
}
