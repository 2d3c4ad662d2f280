//! The version of the events' format. It is raised when readers of the one before would misread an event.

use model::{ResourceId, event};
use proto::{Change, Event};

pub const LATEST: u32 = 2;

/// The first version that had its kind.
pub fn schema_of(event: &Event) -> u32 {
    let is_new_change = matches!(
        event.change,
        Some(
            Change::Failed(_)
                | Change::Refused(_)
                | Change::SignedOut(_)
                | Change::Charges(_)
                | Change::Billed(_)
                | Change::Forgotten(_)
                | Change::Notice(_)
        )
    );
    // Version 1 would take a resource for a VM, and a claim on one for a claim that waits for a VM.
    let is_of_resources = ResourceId::parse(&event.subject).is_some()
        || event::resource(event).is_some_and(|record| record.uses.is_some());
    if is_new_change || is_of_resources { 2 } else { 1 }
}
