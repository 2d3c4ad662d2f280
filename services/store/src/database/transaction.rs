//! Runs statements. Each call is boxed, or every crate that awaits a query would compile both drivers' code again.

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use sqlx::{Execute, Postgres, Sqlite};

use super::row::Row;
use super::{postgres, sqlite};
use crate::Result;
use crate::sql::{Cell, Sql};

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Transaction {
    /// Whether the database has the public SQL views, and the tables that only they read.
    pub fn has_views(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub fn stream(&mut self, sql: Sql) -> Result<BoxStream<'_, Result<Row>>> {
        Ok(match self {
            Self::Sqlite(transaction) => {
                let mut builder = sql.builder::<Sqlite>(|cell| cell);
                let arguments = builder.build().take_arguments().map_err(sqlx::Error::Encode)?.unwrap_or_default();
                let rows = sqlx::query_with(builder.into_sql(), arguments).fetch(&mut **transaction);
                rows.map_ok(Row::Sqlite).err_into().boxed()
            }
            Self::Postgres(transaction) => {
                let mut builder = sql.builder::<Postgres>(postgres::storable);
                let arguments = builder.build().take_arguments().map_err(sqlx::Error::Encode)?.unwrap_or_default();
                let rows = sqlx::query_with(builder.into_sql(), arguments).fetch(&mut **transaction);
                rows.map_ok(Row::Postgres).err_into().boxed()
            }
        })
    }

    /// Runs `<head> VALUES (…), (…) <tail>` over all the rows, and returns what it returns.
    ///
    /// One round trip for each row would cost ten times the work itself.
    pub fn for_rows<const COLUMNS: usize>(
        &mut self,
        head: &'static str,
        rows: Vec<[Cell; COLUMNS]>,
        tail: &'static str,
    ) -> BoxFuture<'_, Result<Vec<Row>>> {
        match self {
            _ if rows.is_empty() => self.run_all(Vec::new()),
            Self::Sqlite(_) => self.run_all(sqlite::for_rows(head, rows, tail)),
            Self::Postgres(transaction) => postgres::for_rows(transaction, head, rows, tail),
        }
    }

    /// Runs `<head> IN (…)` over all the keys.
    pub fn for_keys(&mut self, head: &'static str, keys: Vec<Cell>) -> BoxFuture<'_, Result<Vec<Row>>> {
        match self {
            _ if keys.is_empty() => self.run_all(Vec::new()),
            Self::Sqlite(_) => self.run_all(sqlite::for_keys(head, keys)),
            Self::Postgres(transaction) => postgres::for_keys(transaction, head, keys),
        }
    }

    fn run_all(&mut self, statements: Vec<Sql>) -> BoxFuture<'_, Result<Vec<Row>>> {
        async move {
            let mut returned = Vec::new();
            for statement in statements {
                returned.extend(self.stream(statement)?.try_collect::<Vec<Row>>().await?);
            }
            Ok(returned)
        }
        .boxed()
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction.commit().await?),
            Self::Postgres(transaction) => Ok(transaction.commit().await?),
        }
    }
}

impl Sql {
    pub fn rows(self, transaction: &mut Transaction) -> BoxFuture<'_, Result<Vec<Row>>> {
        transaction.run_all(vec![self])
    }

    pub async fn map<T>(self, transaction: &mut Transaction, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.rows(transaction).await?.iter().map(read).collect()
    }
}
