//! The log in an SQLite file, with one compressed block for each parcel.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use ledger::Time;
use prost::Message;
use proto::Evidence;
use sqlx::SqlitePool;
use sqlx::sqlite::SqliteSynchronous;
use tokio::task::spawn_blocking;

use crate::{Block, Bookmark, Error, Frontier, Parcel, Position, Result, Stretch, sqlite};

const MIGRATIONS: &[&str] = &[include_str!("../../../migrations/sqlite/log/0001_initial.sql")];

/// Higher levels take much longer, and save next to nothing on events.
const COMPRESSION_LEVEL: i32 = 1;
const PARTITION: i32 = 0;

#[derive(Clone)]
pub struct Embedded {
    pool: SqlitePool,
    /// Tells this log from any other.
    pub id: String,
}

impl Embedded {
    pub(crate) async fn open(folder: &Path) -> Result<Self> {
        // A sender hears success only after the event is on the disk.
        let pool = sqlite::open(&folder.join("log.sqlite"), MIGRATIONS, SqliteSynchronous::Full).await?;
        let id = sqlx::query_scalar("SELECT id FROM identity").fetch_one(&pool).await?;
        Ok(Self { pool, id })
    }

    pub(crate) async fn append(&self, parcel: Parcel) -> Result<Frontier> {
        let events = parcel.len() as i64;
        let compressing = move || Ok((compress(&parcel.bodies)?, compress(&parcel.evidence)?));
        let (body, evidence) = spawn_blocking(compressing).await?.map_err(Error::Pack)?;
        let append = sqlx::query(
            "WITH last AS (SELECT position, recorded_at FROM blocks ORDER BY position DESC LIMIT 1)
             INSERT INTO blocks (position, recorded_at, events, body, evidence)
             SELECT coalesce(max(position) + 1, 0), max(?, coalesce(max(recorded_at), 0)), ?, ?, ? FROM last",
        );
        let append = append.bind(Time::from(SystemTime::now()).millis()).bind(events).bind(body).bind(evidence);
        Ok(Frontier::past(position(append.execute(&self.pool).await?.last_insert_rowid())))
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

    pub(crate) async fn read(&self, from: Bookmark, up_to: &Frontier, enough: usize) -> Result<Stretch> {
        let (mut stretch, mut rows, mut events) = (Stretch::at(from), Vec::new(), 0);
        while events < enough && !stretch.to.next.covers(up_to) {
            let block = stretch.to.next.of(PARTITION);
            let row = sqlx::query_as("SELECT events, recorded_at, body FROM blocks WHERE position = ?").bind(block);
            let missing = || Error::Damaged { block, cause: io::Error::other("it is missing") };
            let (count, recorded_at, body): (u32, i64, Vec<u8>) =
                row.fetch_optional(&self.pool).await?.ok_or_else(missing)?;
            events += count as usize;
            rows.push((block, Time::from_millis(recorded_at), body));
            stretch.to.next.pass(position(block));
        }
        let unpacking = move || {
            let unpack = |(block, at, body): (i64, Time, Vec<u8>)| {
                unpack(block, at, &body).map_err(|cause| Error::Damaged { block, cause })
            };
            rows.into_iter().map(unpack).collect::<Result<_>>()
        };
        Ok(Stretch { blocks: spawn_blocking(unpacking).await??, ..stretch })
    }

    pub(crate) async fn add_evidence(&self, Block { position, events }: &mut Block) -> Result<()> {
        let evidence = sqlx::query_scalar("SELECT evidence FROM blocks WHERE position = ?").bind(position.offset);
        let evidence: Vec<u8> = evidence.fetch_one(&self.pool).await?;
        attach(&evidence, events).map_err(|cause| Error::Damaged { block: position.offset, cause })
    }

    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }
}

fn position(block: i64) -> Position {
    Position { partition: PARTITION, offset: block }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}

fn unpack(block: i64, recorded_at: Time, body: &[u8]) -> io::Result<Block> {
    let mut events = Parcel::decode(&zstd::decode_all(body)?)?;
    for event in &mut events {
        event.recorded_at.get_or_insert(recorded_at.into());
    }
    Ok(Block { position: position(block), events })
}

fn attach(evidence: &[u8], events: &mut [proto::Event]) -> io::Result<()> {
    let evidence = zstd::decode_all(evidence)?;
    let mut rest = evidence.as_slice();
    for event in events {
        event.evidence = Some(Evidence::decode_length_delimited(&mut rest)?).filter(|it| *it != Evidence::default());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proto::Event;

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
        let Stretch { mut blocks, to, .. } = reader.read(&appended[2], 1).await.unwrap().unwrap();
        assert_eq!(to.next, appended[1]);
        log.add_evidence(&mut blocks[0]).await.unwrap();
        let recorded_at = blocks[0].events[0].recorded_at;
        assert!(recorded_at.is_some());
        assert_eq!(blocks[0].events, events.map(|event| Event { recorded_at, ..event }));
        assert_eq!(log.count(&appended[0], &appended[2]).await.unwrap(), 4);
    }
}
