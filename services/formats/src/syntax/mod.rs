//! Tells JSON, YAML and XML apart by content, and cuts each into records.

mod json;
mod xml;
mod yaml;

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Cause;
use crate::context::Context;

/// How much is looked at to tell the syntax.
const GLANCE: u64 = 16 * 1024;
/// The most that is held in memory at once: one record of JSON, or one document of YAML or XML.
pub const LARGEST_RECORD: usize = 256 * 1024 * 1024;

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut start = Vec::new();
    input.by_ref().take(GLANCE).read_to_end(&mut start)?;
    let first = start.trim_ascii_start().first().copied();
    let is_yaml = yaml::begins(&start);
    let is_json = json::begins(&start);
    let input = Cursor::new(start).chain(input);
    match first {
        None => Err(Cause::Empty),
        Some(b'<') => xml::read(input, context),
        _ if is_json => json::read(input, context),
        _ if is_yaml => yaml::read(input, context),
        _ => Err(Cause::Unknown),
    }
}

fn past_record_limit() -> Cause {
    Cause::PastLimit(format!("{} MiB for one record", LARGEST_RECORD >> 20))
}
