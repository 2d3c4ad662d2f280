//! Prints answers as text, JSON or CSV. Names and tags are foreign text, and stay text in each.

mod csv;
mod diagnosis;
mod gaps;
mod history;
mod layout;
mod leaks;
mod lists;
mod plan;
mod printable;
mod query_answer;
mod receipts;
mod show;
mod sources;
mod streams;

use app::{LoggedEvent, Page};
use model::Time;
use serde::Deserialize;
use text::is_control;

pub use gaps::EMPTY_LEDGER;
pub use history::write_report;
pub use printable::Printable;
pub use streams::{tell, tell_lines, write};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Table,
    Json,
    Csv,
}

pub struct Printer {
    pub format: OutputFormat,
    /// What ages are counted from.
    pub now: Time,
    /// The user has chosen the order of the items.
    pub is_sorted: bool,
}

impl Printer {
    pub fn new(format: OutputFormat, now: Time) -> Self {
        Self { format, now, is_sorted: false }
    }

    pub fn print<T: Printable>(&self, answer: &T) -> anyhow::Result<()> {
        answer.messages().iter().for_each(|message| tell(message));
        write(match self.format {
            OutputFormat::Table => self.text_of(answer),
            OutputFormat::Json => json(&serde_json::to_string_pretty(answer)?),
            OutputFormat::Csv => csv::of(answer, true)?,
        })
    }

    fn text_of(&self, answer: &impl Printable) -> String {
        let mut text = layout::Text::new(self.now, self.is_sorted);
        answer.describe(&mut text);
        text.finish()
    }

    /// Prints one more part of an answer that has no end.
    pub fn print_more(&self, events: &Page<LoggedEvent>, is_first: bool) -> anyhow::Result<()> {
        write(match self.format {
            OutputFormat::Table => {
                self.text_of(events).lines().skip(usize::from(!is_first)).map(|line| format!("{line}\n")).collect()
            }
            OutputFormat::Json => events
                .items
                .iter()
                .map(|event| serde_json::to_string(event).map(|text| json(&text)))
                .collect::<Result<_, _>>()?,
            OutputFormat::Csv => csv::of(events, is_first)?,
        })
    }
}

/// JSON escapes the C0 controls itself, and leaves the others that a terminal obeys.
fn json(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        match c != '\n' && is_control(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped + "\n"
}
