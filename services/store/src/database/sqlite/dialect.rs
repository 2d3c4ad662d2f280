//! Where SQLite's SQL differs from PostgreSQL's.

use crate::sql::{Cell, Sql};

const ROWS_AT_ONCE: usize = 1024;

pub fn for_rows<const COLUMNS: usize>(head: &'static str, rows: Vec<[Cell; COLUMNS]>, tail: &'static str) -> Vec<Sql> {
    in_chunks(rows, |chunk| {
        // A failed statement ends its transaction anyway, so SQLite need not copy each page to be able to undo it.
        let sql = head.strip_prefix("INSERT").map_or(Sql::new(head), |rest| Sql::new("INSERT OR FAIL").text(rest));
        let add = |sql: Sql, (index, row)| sql.with_list(if index == 0 { " VALUES " } else { "," }, row);
        chunk.enumerate().fold(sql, add).text(tail)
    })
}

pub fn for_keys(head: &'static str, keys: Vec<Cell>) -> Vec<Sql> {
    in_chunks(keys, |chunk| Sql::new(head).with_list(" IN ", chunk))
}

/// The lengths are powers of two, so that there are few statements to prepare.
fn in_chunks<T>(items: Vec<T>, statement: impl Fn(&mut dyn Iterator<Item = T>) -> Sql) -> Vec<Sql> {
    let mut items = items.into_iter();
    let next = || {
        let length = (1 << items.len().checked_ilog2()?).min(ROWS_AT_ONCE);
        Some(statement(&mut items.by_ref().take(length)))
    };
    std::iter::from_fn(next).collect()
}
