//! Where PostgreSQL's SQL differs from SQLite's.

use std::borrow::Cow;

use sqlx::{Postgres, QueryBuilder};

use crate::sql::{Bind, Bulk, Cell, Sql};

impl Bind for Postgres {
    fn push_cell(builder: &mut QueryBuilder<Self>, cell: Cell) {
        storable(cell).bind(builder);
    }
}

fn storable(cell: Cell) -> Cell {
    match &cell {
        Cell::Text(Some(text)) if let Cow::Owned(escaped) = escaped(text) => escaped.into(),
        _ => cell,
    }
}

/// PostgreSQL's text cannot hold a NUL, and a tag can. This way of writing one keeps the order.
pub fn escaped(text: &str) -> Cow<'_, str> {
    match memchr::memchr2(0, 1, text.as_bytes()) {
        Some(_) => text.replace('\u{1}', "\u{1}\u{3}").replace('\0', "\u{1}\u{2}").into(),
        None => text.into(),
    }
}

pub fn unescaped(text: String) -> String {
    if text.contains('\u{1}') { text.replace("\u{1}\u{2}", "\0").replace("\u{1}\u{3}", "\u{1}") } else { text }
}

/// Each column goes as one array, so any number of rows is one short statement.
pub fn statement(mut sql: Sql) -> QueryBuilder<Postgres> {
    let mut bulk = sql.take_bulk();
    sql.build(|builder| match bulk.take() {
        Some(Bulk::Keys(keys)) => {
            push_array(builder.push(" = ANY("), keys);
            builder.push(")");
        }
        Some(Bulk::Rows { width, cells }) => push_rows(builder, width, cells),
        None => {}
    })
}

fn push_rows(builder: &mut QueryBuilder<Postgres>, width: usize, cells: Vec<Cell>) {
    let mut columns = vec![Vec::new(); width];
    for (index, cell) in cells.into_iter().enumerate() {
        columns[index % width].push(cell);
    }
    for (index, column) in columns.into_iter().enumerate() {
        push_array(builder.push(if index == 0 { " SELECT * FROM unnest(" } else { ", " }), column);
    }
    let names: Vec<String> = (1..=width).map(|number| format!("column{number}")).collect();
    builder.push(format_args!(") AS columns ({})", names.join(", ")));
}

/// Its cells are all of one type.
fn push_array(builder: &mut QueryBuilder<Postgres>, column: Vec<Cell>) {
    fn values<T>(column: Vec<Cell>, value: fn(Cell) -> Option<T>) -> Vec<Option<T>> {
        column.into_iter().map(value).collect()
    }
    match column.first() {
        Some(Cell::Integer(_)) => builder.push_bind(values(column, |cell| cell.try_as_integer()?)),
        Some(Cell::Text(_)) => builder.push_bind(values(column, |cell| storable(cell).try_as_text()?)),
        Some(Cell::Bytes(_)) | None => builder.push_bind(values(column, Cell::try_as_bytes)),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was_and_keeps_its_order() {
        let texts = ["", "\0", "\0\u{2}", "\u{1}", "\u{1}\0", "\u{1}\u{2}", "\u{1}\u{3}", "\u{2}", "a"];
        let stored =
            texts.map(|text| if let Cell::Text(Some(stored)) = storable(text.into()) { stored } else { panic!() });
        assert!(stored.is_sorted() && !stored.concat().contains('\0'));
        assert_eq!(stored.map(unescaped), texts);
    }
}
