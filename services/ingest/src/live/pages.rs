//! Puts what a live source has sent through the same parsers as any file.

use std::cell::RefCell;
use std::sync::Arc;

use formats::{Draft, File, Options, Refusal};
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

    pub async fn read(&mut self, page: Vec<u8>) -> Result<(Vec<Event>, Report), Error> {
        let (file, options) = (self.file.clone(), self.options.clone());
        let draft = std::mem::replace(&mut self.draft, Draft::unreadable(&file));
        let reading = move || {
            let found = RefCell::new((Vec::new(), Report::default(), draft));
            let unpacked = unpack(&file, Arrival::Named, page.as_slice(), options.limits, &|file, _, content| {
                let (events, report, draft) = &mut *found.borrow_mut();
                let so_far = std::mem::replace(draft, Draft::unreadable(file));
                let (outcome, further) = formats::read_on(so_far, file, content, &options, &mut |it| events.push(it));
                *draft = further;
                report.add(outcome);
            });
            let (events, mut report, mut draft) = found.into_inner();
            if let Err(cause) = unpacked {
                report.refuse(Refusal { file: file.name.clone(), record: None, cause });
            }
            if !report.errors.is_empty() {
                draft.cut_short("a part of it could not be read");
            }
            (events, report, draft)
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
