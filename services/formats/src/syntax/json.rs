//! Cuts a stream of JSON into records without parsing them, so that a file of any size needs memory for one.
//!
//! The stream is any number of documents. An array is opened, and so is an object's list of records; the rest of
//! that object follows its records as their envelope.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use model::Time;

use super::extent::{Extent, value_length};
use crate::context::Context;
use crate::limits::{Limit, Limits};
use crate::refusal::Cause;

/// A decompressor copies its window at each call, so few long reads cost less than many short ones.
const READ_AT_ONCE: usize = 256 * 1024;

const LONGEST_STAMP: usize = 40;

/// A prompt or a warning can begin with a bracket too.
pub fn begins(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'[', rest @ ..] => rest.trim_ascii_start().first().is_none_or(|next| b"{[]\"".contains(next)),
        [b'{', ..] | [b'"', b'{', ..] => true,
        text => stamp_length(text).is_some(),
    }
}

/// CloudWatch Logs exports each record after its time and a space.
fn stamp_length(line: &[u8]) -> Option<usize> {
    let length = line.iter().take(LONGEST_STAMP).position(|&byte| byte == b' ')?;
    (line.get(length + 1) == Some(&b'{') && Time::parse(str::from_utf8(&line[..length]).ok()?).is_some())
        .then_some(length)
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut stream = Stream { input, buffer: Vec::new(), position: 0, end: 0, limits: context.options.limits };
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
        context.check_room()?;
    }
    Ok(())
}

struct Stream<R> {
    input: R,
    buffer: Vec<u8>,
    /// What lies before this is done with.
    position: usize,
    /// What lies after this has yet to be read into.
    end: usize,
    limits: Limits,
}

impl<R: Read> Stream<R> {
    fn rest(&self) -> &[u8] {
        &self.buffer[self.position..self.end]
    }

    fn check_size(&self, length: usize) -> Result<(), Limit> {
        if length as u64 > self.limits.record_size.as_u64() {
            Err(Limit::RecordSize(self.limits.record_size))
        } else {
            Ok(())
        }
    }

    /// Makes `rest` longer, unless the input has ended.
    fn fill(&mut self) -> Result<bool, Cause> {
        self.check_size(self.rest().len())?;
        // One byte stays, to tell whether the rest begins a line.
        let done = self.position.saturating_sub(1);
        self.buffer.copy_within(done..self.end, 0);
        (self.position, self.end) = (self.position - done, self.end - done);
        let before = self.end;
        // It starts small, as most bodies and pages are.
        let room = (self.buffer.len() * 4).clamp(READ_AT_ONCE / 16, READ_AT_ONCE).max(before * 2);
        let room = room.min((self.limits.record_size.as_u64() as usize).saturating_add(READ_AT_ONCE));
        self.buffer.reserve_exact(room.saturating_sub(self.buffer.len()));
        self.buffer.resize(self.buffer.len().max(room), 0);
        // A record that has not ended is looked through again each time, so it must grow by a good part.
        while self.end < before.midpoint(self.buffer.len() + 1) {
            match self.input.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(length) => self.end += length,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // What was read before the damage is still good, and the next call meets the damage again.
                Err(_) if self.end > before => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(self.end > before)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, Cause> {
        loop {
            self.position = self.end - self.rest().trim_ascii_start().len();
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
        self.buffer[self.position.saturating_sub(1)..self.end].starts_with(b"\n{")
    }

    fn skip_to_next_document(&mut self) -> Result<(), Cause> {
        while self.peek()?.is_some() && !self.is_at_document() {
            self.position += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        }
        Ok(())
    }

    /// Passes over the time that stands before a record.
    fn stamp(&mut self) -> Result<(), Cause> {
        while self.rest().len() <= LONGEST_STAMP && self.fill()? {}
        self.position += stamp_length(self.rest()).ok_or_else(|| self.surprise(self.rest().first().copied()))?;
        Ok(())
    }

    /// Passes over one whole value, and tells where in the buffer it is.
    fn value(&mut self) -> Result<Range<usize>, Cause> {
        self.peek()?;
        loop {
            match value_length(self.rest(), self.limits.nesting.into()) {
                Extent::TooDeep => return Err(Limit::Nesting(self.limits.nesting).into()),
                Extent::Whole(0) => return Err(self.surprise(self.rest().first().copied())),
                Extent::Whole(length) => {
                    self.check_size(length)?;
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
        if depth >= self.limits.nesting.into() {
            return Err(Limit::Nesting(self.limits.nesting).into());
        }
        self.take(b"[")?;
        let mut records = 0;
        while self.peek()? != Some(b']') {
            if self.peek()? == Some(b'[') {
                records += self.array(context, depth + 1, read)?;
            } else {
                let record = self.value()?;
                context.json(&self.buffer[record], read);
                context.check_room()?;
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
            let is_list = context.is_list_key(&self.buffer[key.start + 1..key.end - 1]);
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
            self.check_size(envelope.len())?;
            context.budget.hold_text(envelope.len());
            envelope.push(self.take(b",}")?);
        }
        context.json(&envelope, |context, record| context.record(&record));
        Ok(())
    }
}
