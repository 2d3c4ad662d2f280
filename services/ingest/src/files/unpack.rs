//! Opens compressed files and archives, by their content and whatever they are called. Nothing is unpacked to a path.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::time::Duration;

use bytesize::ByteSize;
use flate2::bufread::MultiGzDecoder;
use formats::{Cause, File, Limit, Limits};
use model::Time;

use super::inputs::Arrival;

/// A tar file shows what it is only at the end of its first name.
const SIGNATURE: usize = 262;

/// An archive's reader holds all of a zip file's index, and all that stands before a member of a tar file.
const LARGEST_INDEX: ByteSize = ByteSize::mib(32);
/// As a power of two. It is what `zstd -19` needs, where `--long` takes sixteen times as much.
const INNER_ZSTD_WINDOW: u32 = 23;

pub type Visit<'a> = dyn Fn(&File, Arrival, &mut dyn Read) + 'a;

/// Calls `visit` for each plain file within.
pub fn unpack(file: &File, arrival: Arrival, content: impl Read, limits: Limits, visit: &Visit) -> Result<(), Cause> {
    let unpacker =
        Unpacker { limits, visit, packed: Cell::new(0), expanded: Cell::new(0), is_within_zstd: false.into() };
    unpacker.open(file, arrival, &mut ExpansionMeter { content, meter: &unpacker.packed, unpacker: &unpacker }, 0)
}

struct Unpacker<'a> {
    limits: Limits,
    visit: &'a Visit<'a>,
    /// The bytes that have been read of the file itself, and that have come of them in all its layers.
    packed: Cell<u64>,
    expanded: Cell<u64>,
    is_within_zstd: Cell<bool>,
}

impl Unpacker<'_> {
    fn open(&self, file: &File, arrival: Arrival, content: &mut dyn Read, depth: u16) -> Result<(), Cause> {
        if depth > self.limits.archive_depth.into() {
            return Err(Limit::ArchiveDepth(self.limits.archive_depth).into());
        }
        let mut start = Vec::with_capacity(SIGNATURE);
        (&mut *content).take(SIGNATURE as u64).read_to_end(&mut start)?;
        let mut content = BufReader::with_capacity(64 * 1024, Cursor::new(&start).chain(content));
        match start.as_slice() {
            [0x1f, 0x8b, ..] => self.expand(file, arrival, MultiGzDecoder::new(content), depth + 1),
            // The second is a frame that holds no data, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let (mut decoder, is_inner) = (zstd::Decoder::with_buffer(content)?, self.is_within_zstd.replace(true));
                if is_inner {
                    decoder.window_log_max(INNER_ZSTD_WINDOW)?;
                }
                let expanded = self.expand(file, arrival, decoder, depth + 1);
                self.is_within_zstd.set(is_inner);
                expanded
            }
            [b'P', b'K', 3, 4, ..] => self.unzip(file, &mut content, depth + 1),
            start if start.get(257..) == Some(b"ustar") => self.untar(file, &mut content, depth + 1),
            _ => {
                (self.visit)(file, arrival, &mut content);
                Ok(())
            }
        }
    }

    fn expand(&self, file: &File, arrival: Arrival, content: impl Read, depth: u16) -> Result<(), Cause> {
        self.open(file, arrival, &mut ExpansionMeter { content, meter: &self.expanded, unpacker: self }, depth)
    }

    fn untar(&self, archive: &File, content: &mut dyn Read, depth: u16) -> Result<(), Cause> {
        // The archive's reader takes the end of its input for the end of the archive.
        let index = Cell::new(Some(0));
        let mut members = tar::Archive::new(Indexed { content: content.chain(MustNotEnd), index: &index });
        for entry in members.entries()? {
            let mut entry = entry?;
            index.set(None);
            if entry.header().entry_type().is_file() {
                let modified = entry.header().mtime().ok().filter(|&seconds| seconds > 0);
                let modified =
                    modified.map_or(archive.modified, |seconds| Time::from_millis(0) + Duration::from_secs(seconds));
                let (file, arrival) = member(archive, &String::from_utf8_lossy(&entry.path_bytes()), modified);
                self.open(&file, arrival, &mut entry, depth)?;
            }
            io::copy(&mut entry, &mut io::sink())?;
            index.set(Some(0));
        }
        Ok(())
    }

    /// A zip file's index is at its end, and its members' times have no zone.
    fn unzip(&self, archive: &File, content: &mut dyn Read, depth: u16) -> Result<(), Cause> {
        let mut spooled = tempfile::tempfile()?;
        io::copy(content, &mut spooled)?;
        spooled.rewind()?;
        let index = Cell::new(Some(0));
        let zip = zip::ZipArchive::new(Indexed { content: BufReader::new(spooled), index: &index });
        check_index(index.take())?;
        let mut zip = zip.map_err(io::Error::from)?;
        for index in 0..zip.len() {
            let entry = zip.by_index(index).map_err(io::Error::from)?;
            if entry.is_file() {
                let (file, arrival) = member(archive, &String::from_utf8_lossy(entry.name_raw()), archive.modified);
                self.expand(&file, arrival, entry, depth)?;
            }
        }
        Ok(())
    }
}

/// An archive without a name only carries a command's arguments to a server, so the files at its top were named.
fn member(archive: &File, path: &str, modified: Time) -> (File, Arrival) {
    match archive.name.as_str() {
        "" => (File { name: path.into(), modified }, if path.contains('/') { Arrival::Found } else { Arrival::Named }),
        name => (File { name: format!("{name}/{path}"), modified }, Arrival::Found),
    }
}

/// Counts what passes, and fails once the file has grown like a compression bomb.
struct ExpansionMeter<'a, R> {
    content: R,
    meter: &'a Cell<u64>,
    unpacker: &'a Unpacker<'a>,
}

impl<R: Read> Read for ExpansionMeter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Unpacker { limits: Limits { expanded_size, expansion_ratio, .. }, packed, expanded, .. } = self.unpacker;
        if expanded.get() > expanded_size.as_u64().max(packed.get().saturating_mul(*expansion_ratio)) {
            return Err(io::Error::other(Limit::ExpandedSize(*expanded_size, *expansion_ratio)));
        }
        let length = self.content.read(buffer)?;
        self.meter.set(self.meter.get() + length as u64);
        Ok(length)
    }
}

/// Fails once too much of an archive has been read as its index.
struct Indexed<'a, R> {
    content: R,
    /// How much has. `None` while a member is being read.
    index: &'a Cell<Option<u64>>,
}

impl<R: Read> Read for Indexed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_index(self.index.get()).map_err(io::Error::other)?;
        let length = self.content.read(buffer)?;
        self.index.update(|index| index.map(|so_far| so_far + length as u64));
        Ok(length)
    }
}

impl<R: Seek> Seek for Indexed<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.content.seek(to)
    }
}

fn check_index(length: Option<u64>) -> Result<(), Limit> {
    if length > Some(LARGEST_INDEX.as_u64()) { Err(Limit::ArchiveIndex(LARGEST_INDEX)) } else { Ok(()) }
}

struct MustNotEnd;

impl Read for MustNotEnd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() { Ok(0) } else { Err(io::Error::other("the archive is cut off before its end")) }
    }
}
