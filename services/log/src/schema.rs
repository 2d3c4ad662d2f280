//! The version of the events' format. It is raised when readers of the one before would misread an event.

use proto::{Change, Event};

pub const LATEST: u32 = 2;

/// The first version that had its kind.
pub fn schema_of(event: &Event) -> u32 {
    match event.change {
        Some(
            Change::Failed(_)
            | Change::Refused(_)
            | Change::SignedOut(_)
            | Change::Charges(_)
            | Change::Billed(_)
            | Change::Forgotten(_)
            | Change::Notice(_),
        ) => 2,
        _ => 1,
    }
}
