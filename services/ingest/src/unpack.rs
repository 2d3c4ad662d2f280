//! Opens compressed files and archives, by their content and whatever they are called. Nothing is unpacked to a path.

use std::io::{self, BufReader, Cursor, Read, Seek};
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use formats::{Cause, File};
use ledger::Time;

use crate::inputs::Arrival;

const DEEPEST_ARCHIVE: usize = 8;
/// A tar file shows what it is only at the end of its first name.
const SIGNATURE: usize = 262;

pub type Visit<'a> = dyn FnMut(&File, Arrival, &mut dyn Read) + 'a;

/// Calls `visit` for each plain file within.
pub fn unpack(
    file: &File,
    arrival: Arrival,
    content: &mut dyn Read,
    depth: usize,
    visit: &mut Visit,
) -> Result<(), Cause> {
    if depth > DEEPEST_ARCHIVE {
        return Err(Cause::PastLimit(format!("{DEEPEST_ARCHIVE} archives, one within another")));
    }
    let mut start = Vec::with_capacity(SIGNATURE);
    (&mut *content).take(SIGNATURE as u64).read_to_end(&mut start)?;
    let mut content = BufReader::with_capacity(64 * 1024, Cursor::new(&start).chain(content));
    match start.as_slice() {
        [0x1f, 0x8b, ..] => unpack(file, arrival, &mut MultiGzDecoder::new(content), depth + 1, visit),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            unpack(file, arrival, &mut zstd::Decoder::with_buffer(content)?, depth + 1, visit)
        }
        [b'P', b'K', 3, 4, ..] => unzip(file, &mut content, depth + 1, visit),
        start if start.get(257..) == Some(b"ustar") => untar(file, &mut content, depth + 1, visit),
        _ => {
            visit(file, arrival, &mut content);
            Ok(())
        }
    }
}

fn untar(archive: &File, content: &mut dyn Read, depth: usize, visit: &mut Visit) -> Result<(), Cause> {
    for entry in tar::Archive::new(content).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let modified = entry.header().mtime().ok().filter(|&seconds| seconds > 0);
            let modified =
                modified.map_or(archive.modified, |seconds| Time::from_millis(0) + Duration::from_secs(seconds));
            let (file, arrival) = member(archive, &String::from_utf8_lossy(&entry.path_bytes()), modified);
            unpack(&file, arrival, &mut entry, depth, visit)?;
        }
    }
    Ok(())
}

/// A zip file's index is at its end, and its members' times have no zone.
fn unzip(archive: &File, content: &mut dyn Read, depth: usize, visit: &mut Visit) -> Result<(), Cause> {
    let mut spooled = tempfile::tempfile()?;
    io::copy(content, &mut spooled)?;
    spooled.rewind()?;
    let mut zip = zip::ZipArchive::new(BufReader::new(spooled)).map_err(io::Error::from)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(io::Error::from)?;
        if entry.is_file() {
            let (file, arrival) = member(archive, &String::from_utf8_lossy(entry.name_raw()), archive.modified);
            unpack(&file, arrival, &mut entry, depth, visit)?;
        }
    }
    Ok(())
}

/// An archive without a name only carries a command's arguments to a server, so the files at its top were named.
fn member(archive: &File, path: &str, modified: Time) -> (File, Arrival) {
    match archive.name.as_str() {
        "" => (File { name: path.into(), modified }, if path.contains('/') { Arrival::Found } else { Arrival::Named }),
        name => (File { name: format!("{name}/{path}"), modified }, Arrival::Found),
    }
}
