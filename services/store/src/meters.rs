//! How much this process has asked of the store. Unlike seconds, these are the same on any machine.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;

pub static ROWS_READ: LazyLock<Counter> = LazyLock::new(Counter::default);
/// Those that statements were given to insert, change or delete.
pub static ROWS_WRITTEN: LazyLock<Counter> = LazyLock::new(Counter::default);
