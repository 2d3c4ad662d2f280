//! Builds what a person reads. Everything passes through [`printable`] here, so no caller can forget to.

use std::fmt::Display;

use comfy_table::{Table, presets};
use cost::Cost;
use model::Time;
use text::{duration, printable};

/// Prose is hard to read in longer lines.
const WIDEST_PROSE: usize = 120;

pub struct Text {
    lines: Vec<String>,
    now: Time,
    /// The items are in the order that the user chose, and a table must keep it.
    pub is_sorted: bool,
    /// The width of the terminal, if it is one.
    width: Option<usize>,
}

impl Text {
    pub fn new(now: Time, is_sorted: bool) -> Self {
        Self { lines: Vec::new(), now, is_sorted, width: Table::new().width().map(usize::from) }
    }

    pub fn finish(self) -> String {
        self.lines.into_iter().map(|line| line + "\n").collect()
    }

    pub fn line(&mut self, line: &str) {
        self.lines.push(printable(line));
    }

    /// Leaves a blank line, unless nothing has been said.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    pub fn heading(&mut self, heading: &str) {
        self.gap();
        self.line(heading);
    }

    /// On a terminal it is wrapped, but never within a word, so that ids can be copied.
    pub fn prose(&mut self, indent: &str, prose: &str) {
        let options = textwrap::Options::new(self.width.map_or(usize::MAX, |width| width.min(WIDEST_PROSE)));
        let options = options
            .initial_indent(indent)
            .subsequent_indent(indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.lines.extend(textwrap::wrap(&printable(prose), options).into_iter().map(String::from));
    }

    pub fn table(&mut self, indent: &str, rows: impl IntoIterator<Item = impl AsRef<[String]>>) {
        self.lines.extend(aligned(rows).into_iter().map(|line| format!("{indent}{line}")));
    }

    /// A table under its header, or nothing if it has no rows.
    pub fn listing<const COLUMNS: usize>(
        &mut self,
        indent: &str,
        header: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            self.table(indent, [header.map(String::from)].into_iter().chain(rows));
        }
    }

    pub fn age(&self, time: Time) -> String {
        duration(self.now.since(time))
    }
}

/// One line for each row.
pub fn aligned(rows: impl IntoIterator<Item = impl AsRef<[String]>>) -> Vec<String> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(rows.into_iter().map(|row| Vec::from_iter(row.as_ref().iter().map(|cell| printable(cell)))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
}

pub fn monthly(cost: &Option<Cost>) -> String {
    or_dash(cost.as_ref().map(Cost::monthly))
}

pub fn joined(items: &[String]) -> String {
    or_dash(Some(items.join(",")))
}
