//! Reads files on every core, into one writer.

mod inputs;
mod outbox;
mod parquet;
mod unpack;
mod volume;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use formats::{Cause, Draft, File, FileReport, Formats, Options, Refusal};
use proto::Event;
use tokio::sync::mpsc;

use crate::batch_writer::BatchWriter;
use crate::destination::{Destination, Until};
use crate::error::Error;
use crate::refusals::{DeliveryName, EarlierRefusals};
use crate::report::{Refused, Report};
use inputs::Counted;
pub use inputs::{Arrival, ImportProgress, Input, OpenFile};
use outbox::{Outbox, Outgoing};
use parquet::ParquetAsCsv;
pub use unpack::unpack;
use volume::Volumes;

/// How many may wait for the writer, before the readers do.
const QUEUE: usize = 4;
/// More would only wait for the one writer.
const MOST_READERS: usize = 8;

pub async fn import(
    ledger: &Destination,
    inputs: Vec<Input>,
    options: Options,
    until: Until,
    progress: Arc<ImportProgress>,
) -> Result<Report, Error> {
    let (sender, mut receiver) = mpsc::channel(QUEUE);
    let mut batch = BatchWriter::new(ledger, until);
    let refused = EarlierRefusals::open(&ledger.store).await;
    let volumes = Volumes::new(&options.limits);
    let reading = Importer {
        formats: ledger.formats,
        options,
        volumes,
        batch: batch.id.clone(),
        refused,
        sender,
        progress,
        found: Mutex::default(),
    };
    let reading = tokio::task::spawn_blocking(move || reading.run(inputs));
    while let Some(outgoing) = receiver.recv().await {
        match outgoing {
            Outgoing::Packed(encoded) => batch.write_batch(encoded).await?,
            Outgoing::Loose(events) => batch.write(events).await?,
        }
    }
    batch.finish(reading.await?).await
}

struct Importer {
    formats: Formats,
    options: Options,
    volumes: Volumes,
    batch: String,
    /// A file that a live source has refused may be among these.
    refused: EarlierRefusals,
    sender: mpsc::Sender<Outgoing>,
    progress: Arc<ImportProgress>,
    found: Mutex<(Report, Vec<Draft>)>,
}

impl Importer {
    fn run(self, inputs: Vec<Input>) -> Report {
        self.progress.total.store(inputs.iter().map(Input::size).sum(), Ordering::Relaxed);
        let files = inputs.into_iter().flat_map(Input::open).take_while(|_| !self.sender.is_closed());
        let files = Mutex::new(files);
        let next = || files.lock().unwrap_or_else(PoisonError::into_inner).next();
        // They wait for their input and for the writer, so they must not be a shared pool's.
        thread::scope(|readers| {
            // The extra one keeps the cores busy while another waits for the disk.
            for _ in 0..(thread::available_parallelism().map_or(1, usize::from) + 1).min(MOST_READERS) {
                readers.spawn(|| {
                    give_way();
                    let outbox = RefCell::new(Outbox::new(&self.sender, &self.batch));
                    std::iter::from_fn(next).for_each(|opened| self.unpack(opened, &outbox));
                    outbox.into_inner().flush();
                });
            }
        });
        drop(files);

        // Listings go last, so an import that is killed ends nothing.
        let (mut report, drafts) = std::mem::take(&mut *self.found());
        let listings = formats::finish(drafts, self.formats, &self.options);
        let mut outbox = Outbox::new(&self.sender, &self.batch);
        listings.events.into_iter().for_each(|event| outbox.push_in_order(event));
        outbox.flush();
        listings.refusals.into_iter().for_each(|refusal| report.refuse(refusal));
        report.remarks.extend(listings.remarks);
        if report.errors.is_empty() && report.files == report.unknown_files {
            report.errors.push(Refused {
                file: String::new(),
                record: None,
                message: "found no file of a kind that vmledger knows".into(),
            });
        }
        report.errors.sort();
        report
    }

