//! `doctor`.

use super::layout::{Text, aligned};
use super::printable::Printable;
use crate::doctor::Diagnosis;

impl Printable for Diagnosis {
    const COLUMNS: &[&str] = &["name", "ok", "detail"];

    fn describe(&self, text: &mut Text) {
        let rows = self.items.iter().map(|check| [if check.ok { "ok" } else { "FAILED" }.into(), check.name.clone()]);
        for (index, (check, line)) in self.items.iter().zip(aligned(rows)).enumerate() {
            text.line(&line);
            // Pollers that share a login share its fault, which is then said once, under the last of them.
            let is_repeated = self.items.get(index + 1).is_some_and(|next| !next.ok && next.detail == check.detail);
            check.detail.iter().filter(|_| !is_repeated).for_each(|detail| text.prose("    ", detail));
        }
    }
}
