//! How foreign text stays text. A report may be printed to a terminal, so control characters are spelled out too.

use std::fmt::{self, Write};

use askama::filters::{self, Escaper};
use text::printable;

#[derive(Clone, Copy)]
pub struct Html;

impl Escaper for Html {
    fn write_escaped_str<W: Write>(&self, out: W, text: &str) -> fmt::Result {
        filters::Html.write_escaped_str(out, &printable(text))
    }
}

/// For text that does not begin a line.
#[derive(Clone, Copy)]
pub struct Markdown;

impl Escaper for Markdown {
    fn write_escaped_str<W: Write>(&self, mut out: W, text: &str) -> fmt::Result {
        printable(text).chars().try_for_each(|c| match c {
            // Not every renderer takes a backslash before these.
            '<' => out.write_str("&lt;"),
            '&' => out.write_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => write!(out, "\\{c}"),
            c => out.write_char(c),
        })
    }
}
