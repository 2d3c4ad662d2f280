//! The append-only log: the only truth, kept for ever. It stores events and does not interpret them.

mod block;
pub mod sqlite;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ledger::Time;
use proto::Event;
use sqlx::sqlite::SqliteSynchronous;
use sqlx::{Row, SqlitePool};

pub use block::{Packed, Packer};

const MIGRATIONS: &[&str] = &[include_str!("../../../migrations/sqlite/log/0001_initial.sql")];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open {}: {cause}", path.display())]
    Open { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("cannot use the log: {0}")]
    Database(#[from] sqlx::Error),
    #[error("cannot compress events for the log: {0}")]
    Pack(std::io::Error),
    #[error("block {position} of the log is damaged: {cause}")]
    Damaged { position: i64, cause: std::io::Error },
}

#[derive(Clone)]
pub struct Log {
    pool: SqlitePool,
    id: String,
}

/// Events that were appended together.
pub struct Block {
    pub position: i64,
    pub events: Vec<Event>,
}

impl Log {
    pub async fn open(folder: &Path) -> Result<Self, Error> {
        // A sender hears success only after the event is on the disk.
        let pool = sqlite::open(&folder.join("log.sqlite"), MIGRATIONS, SqliteSynchronous::Full).await?;
        let id = sqlx::query_scalar("SELECT id FROM identity").fetch_one(&pool).await?;
        Ok(Self { pool, id })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Appends all of the events or none, durably, and returns their position.
    pub async fn append(&self, packed: Packed) -> Result<i64, Error> {
        let append = sqlx::query(
            "INSERT INTO blocks (recorded_at, events, body, evidence)
             VALUES (max(?, coalesce((SELECT recorded_at FROM blocks ORDER BY position DESC LIMIT 1), 0)), ?, ?, ?)",
        );
        let append = append.bind(Time::from(SystemTime::now()).millis()).bind(packed.events as i64);
        Ok(append.bind(packed.body).bind(packed.evidence).execute(&self.pool).await?.last_insert_rowid())
    }

    /// The position of the last block, or 0.
    pub async fn head(&self) -> Result<i64, Error> {
        Ok(sqlx::query_scalar("SELECT coalesce(max(position), 0) FROM blocks").fetch_one(&self.pool).await?)
    }

    pub async fn count_after(&self, position: i64) -> Result<u64, Error> {
        let count = sqlx::query_scalar("SELECT coalesce(sum(events), 0) FROM blocks WHERE position > ?");
        Ok(count.bind(position).fetch_one(&self.pool).await?)
    }

    /// The blocks after one position and up to another, without evidence. It stops once it has `enough` events.
    pub async fn read(&self, after: i64, up_to: i64, enough: usize) -> Result<Vec<Block>, Error> {
        let (mut blocks, mut events) = (Vec::<Block>::new(), 0);
        while events < enough {
            let next = sqlx::query(
                "SELECT position, recorded_at, body FROM blocks WHERE position > ? AND position <= ? ORDER BY position LIMIT 1",
            );
            let next = next.bind(blocks.last().map_or(after, |block| block.position)).bind(up_to);
            let Some(row) = next.fetch_optional(&self.pool).await? else { break };
            let position = row.try_get(0)?;
            let block = block::unpack(row.try_get(2)?, Time::from_millis(row.try_get(1)?));
            let block = Block { position, events: block.map_err(|cause| Error::Damaged { position, cause })? };
            events += block.events.len();
            blocks.push(block);
        }
        Ok(blocks)
    }

    /// Gives the events of a block their evidence.
    pub async fn add_evidence(&self, block: &mut Block) -> Result<(), Error> {
        let position = block.position;
        let evidence = sqlx::query_scalar("SELECT evidence FROM blocks WHERE position = ?").bind(position);
        let evidence: Vec<u8> = evidence.fetch_one(&self.pool).await?;
        block::attach(&evidence, &mut block.events).map_err(|cause| Error::Damaged { position, cause })
    }

    /// Leaves the log as a single file.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}

#[cfg(test)]
mod tests {
    use proto::Evidence;

    use super::*;

    #[tokio::test]
    async fn gives_back_what_was_appended_with_the_time_of_recording() {
        let folder = tempfile::tempdir().unwrap();
        let evidence = Evidence { file: "trail.json".into(), record: 7, text: "{}".into() };
        let events = [
            Event { id: "a".into(), evidence: Some(evidence), ..Event::default() },
            Event { id: "b".into(), ..Event::default() },
        ];
        let log = Log::open(folder.path()).await.unwrap();
        for _ in 0..3 {
            log.append(Packed::new(events.to_vec()).unwrap()).await.unwrap();
        }
        log.close().await;

        let log = Log::open(folder.path()).await.unwrap();
        let mut blocks = log.read(1, log.head().await.unwrap(), 1).await.unwrap();
        assert_eq!(blocks.iter().map(|block| block.position).collect::<Vec<_>>(), [2]);
        log.add_evidence(&mut blocks[0]).await.unwrap();
        let recorded_at = blocks[0].events[0].recorded_at;
        assert!(recorded_at.is_some());
        assert_eq!(blocks[0].events, events.map(|event| Event { recorded_at, ..event }));
        assert_eq!(log.count_after(1).await.unwrap(), 4);
    }
}
