//! Reads one file.

use std::collections::BTreeSet;
use std::io::Read;

use ledger::Time;
use proto::Event;

use crate::context::Context;
use crate::memory::Budget;
use crate::{Cause, Draft, Options, Refusal, kubernetes, syntax};

pub struct File {
    pub name: String,
    pub modified: Time,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Whether any record was of a source that vmledger knows.
    pub is_known: bool,
    pub records: u64,
    pub skipped: u64,
    pub refusals: Vec<Refusal>,
    /// How many were refused besides those.
    pub more_refusals: u64,
    pub remarks: BTreeSet<&'static str>,
}

/// Hands events to `sink` as they are read. Listings come back as a draft, since other files may add to them.
pub fn read(file: &File, input: impl Read, options: &Options, sink: &mut dyn FnMut(Event)) -> (Outcome, Draft) {
    read_on(Draft::new(file), file, input, options, sink)
}

/// Reads the next page of a draft.
pub fn read_on(
    draft: Draft,
    file: &File,
    input: impl Read,
    options: &Options,
    sink: &mut dyn FnMut(Event),
) -> (Outcome, Draft) {
    let budget = Budget::new(&options.limits);
    let mut context = Context::new(&file.name, draft, options, &budget, sink);
    let read = if kubernetes::bundle::is_timestamp(&file.name) {
        kubernetes::bundle::read_timestamp(input, &mut context)
    } else {
        syntax::read(input, &mut context)
    };
    // An overflow is reported once the held records have been settled.
    if let (Err(cause), Ok(())) = (read, context.check_room()) {
        context.report(None, cause);
    }
    let (mut outcome, draft) = context.finish();
    if !outcome.is_known && outcome.refusals.is_empty() && !draft.is_empty_list() {
        outcome.refusals.push(Refusal { file: file.name.clone(), record: None, cause: Cause::Unknown });
    }
    (outcome, draft)
}
