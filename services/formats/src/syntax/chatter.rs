//! Lines that a terminal, or a redirected standard error, has left around the data.

use crate::Cause;
use crate::context::Context;

/// No prompt or warning is longer.
pub const LONGEST: usize = 2048;

pub enum Line {
    /// A prompt or a warning.
    Aside,
    /// The command says that it failed, so the data may not be all.
    Complaint(String),
    /// Any other words.
    Prose,
    /// It may be a piece of a record.
    Debris,
}

pub fn classify(line: &[u8]) -> Line {
    let text = String::from_utf8_lossy(line);
    let (is_indented, text) = (text.starts_with([' ', '\t']), text.trim());
    if text.len() > LONGEST || text.contains(|c: char| c.is_control() && c != '\t') {
        return Line::Debris;
    }
    let first_word = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    let prompt = |end| text.split_once(&format!("{end} ")).map(|(prompt, _)| prompt).or(text.strip_suffix(end));
    let is_prompt =
        ['$', '#', '%', '>'].into_iter().filter_map(prompt).any(|it| !it.contains('"') && !it.contains(": "));
    match first_word.as_str() {
        "error" | "fatal" | "traceback" | "unable" if !is_indented => Line::Complaint(text.into()),
        _ if text.starts_with("An error occurred") => Line::Complaint(text.into()),
        "warning" | "warn" | "note" | "notice" | "info" | "deprecated" if !is_indented => Line::Aside,
        _ if is_prompt && !is_indented => Line::Aside,
        _ if text.contains("\":") || text.starts_with(['}', ']', ',']) || text.ends_with('}') => Line::Debris,
        _ if is_indented && (text.contains(": ") || text.ends_with(':')) => Line::Debris,
        _ => Line::Prose,
    }
}

/// Deals with a line that is not data, and tells whether it was one.
pub fn pass_over(line: &[u8], context: &mut Context) -> bool {
    match classify(line) {
        Line::Debris => return false,
        Line::Complaint(complaint) => context.report(None, Cause::ErrorBody(complaint)),
        Line::Aside | Line::Prose => {
            context.remark("lines that are not data, such as prompts and titles, were passed over")
        }
    }
    true
}