    fn unpack(&self, OpenFile { file, arrival, content }: OpenFile, outbox: &RefCell<Outbox>) {
        let unpacked = content.map_err(Cause::from).and_then(|content| {
            let content = Counted { content, progress: &self.progress };
            unpack(&file, arrival, content, self.options.limits, &|file, arrival, content| {
                self.read(file, arrival, content, &mut outbox.borrow_mut())
            })
        });
        if let Err(cause) = unpacked {
            let (report, drafts) = &mut *self.found();
            report.refuse(Refusal { file: file.name.clone(), record: None, cause });
            drafts.push(Draft::unreadable(&file));
            // The members that were not reached may belong to the same listings as those that were.
            let inside = if file.name.is_empty() { String::new() } else { format!("{}/", file.name) };
            drafts.iter_mut().for_each(|draft| draft.cut_short_if_within(&inside));
        }
    }

    fn read(&self, file: &File, arrival: Arrival, content: &mut dyn Read, outbox: &mut Outbox) {
        if arrival == Arrival::Found && self.formats.bundles().any(|bundle| (bundle.is_irrelevant)(&file.name)) {
            return;
        }
        let mut excess = None;
        let mut emit = |event| match self.volumes.add(&event) {
            Ok(()) => outbox.push(event),
            Err(cause) => excess = Some(Refusal { file: file.name.clone(), record: None, cause }),
        };
        let (mut outcome, draft) = self.parse(file, content, &mut emit);
        outcome.refusals.extend(excess);
        if outcome.refusals.is_empty() && !self.refused.is_empty() {
            self.refused
                .reading(&DeliveryName::unique(file.name.clone()))
                .into_iter()
                .for_each(|event| outbox.push_in_order(event));
        }
        let is_ignored = arrival == Arrival::Found && is_stranger(file, &outcome) && !draft.is_something();
        let should_hold_claims = self.formats.bundles().any(|bundle| (bundle.should_hold_claims)(&file.name));
        let (report, drafts) = &mut *self.found();
        if draft.is_something() || (draft.is_cut_short() && (!is_ignored || should_hold_claims)) {
            drafts.push(draft);
        }
        report.unknown_files += u64::from(is_ignored);
        report.add(if is_ignored { FileReport::default() } else { outcome });
    }

    fn parse(&self, file: &File, content: &mut dyn Read, emit: &mut dyn FnMut(Event)) -> (FileReport, Draft) {
        let mut content = BufReader::with_capacity(parquet::SIGNATURE.len(), content);
        let table = match content.fill_buf() {
            Ok(parquet::SIGNATURE) => ParquetAsCsv::open(content, self.formats),
            Ok(_) => return formats::read(file, content, self.formats, &self.options, emit),
            Err(error) => Err(error.into()),
        };
        match table {
            Ok(table) => formats::read(file, table, self.formats, &self.options, emit),
            Err(cause) => {
                let draft = if matches!(cause, Cause::Unknown) { Draft::new(file) } else { Draft::unreadable(file) };
                let refusals = vec![Refusal { file: file.name.clone(), record: None, cause }];
                (FileReport { refusals, ..FileReport::default() }, draft)
            }
        }
    }

    fn found(&self) -> MutexGuard<'_, (Report, Vec<Draft>)> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lets a service's folding and queries go before the calling thread. Only on Linux does a thread have its own priority.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// Whether a file is of no known kind, as opposed to a damaged one that is.
fn is_stranger(file: &File, outcome: &FileReport) -> bool {
    let base_name = file.name.rsplit('/').next().unwrap_or_default();
    let promises_data = !base_name.starts_with("._")
        && [".json", ".yaml", ".yml", ".xml", ".parquet"].iter().any(|extension| base_name.contains(extension));
    let is_harmless = |refusal: &Refusal| match refusal.cause {
        Cause::Unknown | Cause::Empty => true,
        Cause::Malformed { .. } | Cause::CutOff | Cause::NoStart | Cause::ErrorBody(_) | Cause::ForPeople(_) => {
            !promises_data
        }
        _ => false,
    };
    !outcome.is_known && outcome.refusals.iter().all(is_harmless)
}
