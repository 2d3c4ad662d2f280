//! The log in an SQLite file, with one compressed block for each batch.

mod block;
mod file;
mod salvage;
mod writer;

use std::io;
use std::path::Path;
use std::sync::Arc;

use model::{Time, footprint};
use sqlx::SqlitePool;
use tokio::task::spawn_blocking;

use crate::read_batch::MOST_FOOTPRINT;
use crate::{Block, Checkpoint, EncodedBatch, EncodedBlock, Error, Frontier, Position, ReadBatch, Result, sqlite};
pub use file::path_in;
pub use salvage::{Loss, Salvage};
use writer::BlockWriter;

const PARTITION: i32 = 0;

#[derive(Clone)]
pub struct Embedded {
    pool: SqlitePool,
    /// `None` if it is only read.
    writer: Option<Arc<BlockWriter>>,
}

/// A block as its table has it, less its evidence.
struct BlockRow {
    number: i64,
    events: usize,
    recorded_at: Time,
    body: Vec<u8>,
}

impl Embedded {
    pub(crate) async fn open(folder: &Path) -> Result<Self> {
        let path = path_in(folder);
        if path.exists() && sqlite::is_read_only(&path) {
            return Self::open_as_found(folder).await;
        }
        let opening = async {
            let pool = file::open_for_writing(folder).await?;
            Ok(Self { writer: Some(BlockWriter::new(pool.clone(), path.clone())?.into()), pool })
        };
        opening.await.map_err(|cause| Error::Open { path, cause })
    }

    pub(crate) async fn open_as_found(folder: &Path) -> Result<Self> {
        let pool = file::open_as_found(folder).await.map_err(|cause| Error::Open { path: path_in(folder), cause })?;
        Ok(Self { pool, writer: None })
    }

    /// Tells this log from any other.
    pub async fn id(&self) -> Result<String> {
        Ok(sqlx::query_scalar("SELECT id FROM identity").fetch_one(&self.pool).await?)
    }

    pub fn is_read_only(&self) -> bool {
        self.writer.is_none()
    }

    fn writer(&self) -> Result<&BlockWriter> {
        self.writer.as_deref().ok_or_else(|| Error::Unwritable("its folder is read-only".into()))
    }

    pub(crate) async fn append(&self, encoded: EncodedBatch) -> Result<Frontier> {
        Ok(Frontier::past(position(self.writer()?.append(encoded).await?)))
    }

    pub(crate) async fn probe(&self) -> Result<()> {
        self.writer()?.probe().await
    }

    pub(crate) async fn head(&self) -> Result<Frontier> {
        let last: Option<i64> = sqlx::query_scalar("SELECT max(position) FROM blocks").fetch_one(&self.pool).await?;
        Ok(last.map(position).map(Frontier::past).unwrap_or_default())
    }

    pub(crate) async fn count(&self, from: &Frontier, up_to: &Frontier) -> Result<u64> {
        if from.covers(up_to) {
            return Ok(0);
        }
        let count =
            sqlx::query_scalar("SELECT coalesce(sum(events), 0) FROM blocks WHERE position >= ? AND position < ?");
        Ok(count.bind(from.of(PARTITION)).bind(up_to.of(PARTITION)).fetch_one(&self.pool).await?)
    }

    pub(crate) async fn read(&self, from: Checkpoint, up_to: &Frontier, enough: usize) -> Result<ReadBatch> {
        self.read_as(from, up_to, enough, |row| {
            let block = row.unpack()?;
            Ok((block.events.iter().map(footprint::of_event).sum(), block))
        })
        .await
    }

    pub(crate) async fn read_encoded(
        &self,
        from: Checkpoint,
        up_to: &Frontier,
        enough: usize,
    ) -> Result<ReadBatch<EncodedBlock>> {
        self.read_as(from, up_to, enough, |BlockRow { number, recorded_at, body, .. }| {
            let bodies = zstd::decode_all(body.as_slice()).map_err(|cause| Error::damaged(position(number), cause))?;
            Ok((bodies.capacity(), EncodedBlock { position: position(number), recorded_at, bodies }))
        })
        .await
    }

