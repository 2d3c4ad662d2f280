//! Prints answers as text, JSON or CSV. Names and tags are foreign text, and stay text in each.

mod csv;
mod diagnosis;
mod history;
mod leaks;
mod lists;
mod plan;
mod receipts;
mod show;
mod text;

use std::io::{self, Write};

use api::{Logged, Page};
use ledger::{Time, is_control, printable};
use serde::{Deserialize, Serialize};

pub use history::write_report;
use text::Text;

pub const EMPTY_LEDGER: &str = "\
The ledger is empty. `vmledger scan` fills it with the logins that this machine has.
Or give it what your provider has, and then what your cluster holds:
  aws ec2 describe-instances --include-managed-resources --output json | vmledger import - --observed-at now --complete
  kubectl get nodes,nodeclaims.karpenter.sh -o json | vmledger import - --observed-at now --complete --cluster NAME
Or see it work first: vmledger demo";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Table,
    Json,
    Csv,
}

/// An answer that can be printed. Its JSON is the API's.
pub trait Printable: Serialize {
    /// The fields that make the columns of its CSV.
    const COLUMNS: &[&str];
    /// The field that holds its rows. Without one, it is a single row.
    const ROWS: Option<&str> = Some("items");

    fn describe(&self, text: &mut Text);

    /// What goes to standard error, whatever the format.
    fn messages(&self) -> Vec<String> {
        Vec::new()
    }
}

pub struct Printer {
    format: Format,
    /// What ages are counted from.
    now: Time,
}

impl Printer {
    pub fn new(format: Format, now: Time) -> Self {
        Self { format, now }
    }

    pub fn print<T: Printable>(&self, answer: &T) -> anyhow::Result<()> {
        answer.messages().iter().for_each(|message| tell(message));
        write(match self.format {
            Format::Table => Text::of(answer, self.now),
            Format::Json => json(&serde_json::to_string_pretty(answer)?),
            Format::Csv => csv::of(answer, true)?,
        })
    }

    /// Prints one more part of an answer that has no end.
    pub fn print_more(&self, events: &Page<Logged>, is_first: bool) -> anyhow::Result<()> {
        write(match self.format {
            Format::Table => Text::of(events, self.now)
                .lines()
                .skip(usize::from(!is_first))
                .map(|line| format!("{line}\n"))
                .collect(),
            Format::Json => {
                events.items.iter().map(|it| serde_json::to_string(it).map(|it| json(&it))).collect::<Result<_, _>>()?
            }
            Format::Csv => csv::of(events, is_first)?,
        })
    }
}

pub fn write(output: String) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(output.as_bytes())?;
    Ok(stdout.flush()?)
}

/// Writes one line, which may hold foreign text, to standard error.
pub fn tell(message: &str) {
    tell_lines(&printable(message));
}

pub fn tell_lines(message: &str) {
    drop(writeln!(io::stderr(), "{message}"));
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
