use serde_json::Value;

use crate::{Error, Result};

/// What a query that a user has written gives.
pub struct QueryAnswer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl QueryAnswer {
    /// An answer is held in memory, and a query can have no end.
    pub(super) const MOST_ROWS: usize = 250_000;

    /// A statement that gives no columns is not a query.
    pub(super) fn new(columns: Vec<String>) -> Result<Self> {
        if columns.is_empty() { Err(Self::no_query()) } else { Ok(Self { columns, rows: Vec::new() }) }
    }

    pub(super) fn push(&mut self, row: Vec<Value>) -> Result<()> {
        if self.rows.len() == Self::MOST_ROWS {
            return Err(Error::Query(format!("it gives more than {} rows; narrow it, or add LIMIT", Self::MOST_ROWS)));
        }
        self.rows.push(row);
        Ok(())
    }

    pub(super) fn no_query() -> Error {
        Error::Query("it must be one SELECT, which only reads the views".into())
    }
}
