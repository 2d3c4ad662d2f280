//! What `sql` prints. Its columns are the query's own.

use model::Time;
use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use store::QueryAnswer;

use super::layout::{Text, or_dash};
use super::{OutputFormat, Printer, csv, json, write};

#[derive(serde::Serialize)]
struct Json<'a> {
    columns: &'a [String],
    items: Vec<Item<'a>>,
}

/// An object whose fields are in the order of the columns.
struct Item<'a>(&'a [String], &'a [Value]);

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

impl Printer {
    pub fn print_answer(&self, QueryAnswer { columns, rows }: &QueryAnswer) -> anyhow::Result<()> {
        write(match self.format {
            OutputFormat::Table => table(columns, rows, self.now),
            OutputFormat::Json => {
                let columns = &distinct(columns);
                json(&serde_json::to_string_pretty(&Json {
                    columns,
                    items: rows.iter().map(|row| Item(columns, row)).collect(),
                })?)
            }
            OutputFormat::Csv => csv::of_values(columns, rows)?,
        })
    }
}

fn table(columns: &[String], rows: &[Vec<Value>], now: Time) -> String {
    let cell = |value: &Value| match value {
        Value::Null => or_dash(None::<&str>),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let header: Vec<String> = columns.iter().map(|column| column.to_uppercase()).collect();
    let mut text = Text::new(now, true);
    text.table("", [header].into_iter().chain(rows.iter().map(|row| row.iter().map(cell).collect())));
    text.finish()
}

/// Two columns can have one name, and two fields cannot. The later gets its number.
fn distinct(columns: &[String]) -> Vec<String> {
    let name = |(index, column): (usize, &String)| {
        if columns[..index].contains(column) { format!("{column}_{}", index + 1) } else { column.clone() }
    };
    columns.iter().enumerate().map(name).collect()
}
