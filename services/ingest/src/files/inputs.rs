//! Finds the files of an import, and opens them.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use formats::File;
use model::Time;
use walkdir::WalkDir;

pub enum Input {
    /// A file or a folder.
    Path(PathBuf),
    Stream {
        file: File,
        content: Box<dyn Read + Send>,
    },
    /// Files that come from elsewhere, and how many bytes they have in all.
    Downloads {
        files: Box<dyn Iterator<Item = OpenFile> + Send>,
        size: u64,
    },
}

/// Bytes as they lie on the disk. The total is zero while it is unknown.
#[derive(Default)]
pub struct ImportProgress {
    pub total: AtomicU64,
    pub done: AtomicU64,
}

/// How a file came to be read, which decides whether it is an error that it means nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Named,
    Found,
}

pub struct OpenFile {
    pub file: File,
    pub arrival: Arrival,
    pub content: io::Result<Box<dyn Read + Send>>,
}

impl Input {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Path(path) => walk(path).filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())).sum(),
            Self::Stream { .. } => 0,
            Self::Downloads { size, .. } => *size,
        }
    }

    /// Each file is opened only when it is asked for.
    pub fn open(self) -> Box<dyn Iterator<Item = OpenFile> + Send> {
        match self {
            Self::Stream { file, content } => {
                Box::new([OpenFile { file, arrival: Arrival::Named, content: Ok(content) }].into_iter())
            }
            Self::Downloads { files, .. } => files,
            Self::Path(root) => Box::new(walk(&root).map(move |entry| match entry {
                Ok(entry) => open(entry.path(), if entry.depth() == 0 { Arrival::Named } else { Arrival::Found }),
                Err(error) => {
                    let file = describe(error.path().unwrap_or(&root));
                    let cause =
                        error.into_io_error().unwrap_or_else(|| io::Error::other("it links to a folder that holds it"));
                    OpenFile { file, arrival: Arrival::Named, content: Err(cause) }
                }
            })),
        }
    }
}

/// A pipe is read if it is named, as in `<(kubectl …)`, and passed over in a folder, where it would block for ever.
fn walk(root: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> + Send + use<> {
    let is_content =
        |entry: &walkdir::DirEntry| entry.file_type().is_file() || (entry.depth() == 0 && !entry.file_type().is_dir());
    WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter(move |entry| entry.as_ref().map_or(true, is_content))
}

fn open(path: &Path, arrival: Arrival) -> OpenFile {
    OpenFile { file: describe(path), arrival, content: fs::File::open(path).map(|file| Box::new(file) as _) }
}

fn describe(path: &Path) -> File {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    File {
        name: path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        modified: modified.map_or(Time::LATEST, Time::from),
    }
}

pub struct Counted<'a, R> {
    pub content: R,
    pub progress: &'a ImportProgress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        self.progress.done.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
