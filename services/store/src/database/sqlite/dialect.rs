//! Where SQLite's SQL differs from PostgreSQL's.

use sqlx::{QueryBuilder, Sqlite};

use crate::sql::{Bind, Bulk, Cell, Sql};

const ROWS_AT_ONCE: usize = 512;

impl Bind for Sqlite {
    fn push_text(builder: &mut QueryBuilder<Self>, text: &'static str) {
        // A failed statement ends its transaction anyway, so SQLite need not copy each page to be able to undo it.
        match text.strip_prefix("INSERT") {
            Some(rest) => builder.push("INSERT OR FAIL").push(rest),
            None => builder.push(text),
        };
    }

    fn push_cell(builder: &mut QueryBuilder<Self>, cell: Cell) {
        cell.bind(builder);
    }
}

pub fn statements(mut sql: Sql) -> Vec<QueryBuilder<Sqlite>> {
    let ([start, between, end], width, cells) = match sql.take_bulk() {
        Some(Bulk::Keys(keys)) => ([" IN (", ",", ")"], 1, keys),
        Some(Bulk::Rows { width, cells }) => ([" VALUES (", "),(", ")"], width, cells),
        None => return vec![sql.build(|_| {})],
    };
    let (mut cells, mut statements) = (cells.into_iter(), Vec::new());
    // The numbers of rows are powers of two, so that there are few statements to prepare.
    while let Some(power) = (cells.len() / width).checked_ilog2() {
        statements.push(sql.build(|builder| {
            for (index, cell) in cells.by_ref().take(ROWS_AT_ONCE.min(1 << power) * width).enumerate() {
                builder.push(match index {
                    0 => start,
                    _ if index % width == 0 => between,
                    _ => ",",
                });
                cell.bind(builder);
            }
            builder.push(end);
        }));
    }
    statements
}
