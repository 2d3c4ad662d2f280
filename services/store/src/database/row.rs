//! A row from either database. Each column is a 64-bit integer, text or bytes.

use ledger::{Subject, Time};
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
    pub fn integer(&self, column: usize) -> Result<i64> {
        self.get(column)
    }

    pub fn count(&self, column: usize) -> Result<u64> {
        self.integer(column).map(i64::unsigned_abs)
    }

    pub fn time(&self, column: usize) -> Result<Time> {
        self.integer(column).map(Time::from_millis)
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        self.get(column)
    }

    pub fn nullable_text(&self, column: usize) -> Result<Option<String>> {
        let text: Option<String> = self.get(column)?;
        Ok(if let Self::Postgres(_) = self { text.map(postgres::unescaped) } else { text })
    }

    pub fn text(&self, column: usize) -> Result<String> {
        self.nullable_text(column).map(Option::unwrap_or_default)
    }

    pub fn subject(&self, column: usize) -> Result<Subject> {
        self.text(column).map(Subject::from)
    }

    /// Reads each column as the type that its table declares.
    pub fn cells(&self) -> Result<Vec<Cell>> {
        let names: Vec<&str> = match self {
            Self::Sqlite(row) => row.columns().iter().map(|column| column.type_info().name()).collect(),
            Self::Postgres(row) => row.columns().iter().map(|column| column.type_info().name()).collect(),
        };
        let cell = |(column, name)| match name {
            "INTEGER" | "INT8" => self.integer(column).map(Cell::Integer),
            "TEXT" => self.nullable_text(column).map(Cell::Text),
            "BLOB" | "BYTEA" => self.get(column).map(Cell::Bytes),
            other => Err(Error::damaged(format!("it has a column of the type {other}"))),
        };
        names.into_iter().enumerate().map(cell).collect()
    }

    fn get<'r, T>(&'r self, column: usize) -> Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }
}
