//! Bounds the memory that reading takes. A record that is parsed can be a hundred times its text.

use std::cell::{Cell, OnceCell};
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;

use crate::limits::{Limit, Limits};

/// What a member of an object or an item of an array takes, and an object itself, besides any text.
pub const VALUE: usize = 96;
pub const OBJECT: usize = 640;

/// A record with more text than this, or that takes more when it is parsed, is a large one.
const USUAL_TEXT: usize = 1 << 20;
const USUAL_PARSED: usize = 8 << 20;

/// In one process, only one file with large records is read at a time.
static LARGE_RECORDS: Mutex<()> = Mutex::new(());
/// What all of a process's unfinished listings take.
static LISTINGS: AtomicUsize = AtomicUsize::new(0);

/// Text is copied into an event and into its evidence, and a reader may split it into many small parts.
pub fn of_text(text: &str) -> usize {
    const SHORT: usize = 64 * 1024;
    text.len() * if text.len() <= SHORT { 3 } else { 32 }
}

/// What the record that is being read of one file takes.
pub struct Budget {
    record_size: ByteSize,
    text: Cell<usize>,
    parsed: Cell<usize>,
    /// It is kept to the end of the file, as the buffers that have grown are.
    large_record_lock: Option<OnceCell<MutexGuard<'static, ()>>>,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Self { large_record_lock: Some(OnceCell::new()), ..Self::without_waiting(limits) }
    }

    /// For a thread that must not block.
    pub fn without_waiting(limits: &Limits) -> Self {
        Self { record_size: limits.record_size, text: 0.into(), parsed: 0.into(), large_record_lock: None }
    }

    /// Counts what is read of the input toward the current record.
    pub fn meter(&self, input: impl Read) -> impl Read {
        MemoryMeter { input, budget: self }
    }

    pub fn hold_text(&self, length: usize) {
        if length > USUAL_TEXT {
            self.wait_for_lock();
        }
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Limit> {
        self.parsed.update(|parsed| parsed.saturating_add(bytes));
        if self.parsed.get() > USUAL_PARSED {
            self.check()?;
            self.wait_for_lock();
        }
        Ok(())
    }

    /// Fails once the record has taken too much.
    pub fn check(&self) -> Result<(), Limit> {
        let most = ByteSize(self.record_size.max(Limits::default().record_size).as_u64().saturating_mul(3));
        if self.parsed.get() as u64 > most.as_u64() { Err(Limit::ParsedSize(most)) } else { Ok(()) }
    }

    /// What the work spends is given back afterwards.
    pub fn lend<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.parsed.get();
        let outcome = work();
        self.parsed.set(before);
        outcome
    }

    pub fn next_record(&self) {
        self.text.set(0);
        self.parsed.set(0);
    }

    fn wait_for_lock(&self) {
        if let Some(large_record_lock) = &self.large_record_lock {
            large_record_lock.get_or_init(|| LARGE_RECORDS.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}

struct MemoryMeter<'a, R> {
    input: R,
    budget: &'a Budget,
}

impl<R: Read> Read for MemoryMeter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.budget.hold_text(self.budget.text.get());
        let length = self.input.read(buffer)?;
        self.budget.text.update(|text| text + length);
        Ok(length)
    }
}

/// One listing's share of the memory for listings, which it gives back when it is dropped.
#[derive(Default)]
pub struct Share(usize);

impl Share {
    pub fn grow(&mut self, bytes: usize, limits: &Limits) -> Result<(), Limit> {
        let fits = |taken: usize| Some(taken + bytes).filter(|&sum| sum as u64 <= limits.listings_size.as_u64());
        let grown = LISTINGS.try_update(Ordering::Relaxed, Ordering::Relaxed, fits);
        grown.map(|_| self.0 += bytes).map_err(|_| Limit::ListingsSize(limits.listings_size))
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.0 += std::mem::take(&mut other.0);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        LISTINGS.fetch_sub(self.0, Ordering::Relaxed);
    }
}
