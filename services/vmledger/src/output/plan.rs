//! `plan`, as a shell script.

use api::script;
use app::Plan;

use super::layout::Text;
use super::printable::Printable;

impl Printable for Plan {
    const COLUMNS: &[&str] = &[
        "finding",
        "kind",
        "vm",
        "account",
        "region",
        "cluster",
        "last_seen_at",
        "commands",
        "caution",
        "withheld",
        "why",
        "guards",
        "name",
        "instance_type",
        "state",
        "launched_at",
        "launched_by",
        "group",
        "cost.per_hour",
        "cost.per_month",
        "cost.currency",
        "cost.basis",
        "resource",
        "survivors",
        "saves.per_month",
    ];

    fn describe(&self, text: &mut Text) {
        script::lines(self).iter().for_each(|line| text.line(line));
    }
}
