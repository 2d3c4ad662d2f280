//! Chooses the one projector, and keeps any other from writing.
//!
//! The projector holds an advisory lock, on a connection that the server ends once it falls silent. But a process that
//! was only paused does not know that it has lost the lock. So whoever takes over raises an epoch, and each
//! transaction that writes begins by locking the row that has it.

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgPool};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::{Error, Result};

const LOCK: i64 = i64::from_be_bytes(*b"vmledger");
const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long the projector may be silent before it is replaced.
pub const LEASE: Duration = Duration::from_secs(10);

pub struct AdvisoryLock {
    epoch: i64,
    lost: CancellationToken,
    /// It owns the connection, so dropping it gives up the lock.
    _heartbeat: AbortOnDropHandle<()>,
}

pub async fn is_taken(pool: &PgPool) -> Result<bool> {
    Ok(sqlx::query_scalar("SELECT NOT pg_try_advisory_xact_lock($1)").bind(LOCK).fetch_one(pool).await?)
}

impl AdvisoryLock {
    pub async fn take(mut connection: PgConnection) -> Result<Option<Self>> {
        let take = sqlx::query_scalar(
            "SELECT pg_try_advisory_lock($1), set_config('idle_session_timeout', $2, false), set_config('lock_timeout', $2, false)",
        );
        if !take.bind(LOCK).bind(LEASE.as_millis().to_string()).fetch_one(&mut connection).await? {
            return Ok(None);
        }
        // The last projector may be frozen in the middle of a step, with the row locked.
        let evict = sqlx::query(
            "SELECT pg_terminate_backend(pid) FROM pg_locks
             WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
                 AND relation = 'progress'::regclass AND mode = 'RowExclusiveLock'",
        );
        evict.execute(&mut connection).await?;
        let raise = sqlx::query_scalar("UPDATE progress SET epoch = epoch + 1 RETURNING epoch");
        let epoch = raise.fetch_one(&mut connection).await?;

        let lost = CancellationToken::new();
        let on_silence = lost.clone().drop_guard();
        let heartbeat = tokio::spawn(async move {
            while matches!(tokio::time::timeout(LEASE, connection.ping()).await, Ok(Ok(()))) {
                tokio::time::sleep(HEARTBEAT).await;
            }
            drop(on_silence);
        });
        Ok(Some(Self { epoch, lost, _heartbeat: AbortOnDropHandle::new(heartbeat) }))
    }

    pub async fn lost(&self) {
        self.lost.cancelled().await;
    }
}

/// Waits for any other writer, and fails if the lock has been taken since.
pub async fn pass_fence(transaction: &mut PgConnection, lock: Option<&AdvisoryLock>) -> Result<()> {
    let fence = sqlx::query("UPDATE progress SET epoch = epoch WHERE epoch = coalesce($1, epoch)");
    match fence.bind(lock.map(|lock| lock.epoch)).execute(transaction).await?.rows_affected() {
        0 => Err(Error::Fenced),
        _ => Ok(()),
    }
}
