use std::time::Duration;

/// How far a cluster's clock may be behind its provider's.
pub const SKEW: Duration = Duration::from_mins(2);
