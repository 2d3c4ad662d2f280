//! Cuts a stream of JSON into records without parsing them, so that a file of any size needs memory for one.
//!
//! The stream is any number of documents. An array is opened, and so is an object's list of records; the rest of
//! that object follows its records as their envelope.

use std::io::Read;
use std::ops::Range;

use ledger::Time;

use super::{LARGEST_RECORD, past_record_limit};
use crate::context::Context;
use crate::{Cause, SOURCES};

const READ_AT_ONCE: u64 = 128 * 1024;
const DEEPEST_ARRAY: usize = 16;

pub fn begins(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    matches!(text.first(), Some(b'{' | b'[' | b'"')) || stamp_length(text).is_some()
}

/// CloudWatch Logs exports each record after its time and a space.
fn stamp_length(line: &[u8]) -> Option<usize> {
    let length = line.iter().take(40).position(|&byte| byte == b' ')?;
    (line.get(length + 1) == Some(&b'{') && Time::parse(str::from_utf8(&line[..length]).ok()?).is_some())
        .then_some(length)
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut stream = Stream { input, buffer: Vec::new(), position: 0 };
    while let Some(first) = stream.peek()? {
        let read = match first {
            b'{' => stream.object(context),
            b'[' => stream.document_array(context),
            b'"' => stream.record(context),
            _ => stream.stamp(),
        };
        match read {
            Err(cause @ (Cause::Unreadable(_) | Cause::PastLimit(_))) => return Err(cause),
            Err(cause) => {
                context.refuse(cause);
                stream.skip_to_next_document()?;
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

struct Stream<R> {
    input: R,
    buffer: Vec<u8>,
    /// What lies before this is done with.
    position: usize,
}

impl<R: Read> Stream<R> {
    fn rest(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    /// Makes `rest` longer, unless the input has ended.
    fn fill(&mut self) -> Result<bool, Cause> {
        if self.rest().len() > LARGEST_RECORD {
            return Err(past_record_limit());
        }
        // One byte stays, to tell whether the rest begins a line.
        let done = self.position.saturating_sub(1);
        self.buffer.drain(..done);
        self.position -= done;
        let before = self.buffer.len();
        let wanted = READ_AT_ONCE.max(before as u64 / 2);
        match self.input.by_ref().take(wanted).read_to_end(&mut self.buffer) {
            // What was read before the damage is still good, and the next call meets the damage again.
            Err(_) if self.buffer.len() > before => Ok(true),
            read => Ok(read? > 0),
        }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, Cause> {
        loop {
            self.position = self.buffer.len() - self.rest().trim_ascii_start().len();
            if !self.rest().is_empty() || !self.fill()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    /// Passes over the next byte, which must be one of `expected`.
    fn take(&mut self, expected: &[u8]) -> Result<u8, Cause> {
        match self.peek()? {
            Some(byte) if expected.contains(&byte) => {
                self.position += 1;
                Ok(byte)
            }
            other => Err(self.surprise(other)),
        }
    }

    fn surprise(&self, found: Option<u8>) -> Cause {
        match found {
            Some(byte) if !self.is_at_document() => {
                Cause::Malformed { syntax: "JSON", problem: format!("unexpected `{}`", byte.escape_ascii()) }
            }
            _ => Cause::CutOff,
        }
    }

    fn is_at_document(&self) -> bool {
        self.buffer[self.position.saturating_sub(1)..].starts_with(b"\n{")
    }

    fn skip_to_next_document(&mut self) -> Result<(), Cause> {
        while self.peek()?.is_some() && !self.is_at_document() {
            self.position += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        }
        Ok(())
    }

    fn stamp(&mut self) -> Result<(), Cause> {
        while self.rest().len() < 64 && self.fill()? {}
        self.position += stamp_length(self.rest()).ok_or_else(|| self.surprise(self.rest().first().copied()))?;
        Ok(())
    }

    /// Passes over one whole value, and tells where in the buffer it is.
    fn value(&mut self) -> Result<Range<usize>, Cause> {
        self.peek()?;
        loop {
            match value_length(self.rest()) {
                Extent::Whole(0) => return Err(self.surprise(self.rest().first().copied())),
                Extent::Whole(length) => {
                    self.position += length;
                    return Ok(self.position - length..self.position);
                }
                Extent::Unfinished if self.fill()? => {}
                Extent::Unfinished | Extent::Broken => {
                    self.position += usize::from(!self.rest().is_empty());
                    return Err(Cause::CutOff);
                }
            }
        }
    }

    fn record(&mut self, context: &mut Context) -> Result<(), Cause> {
        let record = self.value()?;
        context.json(&self.buffer[record], |context, record| context.record(&record));
        Ok(())
    }

    fn document_array(&mut self, context: &mut Context) -> Result<(), Cause> {
        context.draft.is_enveloped = true;
        let is_empty = self.array(context, 0, |context, document| context.document(document))? == 0;
        context.draft.needs = context.draft.needs.or(is_empty.then_some("--kinds and --scope"));
        Ok(())
    }

    /// Returns how many records the array and those within it had.
    fn array(
        &mut self,
        context: &mut Context,
        depth: usize,
        read: fn(&mut Context, serde_json::Value),
    ) -> Result<u64, Cause> {
        if depth == DEEPEST_ARRAY {
            return Err(Cause::PastLimit(format!("{DEEPEST_ARRAY} arrays, one within another")));
        }
        self.take(b"[")?;
        let mut records = 0;
        while self.peek()? != Some(b']') {
            if self.peek()? == Some(b'[') {
                records += self.array(context, depth + 1, read)?;
            } else {
                let record = self.value()?;
                context.json(&self.buffer[record], read);
                records += 1;
            }
            if self.take(b",]")? == b']' {
                return Ok(records);
            }
        }
        self.take(b"]").map(|_| records)
    }

    fn object(&mut self, context: &mut Context) -> Result<(), Cause> {
        let mut envelope = vec![self.take(b"{")?];
        if self.peek()? == Some(b'}') {
            envelope.push(self.take(b"}")?);
        }
        while matches!(envelope.last(), Some(b'{' | b',')) {
            let next = self.peek()?;
            let key = if next == Some(b'"') { self.value()? } else { return Err(self.surprise(next)) };
            let name = &self.buffer[key.start + 1..key.end - 1];
            let is_list = SOURCES.iter().flat_map(|source| source.lists).any(|list| list.as_bytes() == name);
            envelope.extend(&self.buffer[key]);
            envelope.push(self.take(b":")?);

            if self.peek()? == Some(b'[') && is_list {
                self.array(context, 0, |context, record| context.record(&record))?;
                envelope.extend(b"[]");
            } else if self.is_at_document() {
                return Err(Cause::CutOff);
            } else {
                let value = self.value()?;
                envelope.extend(&self.buffer[value]);
            }
            if envelope.len() > LARGEST_RECORD {
                return Err(past_record_limit());
            }
            envelope.push(self.take(b",}")?);
        }
        context.json(&envelope, |context, record| context.record(&record));
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
enum Extent {
    Whole(usize),
    Unfinished,
    /// Another line began before it ended.
    Broken,
}

fn value_length(text: &[u8]) -> Extent {
    let (mut depth, mut index) = (0_usize, 0);
    while let Some(&byte) = text.get(index) {
        match byte {
            b'"' => match string_length(&text[index..]) {
                Extent::Whole(length) if depth == 0 && index == 0 => return Extent::Whole(length),
                Extent::Whole(length) => index += length - 1,
                other => return other,
            },
            b'{' if text[..index].ends_with(b"\n")
                && !matches!(text[..index].trim_ascii_end().last(), Some(b'[' | b',')) =>
            {
                return Extent::Broken;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b'\n' if depth == 0 => return Extent::Whole(index),
            b'}' | b']' if depth == 1 => return Extent::Whole(index + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        index += 1;
    }
    Extent::Unfinished
}

fn string_length(text: &[u8]) -> Extent {
    let mut index = 1;
    loop {
        index += plain_length(text.get(index..).unwrap_or_default());
        match text.get(index) {
            Some(b'"') => return Extent::Whole(index + 1),
            Some(b'\\') if text.get(index + 1) != Some(&b'\n') => index += 2,
            Some(_) => return Extent::Broken,
            None => return Extent::Unfinished,
        }
    }
}

/// How many bytes come before the first quote, backslash or line feed.
///
/// Most of a file is strings, too short for `memchr` to pay for its call, so this tests eight bytes at a time in place.
fn plain_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const SPECIAL: [u8; 3] = *b"\"\\\n";
    let (words, rest) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let zeroed = SPECIAL.map(|byte| u64::from_le_bytes(word) ^ (ONES * u64::from(byte)));
        let found = zeroed.iter().fold(0, |found, word| found | (word.wrapping_sub(ONES) & !word)) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().position(|byte| SPECIAL.contains(byte)).unwrap_or(rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_end_of_a_value() {
        for (text, extent) in [
            (r#"{"a":"}\"","b":[{}]} next"#, Extent::Whole(20)),
            (r#""a long string with \\" next"#, Extent::Whole(23)),
            ("12.5, next", Extent::Whole(4)),
            ("{\"a\":[\n{}\n]}", Extent::Whole(12)),
            (r#"{"a":"b"#, Extent::Unfinished),
            ("{\"a\":\"cut\n{}", Extent::Broken),
            ("{\"a\":1\n{}", Extent::Broken),
        ] {
            assert_eq!(value_length(text.as_bytes()), extent, "{text}");
        }
    }
}
