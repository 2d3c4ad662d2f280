//! Puts what a live source has sent through the same parsers as any file.

use std::cell::RefCell;
use std::io::Read;
use std::sync::Arc;

use bytesize::ByteSize;
use formats::{Draft, File, Formats, Limit, Options, Refusal};
use model::footprint;
use proto::Event;
use tokio::task::spawn_blocking;

use crate::error::Error;
use crate::files::{Arrival, unpack};
use crate::report::Report;

/// The pages of one answer. Unless it is finished, it makes no listing, and so ends nothing.
pub struct Pages {
    file: Arc<File>,
    formats: Formats,
    options: Arc<Options>,
    draft: Draft,
}

impl Pages {
    pub fn new(name: &str, formats: Formats, options: Options) -> Self {
        let file = File { name: name.into(), modified: options.now };
        Self { draft: Draft::new(&file), file: file.into(), formats, options: options.into() }
    }

    pub async fn read(&mut self, page: impl Read + Send + 'static) -> Result<(Vec<Event>, Report), Error> {
        let (file, formats, options) = (self.file.clone(), self.formats, self.options.clone());
        let draft = std::mem::replace(&mut self.draft, Draft::unreadable(&file));
        let reading = move || {
            let found = RefCell::new((PageEvents::within(options.limits.record_size), Report::default(), draft));
            let unpacked = unpack(&file, Arrival::Named, page, options.limits, &|file, _, content| {
                let (events, report, draft) = &mut *found.borrow_mut();
                let so_far = std::mem::replace(draft, Draft::unreadable(file));
                let (outcome, further) =
                    formats::read_on(so_far, file, content, formats, &options, &mut |event| events.push(event));
                *draft = further;
                report.add(outcome);
            });
            let (events, mut report, mut draft) = found.into_inner();
            if let Err(cause) = unpacked.and_then(|()| Ok(events.check()?)) {
                report.refuse(Refusal { file: file.name.clone(), record: None, cause });
            }
            if !report.errors.is_empty() {
                draft.cut_short("a part of it could not be read");
            }
            (events.kept, report, draft)
        };
        let (events, report, draft) = spawn_blocking(reading).await?;
        self.draft = draft;
        Ok((events, report))
    }

    /// The pages from now on are of this file.
    pub fn turn_to(&mut self, name: &str) {
        self.file = File { name: name.into(), modified: self.options.now }.into();
    }

    pub fn has_claims(&self) -> bool {
        self.draft.has_claims()
    }

    /// What it lacks then means nothing.
    pub fn cut_short(&mut self) {
        self.draft.cut_short("its source shows only a part");
    }

    pub fn finish(self) -> (Vec<Event>, Report) {
        let (listings, mut report) =
            (formats::finish(vec![self.draft], self.formats, &self.options), Report::default());
        listings.refusals.into_iter().for_each(|refusal| report.refuse(refusal));
        (listings.events, report)
    }
}

/// Those of one page, which are all held until it has been read.
struct PageEvents {
    kept: Vec<Event>,
    footprint: usize,
    largest: ByteSize,
}

impl PageEvents {
    fn within(record_size: ByteSize) -> Self {
        Self { kept: Vec::new(), footprint: 0, largest: record_size.max(formats::Limits::default().record_size) }
    }

    fn push(&mut self, event: Event) {
        self.footprint += footprint::of_event(&event);
        if self.check().is_ok() {
            self.kept.push(event);
        }
    }

    fn check(&self) -> Result<(), Limit> {
        if self.footprint as u64 > self.largest.as_u64() { Err(Limit::ParsedSize(self.largest)) } else { Ok(()) }
    }
}
