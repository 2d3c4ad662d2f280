//! Puts what a live source has sent through the same parsers as any file.

use std::cell::RefCell;
use std::io::Read;
use std::sync::Arc;

use bytesize::ByteSize;
use formats::{Draft, File, Limit, Options, Refusal};
use ledger::footprint;
use proto::Event;
use tokio::task::spawn_blocking;

use crate::files::{Arrival, unpack};
use crate::{Error, Report};

/// The pages of one answer. Unless it is finished, it makes no listing, and so ends nothing.
pub struct Pages {
    file: Arc<File>,
    options: Arc<Options>,
    draft: Draft,
}

impl Pages {
    pub fn new(name: &str, options: Options) -> Self {
        let file = File { name: name.into(), modified: options.now };
        Self { draft: Draft::new(&file), file: file.into(), options: options.into() }
    }

    pub async fn read(&mut self, page: impl Read + Send + 'static) -> Result<(Vec<Event>, Report), Error> {
        let (file, options) = (self.file.clone(), self.options.clone());
        let draft = std::mem::replace(&mut self.draft, Draft::unreadable(&file));
        let reading = move || {
            let found = RefCell::new((Events::within(options.limits.record_size), Report::default(), draft));
            let unpacked = unpack(&file, Arrival::Named, page, options.limits, &|file, _, content| {
                let (events, report, draft) = &mut *found.borrow_mut();
                let so_far = std::mem::replace(draft, Draft::unreadable(file));
                let (outcome, further) = formats::read_on(so_far, file, content, &options, &mut |it| events.push(it));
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

    /// What it lacks then means nothing.
    pub fn cut_short(&mut self) {
        self.draft.cut_short("its source shows only a part");
    }

    pub fn finish(self) -> (Vec<Event>, Report) {
        let (listings, mut report) = (formats::finish(vec![self.draft], &self.options), Report::default());
        listings.refusals.into_iter().for_each(|refusal| report.refuse(refusal));
        (listings.events, report)
    }
}

/// Those of one page, which are all held until it has been read.
struct Events {
    kept: Vec<Event>,
    footprint: usize,
    largest: ByteSize,
}

impl Events {
    fn within(record_size: ByteSize) -> Self {
        Self { kept: Vec::new(), footprint: 0, largest: record_size.max(formats::Limits::default().record_size) }
    }

    fn push(&mut self, event: Event) {
        self.footprint += footprint::of_event(&event);
        self.kept.extend(self.check().is_ok().then_some(event));
    }

    fn check(&self) -> Result<(), Limit> {
        if self.footprint as u64 > self.largest.as_u64() { Err(Limit::ParsedSize(self.largest)) } else { Ok(()) }
    }
}
