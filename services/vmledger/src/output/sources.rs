//! `sources`.

use app::{PollerStatus, Sources};
use cost::money;
use text::count;

use super::gaps;
use super::layout::{Text, joined, or_dash};
use super::printable::Printable;

impl Printable for Sources {
    const COLUMNS: &[&str] = &[
        "scope",
        "kind",
        "clusters",
        "last_read_at",
        "completeness",
        "members",
        "last_complete_at",
        "lag_seconds",
        "retired",
        "forgotten",
    ];

    fn describe(&self, text: &mut Text) {
        if gaps::explain_if_empty(text, &self.gaps) {
            return;
        }
        let sources: Vec<_> = self
            .items
            .iter()
            .filter(|source| !source.shows_no_resources())
            .map(|source| {
                let age = if source.retired {
                    "retired".into()
                } else if source.forgotten {
                    "forgotten".into()
                } else {
                    text.age(source.last_read_at)
                };
                [
                    source.scope.clone(),
                    source.kind.clone(),
                    joined(&source.clusters),
                    source.members.to_string(),
                    source.last_read_at.to_string(),
                    age,
                    source.completeness.to_string(),
                ]
            })
            .collect();
        text.listing("", ["SCOPE", "KIND", "CLUSTER", "MEMBERS", "LAST READ", "AGE", "COMPLETENESS"], sources);
        if let empty @ 1.. = self.items.iter().filter(|source| source.shows_no_resources()).count() {
            text.line(&format!("And {} of resources.", count(empty, "empty listing")));
        }
        text.gap();
        let outcome = |poller: &PollerStatus| if poller.problem.is_some() { "failed" } else { "ok" };
        let pollers: Vec<_> = self
            .pollers
            .iter()
            .map(|poller| [poller.name.clone(), text.age(poller.polled_at), outcome(poller).into()])
            .collect();
        text.listing("", ["POLLER", "AGE", "LAST POLL"], pollers);
        text.gap();
        gaps::describe_all(text, &self.gaps);
        text.gap();
        let bills = self.bills.iter().map(|bill| {
            [bill.month.clone(), bill.account.clone(), money(bill.amount, &bill.currency), or_dash(bill.until)]
        });
        text.listing("", ["BILL", "ACCOUNT", "VMS AND RESOURCES", "UP TO"], bills);
        text.gap();
        let imports = self.imports.iter().map(|import| {
            let retracted = if import.retracted { "retracted" } else { "" };
            [
                import.batch.clone(),
                import.recorded_at.to_string(),
                import.source.clone(),
                import.events.to_string(),
                import.newest_event_at.to_string(),
                retracted.into(),
            ]
        });
        text.listing("", ["BATCH", "IMPORTED", "SOURCE", "EVENTS", "NEWEST EVENT", ""], imports);
    }
}
