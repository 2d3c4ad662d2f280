//! Turns a file as a person has saved it into what its command printed, and tells its syntax.
//!
//! This is the only step that knows of encodings, colour codes, prompts and warnings. The parsers after it are strict.

mod asides;
mod colour;
mod filter;
mod line;

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::kind::{PREVIEW, Syntax, preview};
use super::{csv, json, xml, yaml};
use crate::context::Context;
use crate::format::Formats;
use crate::refusal::Cause;
use asides::Asides;
use filter::SavedFileReader;
use line::Line;

/// How many prompts, warnings and titles may stand above the data.
const LONGEST_PREAMBLE: usize = 20;

pub fn read(input: impl Read, formats: Formats, context: &mut Context) -> Result<(), Cause> {
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let start = preview(&mut input)?;
    // Looking for colour codes in all of a large trail would slow it down.
    if !start.contains(&colour::ESCAPE) {
        return read_plain(start, &mut input, formats, context);
    }
    let mut plain = colour::Stripped::new(Cursor::new(start).chain(input));
    read_plain(preview(&mut plain)?, &mut plain, formats, context)
}

fn read_plain(mut start: Vec<u8>, rest: &mut dyn Read, formats: Formats, context: &mut Context) -> Result<(), Cause> {
    let (offset, syntax) = find_data(&start, formats)?;
    let mut asides = Asides::default();
    for (_, line) in lines(&start[..offset]) {
        // Nothing above a header is a row.
        if !asides.pass_over(line::classify(line)) && !matches!(syntax, Syntax::Csv(_)) {
            asides.refuse(Cause::NoStart);
            break;
        }
    }
    asides.report(context);

    let mut input = Cursor::new(start.split_off(offset)).chain(rest);
    let read = match syntax {
        Syntax::Json | Syntax::Yaml => {
            let mut filtered = SavedFileReader::new(input, &syntax, &mut asides);
            syntax.parse(&mut filtered, context)
        }
        // Any line can be part of a cell, or of an element.
        Syntax::Csv(_) | Syntax::Xml => syntax.parse(&mut input, context),
    };
    asides.report(context);
    read
}

/// The lines that are not blank, each with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let starts = [0].into_iter().chain(memchr::memchr2_iter(b'\n', b'\r', text).map(|end| end + 1));
    starts.zip(text.split(|byte| b"\r\n".contains(byte))).filter(|(_, line)| !line.trim_ascii().is_empty())
}

fn find_data(start: &[u8], formats: Formats) -> Result<(usize, Syntax), Cause> {
    // `Context: prod` may be a remark or a key. What follows tells.
    let mut first_key = None;
    for (offset, line) in lines(start).take(LONGEST_PREAMBLE) {
        if yaml::begins_item(line) || (first_key.is_some() && line[0].is_ascii_whitespace()) {
            return Ok((first_key.unwrap_or(offset), Syntax::Yaml));
        } else if json::begins(&start[offset..]) {
            return Ok((offset, Syntax::Json));
        } else if xml::begins(line) {
            return Ok((offset, Syntax::Xml));
        } else if let Some(layout) = csv::layout(line, formats) {
            return Ok((offset, Syntax::Csv(layout)));
        }
        refuse_screen(line, formats)?;
        first_key = first_key.or(line::has_key(line).then_some(offset));
    }
    first_key.map(|offset| (offset, Syntax::Yaml)).ok_or_else(|| {
        match lines(start).map(|(_, line)| line::classify(line)).next() {
            Some(Line::Complaint(complaint)) => Cause::ErrorBody(complaint),
            None if start.len() < PREVIEW => Cause::Empty,
            _ => Cause::Unknown,
        }
    })
}

fn refuse_screen(line: &[u8], formats: Formats) -> Result<(), Cause> {
    let has = |word: &&str| line.split(|byte| b" \t\r|".contains(byte)).any(|field| field == word.as_bytes());
    let screen = formats.0.iter().flat_map(|format| format.screens).find(|screen| screen.words.iter().all(has));
    screen.map_or(Ok(()), |screen| Err(Cause::ForPeople(screen.command)))
}
