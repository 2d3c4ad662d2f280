//! Tells the lines that a terminal, or a redirected standard error, has left around the data.

use crate::syntax::{json, yaml};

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
    Data,
}

pub fn classify(line: &[u8]) -> Line {
    if line.len() > LONGEST {
        return Line::Data;
    }
    let text = String::from_utf8_lossy(line);
    let (is_indented, text) = (text.starts_with([' ', '\t']), text.trim());
    if text.contains(|c: char| c.is_control() && c != '\t') {
        return Line::Data;
    }
    let first_word = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    let prompt = |end| text.split_once(&format!("{end} ")).map(|(prompt, _)| prompt).or(text.strip_suffix(end));
    let is_prompt = ['$', '#', '%', '>']
        .into_iter()
        .filter_map(prompt)
        .any(|before| !before.contains('"') && !before.contains(": "));
    match first_word.as_str() {
        "error" | "fatal" | "traceback" | "unable" if !is_indented => Line::Complaint(text.into()),
        _ if text.starts_with("An error occurred") => Line::Complaint(text.into()),
        "warning" | "warn" | "note" | "notice" | "info" | "deprecated" if !is_indented => Line::Aside,
        _ if is_prompt && !is_indented => Line::Aside,
        _ if text.contains("\":") || text.starts_with(['}', ']', ',']) || text.ends_with('}') => Line::Data,
        _ if is_indented && (text.contains(": ") || text.ends_with(':')) => Line::Data,
        _ => Line::Prose,
    }
}

/// Whether the line begins with a key at the top of a YAML document, and not with `Warning:`.
pub fn has_key(line: &[u8]) -> bool {
    yaml::key(line).is_some() && !matches!(classify(line), Line::Aside | Line::Complaint(_))
}

/// Whether a line can be JSON, by how it begins.
pub fn may_be_json(line: &[u8]) -> bool {
    match line {
        [b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'{' | b'}' | b']' | b',' | b':', ..] => true,
        _ => json::begins(line) || line.trim_ascii().split(|byte| b",[]} ".contains(byte)).all(is_scalar),
    }
}

pub fn may_be_yaml(line: &[u8]) -> bool {
    let is_syntax = matches!(yaml::first_word(line), b"" | b"..." | [b'#' | b'%', ..]);
    is_syntax || yaml::begins_item(line) || has_key(line) || json::begins(line)
}

/// Where a prompt begins, which follows a document that had no line feed at its end.
pub fn prompt_after_json(line: &[u8]) -> Option<usize> {
    // A string ends on its own line, so no bracket after the last quote is in one.
    let is_last_line = matches!(line, [b'}' | b']', next, ..] if !b",]}".contains(next));
    let start = if is_last_line { 0 } else { memchr::memrchr(b'"', line).map_or(0, |quote| quote + 1) };
    let is_json = |byte: &&u8| byte.is_ascii_digit() || b" \t\r\n:,.+-[]{}aeEflnrstu".contains(byte);
    let json = &line[start..start + line[start..].iter().take_while(is_json).count()];
    let end = start + json.iter().rposition(|byte| b"}]".contains(byte))? + 1;
    (start + json.len() < line.len() && !matches!(classify(&line[end..]), Line::Data)).then_some(end)
}

fn is_scalar(word: &[u8]) -> bool {
    matches!(word, b"true" | b"false" | b"null")
        || word.iter().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte))
}
