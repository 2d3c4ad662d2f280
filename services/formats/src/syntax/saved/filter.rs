//! Passes on a stream of JSON or YAML, less the lines in it that are no data.

use std::io::{self, BufRead, BufReader, Read};

use super::asides::Asides;
use super::line::{self, LONGEST, Line};
use crate::limits::Limit;
use crate::refusal::Cause;
use crate::syntax::kind::Syntax;

/// A longer line is passed on in parts.
const PART: usize = 256 * 1024;

/// `kubectl cluster-info dump` puts each container's log between its lists.
const LOG_DELIMITERS: (&[u8], &[u8]) = (b"==== START logs", b"==== END logs");

pub struct SavedFileReader<'a, R> {
    input: BufReader<R>,
    is_json: bool,
    asides: &'a mut Asides,
    /// What has been read of the current line, and how much of that is ready to be passed on, and has been.
    line: Vec<u8>,
    ready: usize,
    passed_on: usize,
    is_within_line: bool,
    is_within_log: bool,
    /// It is told once all that came before it has been passed on.
    failure: Option<io::Error>,
}

impl<'a, R: Read> SavedFileReader<'a, R> {
    pub fn new(input: R, syntax: &Syntax, asides: &'a mut Asides) -> Self {
        Self {
            input: BufReader::with_capacity(PART, input),
            is_json: matches!(syntax, Syntax::Json),
            asides,
            line: Vec::new(),
            ready: 0,
            passed_on: 0,
            is_within_line: false,
            is_within_log: false,
            failure: None,
        }
    }

    /// Reads a line, or a part of one. False at the end of the input.
    fn advance(&mut self) -> io::Result<bool> {
        self.line.drain(..self.ready);
        (self.ready, self.passed_on) = (0, 0);
        if let Some(failure) = &self.failure {
            return Err(copy_of(failure));
        }
        let carried = self.line.len();
        self.failure = self.read_part().err();
        if self.line.is_empty() && self.failure.is_none() {
            if std::mem::take(&mut self.is_within_log) {
                self.asides.refuse(Cause::CutOff);
            }
            return Ok(false);
        }

        let has_ended = self.line.ends_with(b"\n") || self.line.len() - carried < PART;
        let has_begun = !std::mem::replace(&mut self.is_within_line, !has_ended);
        self.is_within_log |= self.is_json && has_begun && self.line.starts_with(LOG_DELIMITERS.0);
        if self.is_within_log {
            self.is_within_log = memchr::memmem::find(&self.line, LOG_DELIMITERS.1).is_none();
            self.line.clear();
        } else if has_ended {
            self.drop_aside(has_begun);
        }
        // The end of a long line waits, since a prompt may be there.
        self.ready = if has_ended { self.line.len() } else { self.line.len().saturating_sub(LONGEST) };
        Ok(true)
    }

    /// Up to the end of the line, or of a part. A trail is one long line, and `read_until` is slow to search one.
    fn read_part(&mut self) -> io::Result<()> {
        let mut room = PART;
        while room > 0 {
            let buffered = match self.input.fill_buf() {
                Ok(buffered) => &buffered[..buffered.len().min(room)],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            let line_end = memchr::memchr(b'\n', buffered);
            let length = line_end.map_or(buffered.len(), |end| end + 1);
            self.line.extend_from_slice(&buffered[..length]);
            self.input.consume(length);
            room = if line_end.is_some() || length == 0 { 0 } else { room - length };
        }
        Ok(())
    }

    fn drop_aside(&mut self, is_whole_line: bool) {
        let may_be_data = if self.is_json { line::may_be_json } else { line::may_be_yaml };
        let start = match self.line.first() {
            Some(b' ' | b'\t') if is_whole_line => return,
            _ if is_whole_line && !may_be_data(&self.line) => 0,
            // In a part of a line, only a quote shows where a string ends.
            _ if self.is_json && (is_whole_line || self.line.contains(&b'"')) => {
                let Some(start) = line::prompt_after_json(&self.line) else { return };
                start
            }
            _ => return,
        };
        let aside = line::classify(&self.line[start..]);
        // A prompt has no line feed. Other words without one may be what is left of a file that was cut off.
        let ending = if self.line.ends_with(b"\n") || matches!(aside, Line::Aside) { b'\n' } else { b' ' };
        if self.asides.pass_over(aside) {
            self.line.truncate(start);
            self.line.push(ending);
        }
    }
}

impl<R: Read> Read for SavedFileReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.passed_on == self.ready {
            if !self.advance()? {
                return Ok(0);
            }
        }
        let length = (&self.line[self.passed_on..self.ready]).read(buffer)?;
        self.passed_on += length;
        Ok(length)
    }
}

/// A reader may ask again after an error, and must meet the same one.
fn copy_of(error: &io::Error) -> io::Error {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<Limit>()) {
        Some(&limit) => io::Error::other(limit),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}
