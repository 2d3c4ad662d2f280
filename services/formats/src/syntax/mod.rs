//! Finds where a file's data begins, tells its syntax by content, and cuts it into records.

mod chatter;
mod colour;
mod csv;
mod extent;
mod json;
mod skim;
mod xml;
mod yaml;

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::context::Context;
use crate::{Cause, SOURCES};
use chatter::Line;
pub use skim::skim;
pub use xml::as_json as xml_as_json;

/// How much is looked at to tell the syntax.
const GLANCE: u64 = 16 * 1024;
/// How many prompts, warnings and titles may stand above the data.
const LONGEST_PREAMBLE: usize = 20;

enum Syntax {
    Json,
    Xml,
    Yaml,
    Csv(csv::Layout),
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let start = glance(&mut input)?;
    if !start.contains(&colour::ESCAPE) {
        return read_from(start, &mut input, context);
    }
    let mut plain = colour::Stripped::new(Cursor::new(start).chain(input));
    read_from(glance(&mut plain)?, &mut plain, context)
}

fn glance(input: &mut impl Read) -> Result<Vec<u8>, Cause> {
    let mut start = Vec::new();
    input.take(GLANCE).read_to_end(&mut start)?;
    Ok(start)
}

fn read_from(mut start: Vec<u8>, rest: &mut dyn Read, context: &mut Context) -> Result<(), Cause> {
    let Some((offset, syntax)) = find_data(&start)? else {
        return match lines(&start).map(|(_, line)| chatter::classify(line)).next() {
            Some(Line::Complaint(complaint)) => Err(Cause::ErrorBody(complaint)),
            None if start.len() < GLANCE as usize => Err(Cause::Empty),
            _ => Err(Cause::Unknown),
        };
    };
    for (_, line) in lines(&start[..offset]) {
        // Nothing above a header is a row.
        if !chatter::pass_over(line, context) && !matches!(syntax, Syntax::Csv(_)) {
            context.report(None, Cause::NoStart);
            break;
        }
    }
    let input = Cursor::new(start.split_off(offset)).chain(rest);
    match syntax {
        Syntax::Json => json::read(input, context),
        Syntax::Xml => xml::read(input, context),
        Syntax::Yaml => yaml::read(input, context),
        Syntax::Csv(layout) => csv::read(input, layout, context),
    }
}

/// The lines that are not blank, each with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let starts = [0].into_iter().chain(memchr::memchr2_iter(b'\n', b'\r', text).map(|end| end + 1));
    starts.zip(text.split(|byte| b"\r\n".contains(byte))).filter(|(_, line)| !line.trim_ascii().is_empty())
}

fn find_data(start: &[u8]) -> Result<Option<(usize, Syntax)>, Cause> {
    // `Context: prod` may be a remark or a key. What follows tells.
    let mut first_key = None;
    for (offset, line) in lines(start).take(LONGEST_PREAMBLE) {
        if yaml::begins_item(line) || (first_key.is_some() && line[0].is_ascii_whitespace()) {
            return Ok(Some((first_key.unwrap_or(offset), Syntax::Yaml)));
        } else if json::begins(&start[offset..]) {
            return Ok(Some((offset, Syntax::Json)));
        } else if xml::begins(line) {
            return Ok(Some((offset, Syntax::Xml)));
        } else if let Some(layout) = csv::layout(line) {
            return Ok(Some((offset, Syntax::Csv(layout))));
        }
        refuse_screen(line)?;
        first_key = first_key.or(yaml::key(line).map(|_| offset));
    }
    Ok(first_key.map(|offset| (offset, Syntax::Yaml)))
}

fn refuse_screen(line: &[u8]) -> Result<(), Cause> {
    let has = |word: &&str| line.split(|byte| b" \t\r|".contains(byte)).any(|it| it == word.as_bytes());
    let screen = SOURCES.iter().flat_map(|source| source.screens).find(|screen| screen.words.iter().all(has));
    screen.map_or(Ok(()), |screen| Err(Cause::ForPeople(screen.command)))
}

fn is_list_key(key: &[u8]) -> bool {
    SOURCES.iter().flat_map(|source| source.lists).any(|list| list.as_bytes() == key)
}

/// Why a file that has no closing mark proves no absence.
const UNFINISHED_LINE: &str = "it ends in the middle of a line";
