//! What a provider's parser is handed with each record: where to put events and refusals.

mod charges;
mod dispatch;

use std::collections::BTreeMap;

use bumpalo::Bump;
use model::{Subject, event, listing, validity};
use proto::sighted::What;
use proto::{Event, Evidence};
use serde::Serialize;
use serde_json::{Value, json};

use crate::bill::Sums;
use crate::draft::Draft;
use crate::limits::Limit;
use crate::memory::Budget;
use crate::node::BorrowedValue;
use crate::options::Options;
use crate::refusal::{Cause, Refusal};
use crate::report::FileReport;
use crate::stamp::Stamp;

/// Keeps every event well within one message of any log.
const LONGEST_EVIDENCE: usize = 64 * 1024;
const USUAL_EVIDENCE: usize = 1024;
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

/// What a record's bytes tell before they are parsed.
pub enum Glance {
    Unrelated,
    /// It is for this reader, which does without the members whose keys are `is_unread`.
    Known {
        is_unread: fn(&str) -> bool,
        read: fn(&BorrowedValue, &mut Context) -> Result<Verdict, Cause>,
    },
}

/// Reads records for a [`Context`]. A record may hold others, which it hands back to the context.
pub trait RecordReader {
    fn list_keys(&self) -> Vec<&'static str>;

    fn glance(&self, record: &[u8]) -> Option<Glance>;

    fn read(&self, record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>>;
}

pub struct Context<'a> {
    reader: &'a dyn RecordReader,
    list_keys: Vec<&'static str>,
    pub options: &'a Options,
    pub budget: &'a Budget,
    pub draft: Draft,
    /// The listing has outgrown the memory for listings, so the rest of the file is not read.
    overflow: Option<Limit>,
    file: &'a str,
    report: FileReport,
    unknown_records: Vec<u64>,
    sink: &'a mut dyn FnMut(Event),
    depth: u8,
    held: BTreeMap<&'static str, (Vec<Held>, Settle)>,
    /// The number of the held record that is being settled.
    recalled: Option<u64>,
    sums: Sums,
    /// It serves one record after the other.
    arena: Option<Bump>,
}

/// A record whose meaning depends on the others in its file.
pub struct Held {
    number: u64,
    pub record: Value,
}

type Settle = fn(&[Held], &mut Context);

pub fn evidence_text(excerpt: &impl Serialize) -> String {
    let mut text = Vec::with_capacity(USUAL_EVIDENCE);
    serde_json::to_writer(&mut text, excerpt).expect("an excerpt is made of JSON values");
    let mut text = String::from_utf8(text).expect("JSON is UTF-8");
    text.truncate(text.floor_char_boundary(LONGEST_EVIDENCE));
    text.shrink_to_fit();
    text
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        file: &'a str,
        draft: Draft,
        reader: &'a dyn RecordReader,
        options: &'a Options,
        budget: &'a Budget,
        sink: &'a mut dyn FnMut(Event),
    ) -> Self {
        Self {
            reader,
            list_keys: reader.list_keys(),
            options,
            budget,
            overflow: None,
            draft,
            file,
            report: FileReport::default(),
            unknown_records: Vec::new(),
            sink,
            depth: 0,
            held: BTreeMap::new(),
            recalled: None,
            sums: Sums::default(),
            arena: None,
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
        let held = Held { number: self.report.records + 1, record: json!(record) };
        if self.make_room(MEMBER + HELD * held.record.to_string().len()) {
            self.held.entry(sort).or_insert((Vec::new(), settle)).0.push(held);
        }
    }

    /// Makes a held record the one that evidence refers to.
    pub fn recall<'h>(&mut self, held: &'h Held) -> &'h Value {
        self.recalled = Some(held.number);
        &held.record
    }

    /// The name of the file that is being read.
    pub fn file(&self) -> &str {
        self.file
    }

    pub fn has_read_records(&self) -> bool {
        self.report.records > 0
    }

    /// Whether it has had records, and no format has known any of them.
    pub fn has_only_unknown_records(&self) -> bool {
        !self.report.is_known && !self.unknown_records.is_empty()
    }

    /// Records that the file is of a known source.
    pub fn recognise(&mut self) {
        self.report.is_known = true;
    }

    pub fn count(&mut self, verdict: Result<Verdict, Cause>) {
        self.recognise();
        match verdict {
            Ok(Verdict::Used) => self.report.records += 1,
            Ok(Verdict::Unrelated) => {
                self.report.records += 1;
                self.report.skipped += 1;
            }
            Ok(Verdict::Envelope) => {}
            Err(cause) => self.refuse(cause),
        }
    }

    /// Refuses the next record. A listing with a hole in it proves no absence.
    pub fn refuse(&mut self, cause: Cause) {
        self.report.records += 1;
        self.report(Some(self.report.records), cause);
    }

    pub fn report(&mut self, record: Option<u64>, cause: Cause) {
        self.draft.damage("a part of it could not be read");
        match self.report.refusals.len() {
            ..MOST_REFUSALS => self.report.refusals.push(Refusal { file: self.file.into(), record, cause }),
            _ => self.report.more_refusals += 1,
        }
    }

    /// Tells the user something that is no error.
    pub fn remark(&mut self, remark: &'static str) {
        self.report.remarks.insert(remark);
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
        self.recalled.unwrap_or(self.report.records + 1)
    }

    /// Adds a member to the listing of `kind` in the stamp's scope.
    pub fn add_sighting(
        &mut self,
        stamp: Stamp,
        kind: &str,
        subject: impl Into<Subject>,
        what: What,
        excerpt: &impl Serialize,
    ) {
        self.draft.records += 1;
        self.add_further_sighting(stamp, kind, subject, what, excerpt);
    }

    /// The same, of a record that has given one already.
    pub fn add_further_sighting(
        &mut self,
        stamp: Stamp,
        kind: &str,
        subject: impl Into<Subject>,
        what: What,
        excerpt: &impl Serialize,
    ) {
        let subject = subject.into();
        let sighting = listing::sighting(subject.clone(), stamp.place, what);
        let id = sighting.id.clone();
        let has_room = self.make_room(MEMBER + sighting.subject.len() + stamp.scope.len());
        if has_room && self.offer(Event { source: stamp.source.into(), ..sighting }, excerpt) {
            self.draft.members(&stamp.scope, kind).insert(subject, id);
        }
    }

    pub(crate) fn finish(mut self) -> (FileReport, Draft) {
        for (held, settle) in std::mem::take(&mut self.held).into_values() {
            settle(&held, &mut self);
        }
        self.emit_charges();
        if let Some(limit) = self.overflow {
            self.report(None, limit.into());
        }
        if self.report.is_known {
            std::mem::take(&mut self.unknown_records)
                .into_iter()
                .for_each(|record| self.report(Some(record), Cause::Unknown));
        }
        (self.report, self.draft)
    }
}
