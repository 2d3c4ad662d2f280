//! Passes on a stream of JSON or YAML, less the lines in it that are no data.
//!
//! It works within its reader's own buffer, since a trail has gigabytes and nothing to leave out.

use std::io::{self, BufReader, Read};

use super::asides::Asides;
use super::line::{self, LONGEST, Line};
use crate::limits::Limit;
use crate::refusal::Cause;
use crate::syntax::kind::Syntax;

/// Room for what has been held back, and for a good deal more.
const SHORTEST_READ: usize = 8 * LONGEST;

/// `kubectl cluster-info dump` puts each container's log between its lists.
const LOG_DELIMITERS: (&[u8], &[u8]) = (b"==== START logs", b"==== END logs");

/// Short reads are served from its own buffer, and long ones go straight to the filter.
pub struct SavedFileReader<'a, R>(BufReader<Filter<'a, R>>);

impl<'a, R: Read> SavedFileReader<'a, R> {
    pub fn new(input: R, syntax: &Syntax, asides: &'a mut Asides) -> Self {
        let filter = Filter {
            input,
            is_json: matches!(syntax, Syntax::Json),
            asides,
            held_back: Vec::new(),
            is_within_line: false,
            is_within_log: false,
            failure: None,
        };
        Self(BufReader::with_capacity(SHORTEST_READ, filter))
    }
}

impl<R: Read> Read for SavedFileReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

/// Each read must have room for [`SHORTEST_READ`].
struct Filter<'a, R> {
    input: R,
    is_json: bool,
    asides: &'a mut Asides,
    /// The last of a line that has yet to end. It waits, since a prompt may be there.
    held_back: Vec<u8>,
    /// Whether the line began before what is held back of it.
    is_within_line: bool,
    is_within_log: bool,
    /// It is told once all that came before it has been passed on.
    failure: Option<io::Error>,
}

impl<R: Read> Read for Filter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let held = self.held_back.len();
            buffer[..held].copy_from_slice(&self.held_back);
            self.held_back.clear();
            let new = self.read_input(&mut buffer[held..]);
            match (self.keep_data(&mut buffer[..held + new], new == 0), new) {
                (0, 0) => return self.end(),
                (0, _) => {}
                (kept, _) => return Ok(kept),
            }
        }
    }
}

impl<R: Read> Filter<'_, R> {
    /// Reads nothing at the end, or after a failure.
    fn read_input(&mut self, buffer: &mut [u8]) -> usize {
        while self.failure.is_none() {
            match self.input.read(buffer) {
                Ok(length) => return length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.failure = Some(error),
            }
        }
        0
    }

    fn end(&mut self) -> io::Result<usize> {
        if let Some(failure) = &self.failure {
            return Err(copy_of(failure));
        }
        if std::mem::take(&mut self.is_within_log) {
            self.asides.refuse(Cause::CutOff);
        }
        Ok(0)
    }

    /// Moves what is to be passed on to the front, and returns its length.
    fn keep_data(&mut self, text: &mut [u8], is_last: bool) -> usize {
        let (mut start, mut kept) = (0, 0);
        while start < text.len() {
            let line_feed = memchr::memchr(b'\n', &text[start..]);
            let end = line_feed.map_or(text.len(), |offset| start + offset + 1);
            let line = &mut text[start..end];
            let length = if line_feed.is_some() || is_last { self.keep_of_line(line) } else { self.keep_of_part(line) };
            if kept < start {
                text.copy_within(start..start + length, kept);
            }
            (start, kept) = (end, kept + length);
        }
        kept
    }

    /// How much to pass on of a line that has not ended.
    fn keep_of_part(&mut self, part: &[u8]) -> usize {
        let (ready, last) = part.split_at(part.len().saturating_sub(LONGEST));
        self.held_back.extend(last);
        if ready.is_empty() {
            return 0;
        }
        let has_begun = !std::mem::replace(&mut self.is_within_line, true);
        self.is_within_log |= has_begun && self.begins_log(part);
        if self.is_within_log { 0 } else { ready.len() }
    }

    /// How much to pass on of a line, or of the rest of one.
    fn keep_of_line(&mut self, line: &mut [u8]) -> usize {
        let is_whole = !std::mem::take(&mut self.is_within_line);
        if self.is_within_log || (is_whole && self.begins_log(line)) {
            self.is_within_log = memchr::memmem::find(line, LOG_DELIMITERS.1).is_none();
            return 0;
        }
        let Some(start) = self.aside_start(line, is_whole) else { return line.len() };
        let aside = line::classify(&line[start..]);
        // A prompt has no line feed. Other words without one may be what is left of a file that was cut off.
        let ending = if line.ends_with(b"\n") || matches!(aside, Line::Aside) { b'\n' } else { b' ' };
        if !self.asides.pass_over(aside) {
            return line.len();
        }
        line[start] = ending;
        start + 1
    }

    fn begins_log(&self, line: &[u8]) -> bool {
        self.is_json && line.starts_with(LOG_DELIMITERS.0)
    }

    /// Where something begins that may be no data.
    fn aside_start(&self, line: &[u8], is_whole: bool) -> Option<usize> {
        let may_be_data = if self.is_json { line::may_be_json } else { line::may_be_yaml };
        match line {
            [b' ' | b'\t', ..] if is_whole => None,
            _ if is_whole && !may_be_data(line) => Some(0),
            _ if !self.is_json => None,
            _ if is_whole => line::prompt_after_json(line),
            // In a part of a line, only a quote shows where a string ends.
            _ => {
                let quote = memchr::memrchr(b'"', line)?;
                Some(quote + line::prompt_after_json(&line[quote..])?)
            }
        }
    }
}

/// A reader may ask again after an error, and must meet the same one.
fn copy_of(error: &io::Error) -> io::Error {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<Limit>()) {
        Some(&limit) => io::Error::other(limit),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The input arrives in two pieces.
    fn filtered(text: &str, first_piece: usize) -> String {
        let (first, second) = text.as_bytes().split_at(first_piece);
        let (mut asides, mut kept) = (Asides::default(), String::new());
        SavedFileReader::new(first.chain(second), &Syntax::Json, &mut asides).read_to_string(&mut kept).unwrap();
        kept
    }

    #[test]
    fn it_makes_no_difference_where_a_read_ends() {
        let long = format!(r#"{{"a":"{}"}}"#, "}x ".repeat(LONGEST));
        let log =
            format!("==== START logs for web ====\n{}==== END logs for web ====\n", "no line feed ".repeat(LONGEST));
        let cut_in_a_string = format!("{{\"a\":\n\"{}\"\n}}\n", "}x ".repeat(LONGEST));
        for (saved, data) in [
            (format!("{long}\nWarning: slow\n{long}\n"), format!("{long}\n\n{long}\n")),
            (format!("{long}ops@host:~$ "), format!("{long}\n")),
            (format!("{{}}\n{log}{{}}\n"), "{}\n{}\n".into()),
            (cut_in_a_string.clone(), cut_in_a_string),
        ] {
            for first_piece in (0..saved.len()).step_by(7) {
                assert!(filtered(&saved, first_piece) == data, "{first_piece} of {}", &saved[..20]);
            }
        }
    }
}
