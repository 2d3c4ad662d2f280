//! The store in PostgreSQL, in the schema `vmledger`.

mod answer;
mod copy;
mod dialect;
mod leader;
mod leases;

use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, PgPool, Postgres, Transaction};
use tokio::sync::Mutex;

use crate::{Error, Result};
pub use answer::answer;
pub use copy::{ItemType, array, copy};
pub use dialect::{statement, unescaped};
pub use leader::{AdvisoryLock, pass_fence};
use leases::Leases;

const MIGRATIONS: &[&str] = &[
    include_str!("../../../../../migrations/postgres/0001_initial.sql"),
    include_str!("../../../../../migrations/postgres/0002_typed_tables.sql"),
];
const SCHEMA: &str = "vmledger";

const MOST_CONNECTIONS: u32 = 10;
/// How long a request waits for a connection, before it is told to try again.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct PostgresStore {
    pub pool: PgPool,
    leases: Mutex<Option<Leases>>,
}

impl PostgresStore {
    pub async fn open(url: &str) -> Result<Self> {
        let has_scheme = ["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme));
        let options: PgConnectOptions = url.parse().ok().filter(|_| has_scheme).ok_or(Error::Url)?;
        let options = options.application_name("vmledger").disable_statement_logging().options([
            ("search_path", SCHEMA),
            // Every statement goes by an index, also on a table that has grown since its statistics were taken.
            ("plan_cache_mode", "force_custom_plan"),
            ("enable_seqscan", "off"),
            ("enable_hashjoin", "off"),
            ("enable_mergejoin", "off"),
            ("random_page_cost", "1.1"),
            ("jit", "off"),
            ("client_min_messages", "warning"),
        ]);
        let pool = PgPoolOptions::new().max_connections(MOST_CONNECTIONS).acquire_timeout(PATIENCE);
        let server = Self { pool: pool.connect_lazy_with(options), leases: Mutex::default() };
        match server.connect().await {
            Ok(_) | Err(Error::Unavailable(_)) => Ok(server),
            Err(error) => Err(error),
        }
    }

    /// A connection of its own, to a schema that is up to date.
    async fn connect(&self) -> Result<PgConnection> {
        let options = self.pool.connect_options();
        let connecting = tokio::time::timeout(PATIENCE, options.connect());
        let mut connection = connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
        let mut migrator = log::sqlite::migrator(MIGRATIONS);
        migrator.create_schema(SCHEMA);
        match migrator.run_direct(None, &mut connection, false).await {
            Ok(()) => Ok(connection),
            Err(MigrateError::VersionMissing(_)) => Err(Error::Newer),
            Err(MigrateError::Execute(error)) => Err(error.into()),
            Err(error) => Err(sqlx::Error::from(error).into()),
        }
    }

    pub async fn begin_reading(&self, access: &'static str) -> Result<Transaction<'static, Postgres>> {
        let mut transaction =
            self.pool.begin_with(AssertSqlSafe(format!("BEGIN ISOLATION LEVEL REPEATABLE READ {access}"))).await?;
        // The snapshot is taken after this, so no rebuild can swap its tables for ones that it would see as empty.
        sqlx::raw_sql("LOCK progress IN ACCESS SHARE MODE").execute(&mut *transaction).await?;
        Ok(transaction)
    }

    pub async fn claim(&self) -> Result<Option<AdvisoryLock>> {
        if leader::is_taken(&self.pool).await? { Ok(None) } else { AdvisoryLock::take(self.connect().await?).await }
    }

    /// After an error, all of this process's leases have ended.
    pub async fn lease(&self, key: i64) -> Result<bool> {
        let mut kept = self.leases.lock().await;
        let mut leases = match kept.take() {
            Some(leases) => leases,
            None => Leases::new(self.connect().await?).await?,
        };
        let is_held =
            tokio::time::timeout(PATIENCE, leases.hold(key)).await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
        *kept = Some(leases);
        Ok(is_held)
    }

    pub async fn begin_writing(&self, lock: Option<&AdvisoryLock>) -> Result<Transaction<'static, Postgres>> {
        let mut transaction = self.begin_unfenced().await?;
        pass_fence(&mut transaction, lock).await?;
        Ok(transaction)
    }

    pub async fn begin_unfenced(&self) -> Result<Transaction<'static, Postgres>> {
        Ok(self.pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?)
    }
}
