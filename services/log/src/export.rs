//! The export file: all of the log, with both clocks. `docs/operations.md` gives its format.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};

use model::validity;
use prost::Message;
use proto::Event;

use crate::embedded::Salvage;
use crate::{Block, Checkpoint, EncodedBatch, Log, Loss, ReadBatch, schema};

const MAGIC: &str = "vmledger-export ";
const EVENTS_AT_ONCE: usize = 2048;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] crate::Error),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("it is not a file that `vmledger export` wrote")]
    Foreign,
    #[error("it has format version {0}, which a newer vmledger wrote; upgrade to restore it")]
    Newer(u32),
    #[error("no block of the log can be read; restore an earlier export into a new folder")]
    BeyondSalvage,
    #[error("it is cut off after event {0}")]
    CutOff(u64),
    #[error("it is damaged after event {after}: {cause}")]
    Damaged { after: u64, cause: String },
}

pub struct Exported {
    pub events: u64,
    /// Messages that are no events, and were left out.
    pub unreadable: u64,
    pub losses: Vec<Loss>,
}

/// Writes what the log had when it was called.
pub async fn write(log: &Log, file: impl Write) -> Result<Exported, Error> {
    let (head, mut reader) = (log.head().await?, log.reader(Checkpoint::default()));
    let (mut file, mut passed_over) = (PartialExport::begin(file)?, 0);
    while let Some(ReadBatch { blocks, unreadable, .. }) = reader.read(&head, EVENTS_AT_ONCE).await? {
        passed_over += unreadable.len() as u64;
        for mut block in blocks {
            log.add_evidence(&mut block).await?;
            file.add(&block)?;
        }
    }
    Ok(Exported { events: file.finish()?, unreadable: passed_over, losses: Vec::new() })
}

/// The same, less the blocks of an embedded log that are damaged.
pub async fn salvage(log: &Log, file: impl Write) -> Result<Exported, Error> {
    let Log::Embedded(log) = log else { return write(log, file).await };
    let (mut file, mut salvage) = (PartialExport::begin(file)?, Salvage::of(log).await);
    while let Some(block) = salvage.next_block().await {
        file.add(&block)?;
    }
    if file.events == 0 && !salvage.losses.is_empty() {
        return Err(Error::BeyondSalvage);
    }
    Ok(Exported { events: file.finish()?, unreadable: 0, losses: salvage.losses })
}

/// An export that is being written.
struct PartialExport<W: Write> {
    file: zstd::Encoder<'static, W>,
    events: u64,
}

impl<W: Write> PartialExport<W> {
    fn begin(file: W) -> io::Result<Self> {
        let mut file = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        file.include_checksum(true)?;
        writeln!(file, "{MAGIC}{}", schema::LATEST)?;
        Ok(Self { file, events: 0 })
    }

    fn add(&mut self, block: &Block) -> io::Result<()> {
        for bytes in block.events.iter().map(Event::encode_to_vec) {
            self.file.write_all(&(bytes.len() as u32).to_be_bytes())?;
            self.file.write_all(&bytes)?;
            self.events += 1;
        }
        Ok(())
    }

    /// Returns how many events it has.
    fn finish(mut self) -> io::Result<u64> {
        self.file.write_all(&[0; 4])?;
        self.file.write_all(&self.events.to_be_bytes())?;
        self.file.finish()?.flush()?;
        Ok(self.events)
    }
}

/// Appends nothing unless the whole file is sound. Returns how many events it had.
pub async fn restore(log: &Log, mut file: impl Read + Seek) -> Result<u64, Error> {
    let mut rehearsal = Export::open(&mut file)?;
    while rehearsal.next_batch()?.is_some() {}

    file.rewind()?;
    let mut export = Export::open(file)?;
    while let Some(encoded) = export.next_batch()? {
        log.append(encoded).await?;
    }
    Ok(export.events)
}

/// An export that is being read. Only its end shows whether it was whole.
struct Export<R> {
    file: BufReader<zstd::Decoder<'static, BufReader<R>>>,
    events: u64,
    has_ended: bool,
}

impl<R: Read> Export<R> {
    fn open(file: R) -> Result<Self, Error> {
        let mut file = BufReader::new(file);
        if !file.fill_buf()?.starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes()) {
            return Err(Error::Foreign);
        }
        let mut export = Self { file: BufReader::new(zstd::Decoder::with_buffer(file)?), events: 0, has_ended: false };
        let mut line = Vec::new();
        export.file.by_ref().take(64).read_until(b'\n', &mut line).map_err(|cause| export.failure(cause))?;
        match String::from_utf8_lossy(&line).strip_prefix(MAGIC).and_then(|version| version.trim_end().parse().ok()) {
            Some(1..=schema::LATEST) => Ok(export),
            Some(version) if version > schema::LATEST => Err(Error::Newer(version)),
            _ => Err(Error::Foreign),
        }
    }

    fn next_batch(&mut self) -> Result<Option<EncodedBatch>, Error> {
        let mut encoded = EncodedBatch::default();
        while !self.has_ended && !encoded.is_full() {
            match self.next_event().map_err(|cause| self.failure(cause))? {
                Some(event) => encoded.push(event),
                None => self.has_ended = true,
            }
        }
        Ok((!encoded.is_empty()).then_some(encoded))
    }

    fn next_event(&mut self) -> io::Result<Option<Event>> {
        let length = u32::from_be_bytes(self.bytes()?) as usize;
        if length == 0 {
            let is_whole = u64::from_be_bytes(self.bytes()?) == self.events && self.file.fill_buf()?.is_empty();
            return if is_whole { Ok(None) } else { Err(io::Error::other("its end does not fit its events")) };
        }
        if length > 2 * validity::LARGEST {
            return Err(io::Error::other("the next is longer than any event"));
        }
        let mut bytes = vec![0; length];
        self.file.read_exact(&mut bytes)?;
        let event = Event::decode(bytes.as_slice())?;
        validity::check(&event).map_err(io::Error::other)?;
        self.events += 1;
        Ok(Some(event))
    }

    fn bytes<const LENGTH: usize>(&mut self) -> io::Result<[u8; LENGTH]> {
        let mut bytes = [0; LENGTH];
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn failure(&self, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::UnexpectedEof => Error::CutOff(self.events),
            _ => Error::Damaged { after: self.events, cause: cause.to_string() },
        }
    }
}
