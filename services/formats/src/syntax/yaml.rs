//! Reads YAML a document at a time, so that a bad one loses no other.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use super::{LARGEST_RECORD, past_record_limit};
use crate::Cause;
use crate::context::Context;

pub fn begins(text: &[u8]) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).is_some_and(|line| {
        let first_word = line.split(|&byte| byte == b' ').next().unwrap_or_default();
        matches!(first_word, b"---" | b"-" | b"%YAML") || first_word.ends_with(b":")
    })
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let mut input = BufReader::new(input);
    let mut document = Vec::new();
    loop {
        let start = document.len();
        let length = input.by_ref().take(LARGEST_RECORD as u64).read_until(b'\n', &mut document)?;
        if document.len() > LARGEST_RECORD {
            return Err(past_record_limit());
        }
        if length == 0
            || document[start..]
                .strip_prefix(b"---")
                .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
        {
            match parse(&document[..start]) {
                Ok(Value::Null) => {}
                Ok(value) => context.document(value),
                Err(cause) => context.refuse(cause),
            }
            document.drain(..start);
        }
        if length == 0 {
            return Ok(());
        }
    }
}

fn parse(document: &[u8]) -> Result<Value, Cause> {
    if document.split(|&byte| byte == b'\n').all(|line| matches!(line.trim_ascii(), b"" | b"---" | [b'#' | b'%', ..])) {
        return Ok(Value::Null);
    }
    // No document has more nodes than bytes, unless aliases multiply them.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: LARGEST_RECORD,
            max_events: LARGEST_RECORD,
            max_total_scalar_bytes: LARGEST_RECORD,
        },
    };
    serde_saphyr::from_slice_with_options(document, options)
        .map_err(|error| Cause::Malformed { syntax: "YAML", problem: error.to_string() })
}
