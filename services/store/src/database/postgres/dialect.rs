//! Where PostgreSQL's SQL differs from SQLite's.

use futures::FutureExt;
use futures::future::BoxFuture;
use sqlx::postgres::PgArguments;
use sqlx::{Arguments, AssertSqlSafe, PgConnection};

use crate::Result;
use crate::database::row::Row;
use crate::sql::Cell;

/// PostgreSQL's text cannot hold a NUL, and a tag can. This way of writing one keeps the order.
pub fn storable(cell: Cell) -> Cell {
    match cell {
        Cell::Text(Some(text)) if text.bytes().any(|byte| byte <= 1) => {
            text.replace('\u{1}', "\u{1}\u{3}").replace('\0', "\u{1}\u{2}").into()
        }
        other => other,
    }
}

pub fn unescaped(text: String) -> String {
    if text.contains('\u{1}') { text.replace("\u{1}\u{2}", "\0").replace("\u{1}\u{3}", "\u{1}") } else { text }
}

/// Each column goes as one array, so any number of rows is one short statement.
pub fn for_rows<'c, const COLUMNS: usize>(
    connection: &'c mut PgConnection,
    head: &str,
    rows: Vec<[Cell; COLUMNS]>,
    tail: &str,
) -> BoxFuture<'c, Result<Vec<Row>>> {
    let mut columns: [Vec<Cell>; COLUMNS] = std::array::from_fn(|_| Vec::with_capacity(rows.len()));
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
    }
    let list = |prefix| (1..=COLUMNS).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ");
    let text = format!("{head} SELECT * FROM unnest({}) AS given ({}){tail}", list("$"), list("column"));
    run(connection, text, columns.into()).boxed()
}

pub fn for_keys<'c>(connection: &'c mut PgConnection, head: &str, keys: Vec<Cell>) -> BoxFuture<'c, Result<Vec<Row>>> {
    run(connection, format!("{head} = ANY($1)"), vec![keys]).boxed()
}

async fn run(connection: &mut PgConnection, text: String, columns: Vec<Vec<Cell>>) -> Result<Vec<Row>> {
    let mut arguments = PgArguments::default();
    for column in columns {
        let added = match column.first() {
            Some(Cell::Integer(_)) => arguments.add(array(column, |cell| cell.try_as_integer())?),
            Some(Cell::Text(_)) => arguments.add(array(column, |cell| storable(cell).try_as_text())?),
            Some(Cell::Bytes(_)) | None => arguments.add(array(column, |cell| cell.try_as_bytes())?),
        };
        added.map_err(sqlx::Error::Encode)?;
    }
    let rows = sqlx::query_with(AssertSqlSafe(text), arguments).fetch_all(connection).await?;
    Ok(rows.into_iter().map(Row::Postgres).collect())
}

fn array<T>(column: Vec<Cell>, value: impl Fn(Cell) -> Option<T>) -> sqlx::Result<Vec<T>> {
    let values: Option<Vec<T>> = column.into_iter().map(value).collect();
    values.ok_or_else(|| sqlx::Error::Encode("a column has cells of two types".into()))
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
