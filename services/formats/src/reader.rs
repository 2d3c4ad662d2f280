//! Reads one file.

use std::io::Read;

use proto::Event;

use crate::context::Context;
use crate::draft::{Draft, File};
use crate::format::Formats;
use crate::memory::Budget;
use crate::options::Options;
use crate::refusal::{Cause, Refusal};
use crate::report::FileReport;
use crate::syntax;

/// Hands events to `sink` as they are read. Listings come back as a draft, since other files may add to them.
pub fn read(
    file: &File,
    input: impl Read,
    formats: Formats,
    options: &Options,
    sink: &mut dyn FnMut(Event),
) -> (FileReport, Draft) {
    read_on(Draft::new(file), file, input, formats, options, sink)
}

/// Reads the next page of a draft.
pub fn read_on(
    draft: Draft,
    file: &File,
    mut input: impl Read,
    formats: Formats,
    options: &Options,
    sink: &mut dyn FnMut(Event),
) -> (FileReport, Draft) {
    let budget = Budget::new(&options.limits);
    let mut context = Context::new(&file.name, draft, &formats, options, &budget, sink);
    let read = match formats.bundles().find(|bundle| (bundle.is_timestamp)(&file.name)) {
        Some(bundle) => (bundle.read_timestamp)(&mut input, &mut context),
        None => syntax::read(input, formats, &mut context),
    };
    // An overflow is reported once the held records have been settled.
    if let (Err(cause), Ok(())) = (read, context.check_room()) {
        context.report(None, cause);
    }
    let (mut report, draft) = context.finish();
    if !report.is_known && report.refusals.is_empty() && !draft.is_empty_list() {
        report.refusals.push(Refusal { file: file.name.clone(), record: None, cause: Cause::Unknown });
    }
    (report, draft)
}