    /// `unpack` also says how much memory the block takes.
    async fn read_as<B: Send + 'static>(
        &self,
        from: Checkpoint,
        up_to: &Frontier,
        enough: usize,
        unpack: fn(BlockRow) -> Result<(usize, B)>,
    ) -> Result<ReadBatch<B>> {
        let (mut rows, mut events, mut bytes) = (Vec::new(), 0, 0);
        for number in from.next.of(PARTITION)..up_to.of(PARTITION) {
            let row = self.row(number).await?;
            (events, bytes) = (events + row.events, bytes + row.body.len());
            rows.push(row);
            if events >= enough || bytes >= MOST_FOOTPRINT {
                break;
            }
        }
        let unpacking = move || {
            let (mut batch, mut size) = (ReadBatch::at(from), 0);
            for row in rows {
                batch.to.next.pass(position(row.number));
                let (own_size, block) = unpack(row)?;
                size += own_size;
                batch.blocks.push(block);
                if size >= MOST_FOOTPRINT {
                    break;
                }
            }
            Ok(batch)
        };
        spawn_blocking(unpacking).await?
    }

    async fn row(&self, number: i64) -> Result<BlockRow> {
        let row = sqlx::query_as("SELECT events, recorded_at, body FROM blocks WHERE position = ?").bind(number);
        let missing = || Error::Damaged { block: number, cause: io::Error::other("it is missing") };
        let (events, recorded_at, body): (u32, i64, _) = row.fetch_optional(&self.pool).await?.ok_or_else(missing)?;
        Ok(BlockRow { number, events: events as usize, recorded_at: Time::from_millis(recorded_at), body })
    }

    pub(crate) async fn add_evidence(&self, Block { position, events }: &mut Block) -> Result<()> {
        let evidence = sqlx::query_scalar("SELECT evidence FROM blocks WHERE position = ?").bind(position.offset);
        let evidence: Vec<u8> = evidence.fetch_one(&self.pool).await?;
        block::attach(&evidence, events).map_err(|cause| Error::Damaged { block: position.offset, cause })
    }

    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }
}

impl BlockRow {
    fn unpack(self) -> Result<Block> {
        let events = block::unpack(&self.body, self.recorded_at);
        let events = events.map_err(|cause| Error::Damaged { block: self.number, cause })?;
        Ok(Block { position: position(self.number), events })
    }
}

fn position(block: i64) -> Position {
    Position { partition: PARTITION, offset: block }
}

#[cfg(test)]
mod tests {
    use proto::{Event, Evidence};

    use super::*;
    use crate::Log;

    #[tokio::test]
    async fn gives_back_what_was_appended_with_the_time_of_recording() {
        let folder = tempfile::tempdir().unwrap();
        let evidence = Evidence { file: "trail.json".into(), record: 7, text: "{}".into() };
        let events = [
            Event { id: "a".into(), evidence: Some(evidence), ..Event::default() },
            Event { id: "b".into(), ..Event::default() },
        ];
        let log = Log::embedded(folder.path()).await.unwrap();
        let mut appended = Vec::new();
        for _ in 0..3 {
            appended.push(log.append(events.iter().cloned().collect()).await.unwrap());
        }
        log.close().await;

        let log = Log::embedded(folder.path()).await.unwrap();
        assert_eq!(log.head().await.unwrap(), appended[2]);
        let mut reader = log.reader(appended[0].clone().into());
        let ReadBatch { mut blocks, to, .. } = reader.read(&appended[2], 1).await.unwrap().unwrap();
        assert_eq!(to.next, appended[1]);
        log.add_evidence(&mut blocks[0]).await.unwrap();
        let recorded_at = blocks[0].events[0].recorded_at;
        assert!(recorded_at.is_some());
        assert_eq!(blocks[0].events, events.map(|event| Event { recorded_at, ..event }));
        assert_eq!(log.count(&appended[0], &appended[2]).await.unwrap(), 4);
    }
}
