//! The two databases behind one face. Whatever their SQL does not share is in this folder.

mod postgres;
mod row;
mod sqlite;

use std::path::Path;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use sqlx::{Arguments, AssertSqlSafe, Postgres, Sqlite};

use crate::sql::{Cell, Sql};
use crate::{Error, Result};
pub use row::Row;
pub use sqlite::{Identity, StoreFile};

pub enum Database {
    Sqlite(sqlite::Embedded),
    Postgres(postgres::Server),
}

/// Whoever has this is the projector.
pub enum Tenure {
    Lock { _file: std::fs::File },
    Seat(postgres::Seat),
}

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Database {
    pub async fn sqlite(folder: &Path, identity: Identity) -> Result<Self> {
        Ok(Self::Sqlite(sqlite::Embedded::open(folder, identity).await?))
    }

    /// Succeeds even while the server is down.
    pub async fn postgres(url: &str) -> Result<Self> {
        Ok(Self::Postgres(postgres::Server::open(url).await?))
    }

    /// Whether other machines may use it.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// The file that an embedded store was last in.
    pub async fn file(&self) -> Option<StoreFile> {
        match self {
            Self::Sqlite(store) => Some(store.file().await),
            Self::Postgres(_) => None,
        }
    }

    /// A view that no later step changes.
    pub async fn begin_reading(&self) -> Result<Transaction> {
        Ok(match self {
            Self::Sqlite(store) => Transaction::Sqlite(store.connections().await?.pool.begin().await?),
            Self::Postgres(server) => Transaction::Postgres(server.begin_reading().await?),
        })
    }

    /// `None` while another task or process is the projector.
    pub async fn claim(&self) -> Result<Option<Tenure>> {
        Ok(match self {
            Self::Sqlite(store) => {
                log::sqlite::try_lock(&store.file().await.projector_lock())?.map(|_file| Tenure::Lock { _file })
            }
            Self::Postgres(server) => server.claim().await?.map(Tenure::Seat),
        })
    }

    pub async fn lease(&self, key: i64) -> Result<bool> {
        match self {
            Self::Sqlite(store) => store.lease(key).await,
            Self::Postgres(server) => server.lease(key).await,
        }
    }

    /// What a rebuild writes under. A service keeps its seat, so there it is `None`, and the service's steps wait.
    pub async fn interrupt(&self) -> Result<Option<Tenure>> {
        match self {
            Self::Sqlite(store) => {
                let lock = store.connections().await?.file.projector_lock();
                Ok(Some(Tenure::Lock { _file: log::sqlite::lock(&lock).await? }))
            }
            Self::Postgres(_) => self.claim().await,
        }
    }

    /// There is one such transaction at a time. It fails if the tenure has passed to another.
    pub async fn begin_writing(&self, tenure: Option<&Tenure>) -> Result<Transaction> {
        let seat = if let Some(Tenure::Seat(seat)) = tenure { Some(seat) } else { None };
        Ok(match self {
            Self::Sqlite(store) => {
                Transaction::Sqlite(store.connections().await?.writer.begin_with("BEGIN IMMEDIATE").await?)
            }
            Self::Postgres(server) => Transaction::Postgres(server.begin_writing(seat).await?),
        })
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(store) => store.close().await,
            Self::Postgres(server) => server.pool.close().await,
        }
    }
}

impl Tenure {
    /// Returns only when it has ended.
    pub async fn lost(&self) {
        match self {
            Self::Lock { .. } => std::future::pending().await,
            Self::Seat(seat) => seat.lost().await,
        }
    }
}

impl Transaction {
    /// Whether the database has the public SQL views, and the table that only they read.
    pub fn has_views(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub fn stream(&mut self, sql: Sql) -> Result<BoxStream<'_, Result<Row>>> {
        let (text, values) = sql.into_parts();
        Ok(match self {
            Self::Sqlite(transaction) => {
                let rows =
                    sqlx::query_with(AssertSqlSafe(text), arguments::<Sqlite>(values)?).fetch(&mut **transaction);
                rows.map_ok(Row::Sqlite).err_into().boxed()
            }
            Self::Postgres(transaction) => {
                let (text, values) = (postgres::numbered(&text), values.into_iter().map(postgres::storable));
                let rows =
                    sqlx::query_with(AssertSqlSafe(text), arguments::<Postgres>(values)?).fetch(&mut **transaction);
                rows.map_ok(Row::Postgres).err_into().boxed()
            }
        })
    }

    /// Runs `<head> VALUES (…), (…) <tail>` over all the rows, and returns what it returns.
    ///
    /// One round trip for each row would cost ten times the work itself.
    pub async fn for_rows<const COLUMNS: usize>(
        &mut self,
        head: &'static str,
        rows: Vec<[Cell; COLUMNS]>,
        tail: &'static str,
    ) -> Result<Vec<Row>> {
        match self {
            _ if rows.is_empty() => Ok(Vec::new()),
            Self::Sqlite(_) => self.run_all(sqlite::for_rows(head, rows, tail)).await,
            Self::Postgres(transaction) => postgres::for_rows(transaction, head, rows, tail).await,
        }
    }

    /// Runs `<head> IN (…)` over all the keys.
    pub async fn for_keys(&mut self, head: &'static str, keys: Vec<Cell>) -> Result<Vec<Row>> {
        match self {
            _ if keys.is_empty() => Ok(Vec::new()),
            Self::Sqlite(_) => self.run_all(sqlite::for_keys(head, keys)).await,
            Self::Postgres(transaction) => postgres::for_keys(transaction, head, keys).await,
        }
    }

    async fn run_all(&mut self, statements: Vec<Sql>) -> Result<Vec<Row>> {
        let mut returned = Vec::new();
        for statement in statements {
            returned.extend(statement.rows(self).await?);
        }
        Ok(returned)
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await.map_err(Error::from),
            Self::Postgres(transaction) => transaction.commit().await.map_err(Error::from),
        }
    }
}

fn arguments<D: sqlx::Database>(values: impl IntoIterator<Item = Cell>) -> Result<D::Arguments>
where
    i64: sqlx::Type<D> + sqlx::Encode<'static, D>,
    Option<String>: sqlx::Type<D> + sqlx::Encode<'static, D>,
    Vec<u8>: sqlx::Type<D> + sqlx::Encode<'static, D>,
{
    let mut arguments = D::Arguments::default();
    for value in values {
        let added = match value {
            Cell::Integer(value) => arguments.add(value),
            Cell::Text(value) => arguments.add(value),
            Cell::Bytes(value) => arguments.add(value),
        };
        added.map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}

impl Sql {
    pub async fn rows(self, transaction: &mut Transaction) -> Result<Vec<Row>> {
        transaction.stream(self)?.try_collect().await
    }

    pub async fn map<T>(self, transaction: &mut Transaction, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.rows(transaction).await?.iter().map(read).collect()
    }
}
