//! Statements over many rows at once. One round trip for each row would cost ten times the work itself.

use ledger::listing::Series;
use ledger::{Dossier, Time};
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection};

use crate::{Error, Result};

/// Every table but `progress`.
pub const TABLES: [&str; 14] = [
    "subjects",
    "shared",
    "reads",
    "series",
    "batches",
    "carried",
    "retracted",
    "notes",
    "watches",
    "vm_spans",
    "sorts",
    "balance",
    "claim_spans",
    "finding_spans",
];

const ROWS_AT_ONCE: usize = 1024;
/// Room for most values, so that their buffers need not grow.
const USUAL_ENCODING: usize = 128;
const USUAL_DOSSIER: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Integer(i64),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<Time> for Cell {
    fn from(time: Time) -> Self {
        Self::Integer(time.millis())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.into()))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// A statement that is put together from fixed text and bound values, and never from other text.
pub struct Sql(QueryBuilder<Sqlite>);

impl Sql {
    pub fn new(text: &'static str) -> Self {
        Self(QueryBuilder::new(text))
    }

    /// A failed statement ends its transaction anyway, so SQLite need not copy each page to be able to undo it.
    fn insert(head: &'static str) -> Self {
        head.strip_prefix("INSERT").map_or(Self::new(head), |rest| Self::new("INSERT OR FAIL").text(rest))
    }

    pub fn text(mut self, text: &'static str) -> Self {
        self.0.push(text);
        self
    }

    /// Adds the text, and then the value.
    pub fn with(mut self, text: &'static str, value: impl Into<Cell>) -> Self {
        self.0.push(text);
        match value.into() {
            Cell::Integer(value) => self.0.push_bind(value),
            Cell::Text(value) => self.0.push_bind(value),
            Cell::Bytes(value) => self.0.push_bind(value),
        };
        self
    }

    /// Adds the text and the value, if there is one.
    pub fn with_some(self, text: &'static str, value: Option<impl Into<Cell>>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// Adds the text, and then the values in brackets.
    pub fn with_list(self, text: &'static str, values: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        let values = values.into_iter().enumerate();
        values
            .fold(self.text(text).text("("), |sql, (index, value)| sql.with(if index == 0 { "" } else { "," }, value))
            .text(")")
    }

    pub fn in_series(self, series: &Series) -> Self {
        let sql = self.with(" WHERE scope = ", series.scope.as_str()).with(" AND kind = ", series.kind.as_str());
        sql.with(" AND completeness = ", series.completeness as i64)
    }

    pub async fn rows(mut self, connection: &mut SqliteConnection) -> Result<Vec<SqliteRow>> {
        Ok(self.0.build().fetch_all(connection).await?)
    }

    pub async fn fetch<T>(mut self, connection: &mut SqliteConnection) -> Result<Vec<T>>
    where
        T: for<'r> sqlx::FromRow<'r, SqliteRow> + Send + Unpin,
    {
        Ok(self.0.build_query_as().fetch_all(connection).await?)
    }
}

/// Runs `<head> VALUES (…), (…) <tail>` over all the rows, and returns what it returns.
pub async fn for_rows<const COLUMNS: usize>(
    connection: &mut SqliteConnection,
    head: &'static str,
    rows: Vec<[Cell; COLUMNS]>,
    tail: &'static str,
) -> Result<Vec<SqliteRow>> {
    let (mut rows, mut returned) = (rows.into_iter(), Vec::new());
    while rows.len() > 0 {
        // Few distinct lengths mean few statements to prepare.
        let length = (1 << rows.len().ilog2()).min(ROWS_AT_ONCE);
        let chunk = rows.by_ref().take(length).enumerate();
        let sql = chunk
            .fold(Sql::insert(head), |sql, (index, row)| sql.with_list(if index == 0 { " VALUES " } else { "," }, row));
        returned.extend(sql.text(tail).rows(connection).await?);
    }
    Ok(returned)
}

/// Runs `<head> (…)`, where the head ends in `IN`, over all the keys.
pub async fn for_keys(
    connection: &mut SqliteConnection,
    head: &'static str,
    keys: Vec<Cell>,
) -> Result<Vec<SqliteRow>> {
    let (mut keys, mut returned) = (keys.into_iter(), Vec::new());
    while keys.len() > 0 {
        let length = (1 << keys.len().ilog2()).min(ROWS_AT_ONCE);
        returned.extend(Sql::new(head).with_list(" ", keys.by_ref().take(length)).rows(connection).await?);
    }
    Ok(returned)
}

pub async fn position(connection: &mut SqliteConnection) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT position FROM progress").fetch_one(connection).await?)
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::with_capacity(USUAL_ENCODING)).map_err(Error::damaged)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(Error::damaged)
}

/// A subject's events repeat each other's actors and places.
pub fn pack(dossier: &Dossier) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_DOSSIER);
    dossier.encode_raw(&mut bytes);
    lz4_flex::compress_prepend_size(&bytes)
}

pub fn unpack(bytes: &[u8]) -> Result<Dossier> {
    Dossier::decode(lz4_flex::decompress_size_prepended(bytes).map_err(Error::damaged)?.as_slice())
        .map_err(Error::damaged)
}

/// A key of eight bytes for what would be long in an index.
pub fn hash(bytes: &[u8]) -> i64 {
    i64::from_le_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0])
}

pub fn key(watched: &ledger::Watched) -> Result<i64> {
    encode(watched).map(|bytes| hash(&bytes))
}
