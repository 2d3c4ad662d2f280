//! A row from either database. Each column is a 64-bit integer, text or bytes, and goes by its name.

use std::str::FromStr;

use engine::index::Key;
use engine::pipeline::Facets;
use model::{Span, Time};
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Column, Decode, Postgres, Row as _, Sqlite, Type, TypeInfo};

use super::postgres;
use crate::sql::Cell;
use crate::{Error, Result};

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn integer(&self, column: &str) -> Result<i64> {
        self.get(column)
    }

    pub fn nullable_integer(&self, column: &str) -> Result<Option<i64>> {
        self.get(column)
    }

    pub fn count(&self, column: &str) -> Result<u64> {
        self.integer(column).map(i64::unsigned_abs)
    }

    pub fn key(&self, column: &str) -> Result<Key> {
        self.integer(column).map(Key)
    }

    pub fn time(&self, column: &str) -> Result<Time> {
        self.integer(column).map(Time::from_millis)
    }

    pub fn nullable_time(&self, column: &str) -> Result<Option<Time>> {
        Ok(self.get::<Option<i64>>(column)?.map(Time::from_millis))
    }

    pub fn flag(&self, column: &str) -> Result<bool> {
        self.integer(column).map(|value| value != 0)
    }

    /// A null has none.
    pub fn bytes(&self, column: &str) -> Result<&[u8]> {
        self.get(column).map(Option::unwrap_or_default)
    }

    pub fn nullable_text(&self, column: &str) -> Result<Option<String>> {
        let text: Option<String> = self.get(column)?;
        Ok(if let Self::Postgres(_) = self { text.map(postgres::unescaped) } else { text })
    }

    pub fn text(&self, column: &str) -> Result<String> {
        self.nullable_text(column).map(Option::unwrap_or_default)
    }

    /// An id, or anything else that is kept as text.
    pub fn parsed<T>(&self, column: &str, parse: fn(&str) -> Option<T>) -> Result<T> {
        let text = self.text(column)?;
        parse(&text).ok_or_else(|| Error::damaged(format!("its column {column} has {text:?}")))
    }

    pub fn nullable_word<T: FromStr<Err: ToString>>(&self, column: &str) -> Result<Option<T>> {
        self.nullable_text(column)?.map(|text| text.parse().map_err(Error::damaged)).transpose()
    }

    /// The columns `since` and `until`.
    pub fn span(&self) -> Result<Span> {
        Ok(Span::new(self.time("since")?, self.time("until")?))
    }

    /// The columns `provider`, `account`, `cluster` and `team`.
    pub fn facets(&self) -> Result<Facets> {
        let text = |column| self.nullable_text(column);
        Ok(Facets {
            provider: text("provider")?,
            account: text("account")?,
            cluster: text("cluster")?,
            team: text("team")?,
        })
    }

    /// Reads each column as the type that its table declares.
    pub fn cells(&self) -> Result<Vec<Cell>> {
        let columns: Vec<(&str, &str)> = match self {
            Self::Sqlite(row) => {
                row.columns().iter().map(|column| (column.name(), column.type_info().name())).collect()
            }
            Self::Postgres(row) => {
                row.columns().iter().map(|column| (column.name(), column.type_info().name())).collect()
            }
        };
        let cell = |(column, type_name)| match type_name {
            "INTEGER" | "INT8" => self.get(column).map(Cell::Integer),
            "TEXT" => self.nullable_text(column).map(Cell::Text),
            "BLOB" | "BYTEA" => self.get(column).map(Cell::Bytes),
            other => Err(Error::damaged(format!("it has a column of the type {other}"))),
        };
        columns.into_iter().map(cell).collect()
    }

    fn get<'r, T>(&'r self, column: &str) -> Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }
}
