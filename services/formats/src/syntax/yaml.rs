//! Reads YAML a document at a time, so that a bad one loses no other, and a long list a part at a time.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use serde::de::DeserializeSeed;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error, ExternalMessageSource};

use crate::context::Context;
use crate::draft::UNFINISHED_LINE;
use crate::limits::{Limit, Limits};
use crate::memory::{Budget, VALUE};
use crate::refusal::Cause;
use crate::tree::Tree;

/// About how much of a list is parsed at once.
const LIST_PART: usize = 256 * 1024;

/// How many times its text the parser itself may take.
const PARSER_OVERHEAD: usize = 8;

/// Whether the line begins a document, or an item of a list.
pub fn begins_item(line: &[u8]) -> bool {
    matches!(first_word(line), b"---" | b"-" | b"%YAML")
}

pub fn first_word(line: &[u8]) -> &[u8] {
    line.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The key at the top of a document that the line begins with.
pub fn key(line: &[u8]) -> Option<&[u8]> {
    let is_plain = |key: &&[u8]| key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:\"'".contains(byte));
    first_word(line).strip_suffix(b":").filter(is_plain)
}

#[derive(Default)]
struct YamlDocument {
    text: Vec<u8>,
    /// Those at its top. When one comes again, another document has begun without a separator.
    keys: HashSet<Vec<u8>>,
    /// A later item may refer to an anchor, so a list that has one stays whole.
    has_anchor: bool,
    /// Where the items begin, of a list of records that has not ended.
    list: Option<usize>,
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let largest = context.options.limits.record_size;
    let (mut input, mut line) = (BufReader::new(input), Vec::new());
    let (mut document, mut is_finished) = (YamlDocument::default(), true);
    while input.by_ref().take(largest.as_u64()).read_until(b'\n', &mut line)? > 0 {
        if (document.text.len() + line.len()) as u64 >= largest.as_u64() {
            return Err(Limit::RecordSize(largest).into());
        }
        is_finished = line.ends_with(b"\n");
        document.add(&line, context)?;
        context.check_room()?;
        line.clear();
    }
    context.draft.is_sealed = false;
    document.finish(context);
    if !is_finished && !context.draft.is_sealed {
        context.draft.cut_short(UNFINISHED_LINE);
    }
    Ok(())
}

impl YamlDocument {
    fn add(&mut self, line: &[u8], context: &mut Context) -> Result<(), Limit> {
        match (first_word(line), key(line)) {
            (b"---", _) => self.finish(context),
            (b"-", _) => self.begin_item(context),
            (_, Some(key)) => {
                if self.keys.contains(key) {
                    self.finish(context);
                }
                context.budget.spend(VALUE + key.len())?;
                self.keys.insert(key.into());
                self.list = context.is_list_key(key).then_some(self.text.len() + line.len());
            }
            _ => {}
        }
        self.has_anchor |= line.array_windows().any(|bytes| matches!(bytes, b": &" | b"- &"));
        self.text.extend(line);
        Ok(())
    }

    fn begin_item(&mut self, context: &mut Context) {
        if self.keys.is_empty() {
            self.list.get_or_insert(self.text.len());
        }
        if let Some(start) = self.list.filter(|&start| self.text.len() - start > LIST_PART && !self.has_anchor) {
            parse(&self.text.split_off(start), context);
        }
    }

    fn finish(&mut self, context: &mut Context) {
        parse(&std::mem::take(self).text, context);
    }
}

fn parse(text: &[u8], context: &mut Context) {
    if text.split(|&byte| byte == b'\n').all(|line| matches!(line.trim_ascii(), b"" | b"---" | [b'#' | b'%', ..])) {
        return;
    }
    match value(text, context.options.limits, context.budget) {
        Ok(Value::Null) => {}
        Ok(value) => context.document(value),
        Err(cause) => context.refuse(cause),
    }
    context.budget.next_record();
}

fn value(text: &[u8], limits: Limits, budget: &Budget) -> Result<Value, Cause> {
    budget.spend(PARSER_OVERHEAD * text.len())?;
    // No document has more nodes than bytes, unless aliases multiply them.
    let largest = usize::try_from(limits.record_size.as_u64()).unwrap_or(usize::MAX);
    let most_nodes = 2 * text.len() + largest / 256;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: most_nodes },
        budget: serde_saphyr::budget! {
            max_nodes: most_nodes,
            max_events: 2 * most_nodes,
            max_total_scalar_bytes: largest,
            max_depth: limits.nesting.into(),
        },
    };
    let build = |parser: serde_saphyr::Deserializer| Tree::whole(budget).deserialize(parser);
    let parsed = serde_saphyr::with_deserializer_from_slice_with_options(text, options, build);
    budget.check()?;
    parsed.map_err(|error| {
        let malformed = || Cause::Malformed { syntax: "YAML", problem: error.to_string() };
        limit_met(&error, limits).map_or_else(malformed, Cause::from)
    })
}

fn limit_met(error: &Error, limits: Limits) -> Option<Limit> {
    match error {
        Error::AliasError { error, .. } => limit_met(error, limits),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => Some(Limit::Nesting(limits.nesting)),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Some(Limit::Nesting(limits.nesting))
            }
            _ => None,
        },
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => Some(Limit::Aliases(limits.record_size)),
        _ => None,
    }
}
