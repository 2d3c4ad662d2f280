//! Turns a file as a person has saved it into what its command printed, and tells its syntax.
//!
//! This is the only step that knows of encodings, colour codes, prompts and warnings. The parsers after it are strict.

mod colour;
mod filter;
mod line;

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Syntax, csv, glance, json, xml, yaml};
use crate::context::Context;
use crate::{Cause, SOURCES};
use filter::Filter;
use line::Line;

/// How many prompts, warnings and titles may stand above the data.
const LONGEST_PREAMBLE: usize = 20;
const MOST_REFUSALS: usize = 10;

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let start = glance(&mut input)?;
    // Looking for colour codes in all of a large trail would slow it down.
    if !start.contains(&colour::ESCAPE) {
        return read_plain(start, &mut input, context);
    }
    let mut plain = colour::Stripped::new(Cursor::new(start).chain(input));
    read_plain(glance(&mut plain)?, &mut plain, context)
}

fn read_plain(mut start: Vec<u8>, rest: &mut dyn Read, context: &mut Context) -> Result<(), Cause> {
    let (offset, syntax) = find_data(&start)?;
    let mut asides = Asides::default();
    for (_, line) in lines(&start[..offset]) {
        // Nothing above a header is a row.
        if !asides.note(line::classify(line)) && !matches!(syntax, Syntax::Csv(_)) {
            asides.refuse(Cause::NoStart);
            break;
        }
    }
    asides.report(context);

    let mut input = Cursor::new(start.split_off(offset)).chain(rest);
    let read = match syntax {
        Syntax::Json | Syntax::Yaml => {
            let mut filtered = Filter::new(input, &syntax, &mut asides);
            syntax.parse(&mut filtered, context)
        }
        // Any line can be part of a cell, or of an element.
        Syntax::Csv(_) | Syntax::Xml => syntax.parse(&mut input, context),
    };
    asides.report(context);
    read
}

/// What has been passed over.
#[derive(Default)]
struct Asides {
    has_any: bool,
    refusals: Vec<Cause>,
}

impl Asides {
    /// Tells whether the line is to be passed over.
    fn note(&mut self, line: Line) -> bool {
        match line {
            Line::Data => return false,
            Line::Complaint(complaint) => self.refuse(Cause::ErrorBody(complaint)),
            Line::Aside | Line::Prose => self.has_any = true,
        }
        true
    }

    fn refuse(&mut self, cause: Cause) {
        self.refusals.extend((self.refusals.len() < MOST_REFUSALS).then_some(cause));
    }

    fn report(&mut self, context: &mut Context) {
        if self.has_any {
            context.remark("lines that are not data, such as prompts and titles, were passed over");
        }
        self.refusals.drain(..).for_each(|cause| context.report(None, cause));
    }
}

/// The lines that are not blank, each with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let starts = [0].into_iter().chain(memchr::memchr2_iter(b'\n', b'\r', text).map(|end| end + 1));
    starts.zip(text.split(|byte| b"\r\n".contains(byte))).filter(|(_, line)| !line.trim_ascii().is_empty())
}

fn find_data(start: &[u8]) -> Result<(usize, Syntax), Cause> {
    // `Context: prod` may be a remark or a key. What follows tells.
    let mut first_key = None;
    for (offset, line) in lines(start).take(LONGEST_PREAMBLE) {
        if yaml::begins_item(line) || (first_key.is_some() && line[0].is_ascii_whitespace()) {
            return Ok((first_key.unwrap_or(offset), Syntax::Yaml));
        } else if json::begins(&start[offset..]) {
            return Ok((offset, Syntax::Json));
        } else if xml::begins(line) {
            return Ok((offset, Syntax::Xml));
        } else if let Some(layout) = csv::layout(line) {
            return Ok((offset, Syntax::Csv(layout)));
        }
        refuse_screen(line)?;
        first_key = first_key.or(line::has_key(line).then_some(offset));
    }
    first_key.map(|offset| (offset, Syntax::Yaml)).ok_or_else(|| {
        match lines(start).map(|(_, line)| line::classify(line)).next() {
            Some(Line::Complaint(complaint)) => Cause::ErrorBody(complaint),
            None if start.len() < super::GLANCE => Cause::Empty,
            _ => Cause::Unknown,
        }
    })
}

fn refuse_screen(line: &[u8]) -> Result<(), Cause> {
    let has = |word: &&str| line.split(|byte| b" \t\r|".contains(byte)).any(|it| it == word.as_bytes());
    let screen = SOURCES.iter().flat_map(|source| source.screens).find(|screen| screen.words.iter().all(has));
    screen.map_or(Ok(()), |screen| Err(Cause::ForPeople(screen.command)))
}
