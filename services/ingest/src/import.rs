//! Reads files on every core, into one writer.

use std::io::Read;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use formats::{Cause, Draft, File, Options, Outcome, Refusal, bundle};
use log::Log;
use proto::Event;
use rayon::iter::{ParallelBridge, ParallelIterator};
use store::Store;
use tokio::sync::mpsc;

use crate::batch::{BLOCK, Batch};
use crate::inputs::{Arrival, Counted, Opened};
use crate::unpack::unpack;
use crate::{Error, Input, Progress, Refused, Report, Until};

/// Groups of events that may wait for the writer, before the readers do.
const QUEUE: usize = 32;

pub async fn import(
    log: &Log,
    store: &Arc<Store>,
    inputs: Vec<Input>,
    options: Options,
    until: Until,
    progress: Arc<Progress>,
) -> Result<Report, Error> {
    let (sender, mut receiver) = mpsc::channel(QUEUE);
    let reading =
        tokio::task::spawn_blocking(move || Reading { options, sender, progress, found: Mutex::default() }.run(inputs));

    let mut batch = Batch::new(log, store, until);
    let mut block = Vec::new();
    while let Some(events) = receiver.recv().await {
        block.extend(events);
        if block.len() >= BLOCK {
            batch.write(std::mem::take(&mut block)).await?;
        }
    }
    batch.write(block).await?;
    batch.finish(reading.await?).await
}

struct Reading {
    options: Options,
    sender: mpsc::Sender<Vec<Event>>,
    progress: Arc<Progress>,
    found: Mutex<(Report, Vec<Draft>)>,
}

impl Reading {
    fn run(self, inputs: Vec<Input>) -> Report {
        self.progress.total.store(inputs.iter().map(Input::size).sum(), Ordering::Relaxed);
        let files = inputs.into_iter().flat_map(Input::open).take_while(|_| !self.sender.is_closed());
        files.par_bridge().for_each(|opened| self.unpack(opened));

        // Listings go last, so an import that is killed ends nothing.
        let (mut report, drafts) = std::mem::take(&mut *self.found());
        let listings = formats::finish(drafts, &self.options);
        let mut events = listings.events.into_iter();
        while events.len() > 0 {
            self.send(events.by_ref().take(BLOCK).collect());
        }
        listings.refusals.into_iter().for_each(|refusal| report.refuse(refusal));
        report.notes.extend(listings.remarks);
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

    fn unpack(&self, Opened { file, arrival, content }: Opened) {
        let unpacked = content.map_err(Cause::from).and_then(|content| {
            let content = Counted { content, progress: &self.progress };
            unpack(&file, arrival, content, self.options.limits, &|file, arrival, content| {
                self.read(file, arrival, content)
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

    fn read(&self, file: &File, arrival: Arrival, content: &mut dyn Read) {
        if arrival == Arrival::Found && bundle::is_irrelevant(&file.name) {
            return;
        }
        let (outcome, draft) = formats::read(file, content, &self.options, &mut |events| self.send(events));
        let is_ignored = arrival == Arrival::Found && is_stranger(file, &outcome) && !draft.is_something();
        let (report, drafts) = &mut *self.found();
        if draft.is_something() || (draft.is_flawed() && (!is_ignored || bundle::should_hold_claims(&file.name))) {
            drafts.push(draft);
        }
        report.unknown_files += u64::from(is_ignored);
        report.add(if is_ignored { Outcome::default() } else { outcome });
    }

    /// If the writer has gone, it is reporting why.
    fn send(&self, events: Vec<Event>) {
        drop(self.sender.blocking_send(events));
    }

    fn found(&self) -> MutexGuard<'_, (Report, Vec<Draft>)> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a file is of no known kind, as opposed to a damaged one that is.
fn is_stranger(file: &File, outcome: &Outcome) -> bool {
    let base_name = file.name.rsplit('/').next().unwrap_or_default();
    let promises_data =
        !base_name.starts_with("._") && [".json", ".yaml", ".yml", ".xml"].iter().any(|it| base_name.contains(it));
    let is_harmless = |refusal: &Refusal| match refusal.cause {
        Cause::Unknown | Cause::Empty => true,
        Cause::Malformed { .. } | Cause::CutOff | Cause::NoStart | Cause::ErrorBody(_) | Cause::ForPeople(_) => {
            !promises_data
        }
        _ => false,
    };
    !outcome.is_known && outcome.refusals.iter().all(is_harmless)
}
