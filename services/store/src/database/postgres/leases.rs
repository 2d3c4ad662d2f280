//! All of a process's leases are advisory locks on one connection, which the server ends once it falls silent.

use std::collections::HashSet;

use sqlx::{Connection, PgConnection};

use super::leader::LEASE;

pub struct Leases {
    connection: PgConnection,
    held: HashSet<i64>,
}

impl Leases {
    pub async fn new(mut connection: PgConnection) -> sqlx::Result<Self> {
        let limit_silence = sqlx::query("SELECT set_config('idle_session_timeout', $1, false)");
        limit_silence.bind(LEASE.as_millis().to_string()).execute(&mut connection).await?;
        Ok(Self { connection, held: HashSet::new() })
    }

    pub async fn hold(&mut self, key: i64) -> sqlx::Result<bool> {
        if self.held.contains(&key) {
            return self.connection.ping().await.map(|()| true);
        }
        let take = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(key);
        let is_taken: bool = take.fetch_one(&mut self.connection).await?;
        self.held.extend(is_taken.then_some(key));
        Ok(is_taken)
    }
}
