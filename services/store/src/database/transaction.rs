//! Runs statements. Each call is boxed, or every crate that awaits a query would compile both drivers' code again.

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use sqlx::{AssertSqlSafe, Execute, Postgres, Sqlite};
use tokio::sync::Mutex;

use super::row::Row;
use super::{postgres, sqlite};
use crate::encoding::to_json;
use crate::sql::{Cell, Sql};
use crate::{Result, meters};

/// Several tasks can use it at once. Their statements take turns.
pub struct Transaction {
    pub dialect: Dialect,
    open: Mutex<Open>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// A list of texts in one cell: an array, or in SQLite a JSON one.
    pub fn list<'a>(self, texts: impl Iterator<Item = &'a str>) -> Result<Cell> {
        match self {
            Self::Sqlite => to_json(&Vec::from_iter(texts)).map(Cell::from),
            Self::Postgres => {
                Ok(postgres::array(postgres::ItemType::Text, Vec::from_iter(texts.map(Cell::from)).iter()))
            }
        }
    }
}

enum Open {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

type Visitor<'a> = &'a mut (dyn FnMut(&Row) -> Result<()> + Send);

impl From<sqlx::Transaction<'static, Sqlite>> for Transaction {
    fn from(transaction: sqlx::Transaction<'static, Sqlite>) -> Self {
        Self { dialect: Dialect::Sqlite, open: Open::Sqlite(transaction).into() }
    }
}

impl From<sqlx::Transaction<'static, Postgres>> for Transaction {
    fn from(transaction: sqlx::Transaction<'static, Postgres>) -> Self {
        Self { dialect: Dialect::Postgres, open: Open::Postgres(transaction).into() }
    }
}

impl Transaction {
    pub fn stream(&mut self, query: &'static str) -> BoxStream<'_, Result<Row>> {
        match self.open.get_mut() {
            Open::Sqlite(open) => sqlx::query(query).fetch(&mut **open).map_ok(Row::Sqlite).err_into().boxed(),
            Open::Postgres(open) => sqlx::query(query).fetch(&mut **open).map_ok(Row::Postgres).err_into().boxed(),
        }
    }

    /// In the statements, `stored.` stands for the schema of the store's own tables, which a temporary one can hide.
    pub async fn create_temporary(&self, statements: &str) -> Result<()> {
        self.run_script(match self.dialect {
            Dialect::Sqlite => statements.replace("stored.", "main."),
            // A statement that has been prepared would go on reading the table that is now hidden.
            Dialect::Postgres => statements.replace("stored.", "vmledger.") + "DISCARD PLANS;",
        })
        .await
    }

    /// Runs several statements. Nothing in them may come from outside the program.
    pub(super) fn run_script(&self, script: String) -> BoxFuture<'_, Result<()>> {
        async move {
            let script = sqlx::raw_sql(AssertSqlSafe(script));
            match &mut *self.open.lock().await {
                Open::Sqlite(open) => script.execute(&mut **open).await.map(drop)?,
                Open::Postgres(open) => script.execute(&mut **open).await.map(drop)?,
            }
            Ok(())
        }
        .boxed()
    }

    fn visit<'a>(&'a self, sql: Sql, visit: Visitor<'a>) -> BoxFuture<'a, Result<()>> {
        async move {
            match sql.rows_given() {
                0 => return Ok(()),
                rows if !sql.is_query() => meters::ROWS_WRITTEN.inc_by(rows as u64),
                _ => 0,
            };
            match &mut *self.open.lock().await {
                Open::Sqlite(open) => {
                    for mut builder in sqlite::statements(sql) {
                        let arguments = builder.build().take_arguments().map_err(sqlx::Error::Encode)?;
                        let query = sqlx::query_with(builder.into_sql(), arguments.unwrap_or_default());
                        visit_all(query.fetch(&mut **open).map_ok(Row::Sqlite).boxed(), visit).await?;
                    }
                    Ok(())
                }
                Open::Postgres(open) => {
                    if let Some((table, rows)) = sql.as_plain_insert() {
                        return postgres::copy(open, table, rows).await;
                    }
                    let mut builder = postgres::statement(sql);
                    let arguments = builder.build().take_arguments().map_err(sqlx::Error::Encode)?;
                    let query = sqlx::query_with(builder.into_sql(), arguments.unwrap_or_default());
                    visit_all(query.fetch(&mut **open).map_ok(Row::Postgres).boxed(), visit).await
                }
            }
        }
        .boxed()
    }

    /// Waits for any other writer, and fails if the lock has been taken since.
    pub(super) async fn pass_fence(&self, lock: Option<&postgres::AdvisoryLock>) -> Result<()> {
        match &mut *self.open.lock().await {
            Open::Sqlite(_) => Ok(()),
            Open::Postgres(open) => postgres::pass_fence(open, lock).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self.open.into_inner() {
            Open::Sqlite(open) => Ok(open.commit().await?),
            Open::Postgres(open) => Ok(open.commit().await?),
        }
    }
}

async fn visit_all(mut rows: BoxStream<'_, sqlx::Result<Row>>, visit: Visitor<'_>) -> Result<()> {
    while let Some(row) = rows.try_next().await? {
        meters::ROWS_READ.inc();
        visit(&row)?;
    }
    Ok(())
}

impl Sql {
    pub async fn run(self, transaction: &Transaction) -> Result<()> {
        self.for_each(transaction, |_| Ok(())).await
    }

    pub async fn for_each(
        self,
        transaction: &Transaction,
        mut visit: impl FnMut(&Row) -> Result<()> + Send,
    ) -> Result<()> {
        transaction.visit(self, &mut visit).await
    }

    pub async fn map<T: Send>(
        self,
        transaction: &Transaction,
        read: impl Fn(&Row) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.for_each(transaction, |row| read(row).map(|item| all.push(item))).await?;
        Ok(all)
    }

    /// Of a query that gives one row at most.
    pub async fn one<T: Send>(
        self,
        transaction: &Transaction,
        read: impl Fn(&Row) -> Result<T> + Sync,
    ) -> Result<Option<T>> {
        Ok(self.map(transaction, read).await?.pop())
    }

    pub async fn has_rows(self, transaction: &Transaction) -> Result<bool> {
        Ok(self.one(transaction, |_| Ok(())).await?.is_some())
    }
}
