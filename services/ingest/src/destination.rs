use std::sync::Arc;
use std::time::Duration;

use formats::{Formats, Limits};
use log::Log;
use store::Store;

/// The ledger that events are written to, and how its inputs are read.
#[derive(Clone)]
pub struct Destination {
    pub log: Log,
    pub store: Arc<Store>,
    pub limits: Limits,
    /// A source that is read less often is a blind spot.
    pub stale_after: Duration,
    /// Every provider's.
    pub formats: Formats,
}

/// How far events must have come before their sender is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// They are only read: a dry run.
    Read,
    Logged,
    Visible,
}

impl Until {
    pub fn for_sender(waits: bool) -> Self {
        if waits { Self::Visible } else { Self::Logged }
    }
}
