//! Sorts more than fits in memory, so that each entity is folded once and each table is written in the order of its key.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::Arc;

use grenad::{ChunkCreator, MergeFunction, MergerIter};
use tempfile::SpooledTempFile;

use crate::threads::blocking;
use crate::{Error, Result};

/// Up to this many bytes never reach the disk.
const SMALLEST_FILE: usize = 1 << 20;
/// Past this, they are merged into one. Each holds a file descriptor.
const MOST_FILES: usize = 128;
/// How much of a file is read at a time.
const BLOCK_BYTES: usize = 32 << 10;
/// Several chunks are in memory at once, as facts that take many times these bytes.
const CHUNK_BYTES: usize = 512 << 10;

/// Where the files go. They have no names, so none is left behind.
#[derive(Clone)]
pub struct SpillFolder(pub Arc<Path>);

impl ChunkCreator for SpillFolder {
    type Chunk = SpooledTempFile;
    type Error = io::Error;

    fn create(&self) -> io::Result<SpooledTempFile> {
        Ok(tempfile::spooled_tempfile_in(SMALLEST_FILE, &self.0))
    }
}

struct Concatenate;

impl MergeFunction for Concatenate {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], values: &[Cow<'a, [u8]>]) -> std::result::Result<Cow<'a, [u8]>, Infallible> {
        Ok(if let [only] = values { only.clone() } else { values.concat().into() })
    }
}

pub struct Sorter {
    folder: SpillFolder,
    memory: usize,
    /// `None` while it is empty, as most are in a small step.
    entries: Option<grenad::Sorter<Concatenate, SpillFolder>>,
}

/// Each key in order, with all its values in the order in which they were given.
pub struct Sorted(Option<MergerIter<SpooledTempFile, Concatenate>>);

impl Sorter {
    pub fn new(folder: &SpillFolder, memory: usize) -> Self {
        Self { folder: folder.clone(), memory, entries: None }
    }

    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let entries = self.entries.get_or_insert_with(|| {
            let mut builder = grenad::Sorter::builder(Concatenate);
            builder
                .dump_threshold(self.memory)
                .allow_realloc(false)
                .max_nb_chunks(MOST_FILES)
                .block_size(BLOCK_BYTES)
                .sort_in_parallel(true);
            builder.chunk_creator(self.folder.clone()).build()
        });
        entries.insert(key, value).map_err(failure)
    }

    /// It is then empty again.
    pub async fn take(&mut self) -> Result<Sorted> {
        let Some(entries) = self.entries.take() else { return Ok(Sorted(None)) };
        blocking(|| Ok(Sorted(Some(entries.into_stream_merger_iter().map_err(failure)?)))).await
    }
}

/// Files of entries that were already in order. They need no memory until they are merged.
pub struct SortedRuns {
    folder: SpillFolder,
    files: Vec<SpooledTempFile>,
}

impl SortedRuns {
    pub fn new(folder: &SpillFolder) -> Self {
        Self { folder: folder.clone(), files: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// No two of the entries may have one key.
    pub fn add(&mut self, entries: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> Result<()> {
        let mut run = grenad::Writer::builder().block_size(BLOCK_BYTES).build(self.folder.create()?);
        for (key, value) in entries {
            run.insert(key, value)?;
        }
        self.files.push(run.into_inner()?);
        Ok(())
    }

    /// It is then empty again.
    pub fn take(&mut self) -> Result<Sorted> {
        let mut merger = grenad::Merger::builder(Concatenate);
        for file in self.files.drain(..) {
            merger.push(grenad::Reader::new(file).and_then(grenad::Reader::into_cursor).map_err(failure)?);
        }
        Ok(Sorted(Some(merger.build().into_stream_merger_iter().map_err(failure)?)))
    }
}

impl Sorted {
    /// The next keys with their values. `None` at the end.
    pub fn chunk<T>(&mut self, most_keys: usize, read: impl Fn(&[u8], &[u8]) -> Result<T>) -> Result<Option<Vec<T>>> {
        let Some(merged) = &mut self.0 else { return Ok(None) };
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while chunk.len() < most_keys && bytes < CHUNK_BYTES {
            let Some((key, values)) = merged.next().map_err(failure)? else { break };
            bytes += values.len();
            chunk.push(read(key, values)?);
        }
        if chunk.is_empty() {
            self.0 = None;
        }
        Ok((!chunk.is_empty()).then_some(chunk))
    }
}

fn failure(error: grenad::Error<Infallible>) -> Error {
    match error {
        grenad::Error::Io(cause) => cause.into(),
        other => io::Error::other(other).into(),
    }
}

/// In order, with one change for each key, and none that is zero.
pub fn summed<K: Ord + Copy>(mut changes: Vec<(K, i64)>) -> Vec<(K, i64)> {
    changes.sort_unstable();
    changes.dedup_by(|(later_key, more), (key, by)| {
        if later_key == key {
            *by += *more;
        }
        later_key == key
    });
    changes.retain(|&(_, by)| by != 0);
    changes
}

/// Bytes that are in the same order as the numbers.
pub fn ordered<const WIDTH: usize>(numbers: [i64; WIDTH]) -> [[u8; 8]; WIDTH] {
    numbers.map(|number| (number ^ i64::MIN).to_be_bytes())
}

/// The numbers that [`ordered`] made the bytes of.
pub fn numbers<const WIDTH: usize>(bytes: &[u8]) -> [i64; WIDTH] {
    let (numbers, _) = bytes.as_chunks();
    std::array::from_fn(|index| i64::from_be_bytes(numbers[index]) ^ i64::MIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn values_keep_their_order_across_files() {
        let folder = tempfile::tempdir().unwrap();
        let mut sorter = Sorter::new(&SpillFolder(folder.path().into()), 0);
        for number in 0..1_000_000i64 {
            sorter.insert(ordered([number % 1000 - 500]).as_flattened(), &number.to_be_bytes()).unwrap();
        }
        let (mut sorted, mut keys) = (sorter.take().await.unwrap(), Vec::new());
        let read = |key: &[u8], values: &[u8]| Ok((numbers::<1>(key)[0], values.len(), values.chunks(8).is_sorted()));
        while let Some(chunk) = sorted.chunk(100, read).unwrap() {
            keys.extend(chunk);
        }
        assert_eq!(keys, Vec::from_iter((-500..500).map(|key| (key, 8000, true))));
    }
}
