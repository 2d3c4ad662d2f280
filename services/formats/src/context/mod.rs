//! What a source's module is handed with each record: where to put events and refusals.

mod dispatch;
mod stamp;

use std::collections::BTreeMap;

use ledger::{Subject, event, listing, validity};
use proto::sighted::What;
use proto::{Event, Evidence};
use serde::Serialize;
use serde_json::{Value, json};

use crate::memory::Budget;
use crate::reader::Outcome;
use crate::{Cause, Draft, Limit, Options, Refusal};
pub use stamp::Stamp;

/// Keeps every event well within one message of any log.
const LONGEST_EVIDENCE: usize = 64 * 1024;
/// What a member of a listing takes until the listing has been folded, besides its subject.
const MEMBER: usize = 384;
/// How many times its text a record takes that is held.
const HELD: usize = 16;
/// A file of nothing but bad records should not fill the screen, or the memory.
const MOST_REFUSALS: usize = 100;

pub enum Verdict {
    Used,
    /// Known, and not about VMs.
    Unrelated,
    /// It only held records.
    Envelope,
}

pub struct Context<'a> {
    pub options: &'a Options,
    pub budget: &'a Budget,
    pub draft: Draft,
    /// The listing has outgrown the memory for listings, so the rest of the file is not read.
    overflow: Option<Limit>,
    file: &'a str,
    outcome: Outcome,
    unknown_records: Vec<u64>,
    sink: &'a mut dyn FnMut(Event),
    depth: u8,
    held: BTreeMap<&'static str, (Vec<Held>, Settle)>,
    /// The number of the held record that is being settled.
    recalled: Option<u64>,
}

/// A record whose meaning depends on the others in its file.
pub struct Held {
    number: u64,
    pub record: Value,
}

type Settle = fn(&[Held], &mut Context);

pub fn evidence_text(excerpt: &impl Serialize) -> String {
    let mut text = serde_json::to_string(excerpt).expect("an excerpt is made of JSON values");
    text.truncate(text.floor_char_boundary(LONGEST_EVIDENCE));
    text.shrink_to_fit();
    text
}

impl<'a> Context<'a> {
    pub fn new(
        file: &'a str,
        draft: Draft,
        options: &'a Options,
        budget: &'a Budget,
        sink: &'a mut dyn FnMut(Event),
    ) -> Self {
        Self {
            options,
            budget,
            overflow: None,
            draft,
            file,
            outcome: Outcome::default(),
            unknown_records: Vec::new(),
            sink,
            depth: 0,
            held: BTreeMap::new(),
            recalled: None,
        }
    }

    /// Tells whether there is room for so many more bytes of the listing.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        self.overflow = self.overflow.or_else(|| self.draft.share.grow(bytes, &self.options.limits).err());
        self.overflow.is_none()
    }

    pub fn check_room(&self) -> Result<(), Limit> {
        self.overflow.map_or(Ok(()), Err)
    }

    /// Keeps a record until the end of the file, when `settle` is given all those of its sort.
    pub fn hold(&mut self, sort: &'static str, record: impl Serialize, settle: Settle) {
        let held = Held { number: self.outcome.records + 1, record: json!(record) };
        if self.make_room(MEMBER + HELD * held.record.to_string().len()) {
            self.held.entry(sort).or_insert((Vec::new(), settle)).0.push(held);
        }
    }

    /// Makes a held record the one that evidence refers to.
    pub fn recall<'h>(&mut self, held: &'h Held) -> &'h Value {
        self.recalled = Some(held.number);
        &held.record
    }

    pub fn has_read_records(&self) -> bool {
        self.outcome.records > 0
    }

    /// Notes that the file is of a known source.
    pub fn recognise(&mut self) {
        self.outcome.is_known = true;
    }

    pub fn count(&mut self, verdict: Result<Verdict, Cause>) {
        self.recognise();
        match verdict {
            Ok(Verdict::Used) => self.outcome.records += 1,
            Ok(Verdict::Unrelated) => {
                self.outcome.records += 1;
                self.outcome.skipped += 1;
            }
            Ok(Verdict::Envelope) => {}
            Err(cause) => self.refuse(cause),
        }
    }

    /// Refuses the next record. A listing with a hole in it proves no absence.
    pub fn refuse(&mut self, cause: Cause) {
        self.outcome.records += 1;
        self.report(Some(self.outcome.records), cause);
    }

    pub fn report(&mut self, record: Option<u64>, cause: Cause) {
        self.draft.cut_short("a part of it could not be read");
        match self.outcome.refusals.len() {
            ..MOST_REFUSALS => self.outcome.refusals.push(Refusal { file: self.file.into(), record, cause }),
            _ => self.outcome.more_refusals += 1,
        }
    }

    /// Tells the user something that is no error.
    pub fn remark(&mut self, remark: &'static str) {
        self.outcome.remarks.insert(remark);
    }

    pub fn evidence(&self, excerpt: &impl Serialize) -> Evidence {
        Evidence { file: self.file.into(), record: self.record_number(), text: evidence_text(excerpt) }
    }

    pub fn emit(&mut self, event: Event, excerpt: &impl Serialize) {
        if self.options.window.contains(event::time(&event)) {
            self.offer(event, excerpt);
        }
    }

    /// Passes the event on if a log can hold it, and tells whether it can.
    fn offer(&mut self, event: Event, excerpt: &impl Serialize) -> bool {
        let event = Event { evidence: Some(self.evidence(excerpt)), ..event };
        let passed = validity::check(&event).and_then(|()| self.options.check_time(event::time(&event)));
        let passed = passed.map(|()| (self.sink)(event));
        passed.map_err(|invalid| self.report(Some(self.record_number()), invalid.into())).is_ok()
    }

    fn record_number(&self) -> u64 {
        self.recalled.unwrap_or(self.outcome.records + 1)
    }

    /// Adds a member to the listing of `kind` in the stamp's scope.
    pub fn sight(&mut self, stamp: Stamp, kind: &str, subject: Subject, what: What, excerpt: &impl Serialize) {
        let sighting = listing::sighting(subject.clone(), stamp.place, what);
        let id = sighting.id.clone();
        self.draft.records += 1;
        let has_room = self.make_room(MEMBER + subject.as_str().len() + stamp.scope.len());
        if has_room && self.offer(Event { source: stamp.source.into(), ..sighting }, excerpt) {
            self.draft.members(&stamp.scope, kind).insert(subject, id);
        }
    }

    pub fn finish(mut self) -> (Outcome, Draft) {
        for (held, settle) in std::mem::take(&mut self.held).into_values() {
            settle(&held, &mut self);
        }
        if let Some(limit) = self.overflow {
            self.report(None, limit.into());
        }
        if self.outcome.is_known {
            std::mem::take(&mut self.unknown_records)
                .into_iter()
                .for_each(|record| self.report(Some(record), Cause::Unknown));
        }
        (self.outcome, self.draft)
    }
}
