//! CSV, with a column for each of an answer's JSON fields.

use serde_json::Value;
use text::printable;

use super::printable::Printable;

pub fn of<T: Printable>(answer: &T, with_header: bool) -> anyhow::Result<String> {
    let answer = serde_json::to_value(answer)?;
    let rows = T::ROWS.and_then(|field| answer[field].as_array()).map_or(std::slice::from_ref(&answer), Vec::as_slice);
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_header {
        writer.write_record(T::COLUMNS.iter().map(|column| column.replace('.', "_")))?;
    }
    for row in rows {
        writer.write_record(T::COLUMNS.iter().map(|&column| field(row, column)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn of_values(columns: &[String], rows: &[Vec<Value>]) -> anyhow::Result<String> {
    let field = |value: &Value| match value {
        Value::Null | Value::String(_) => inert(printable(&cell(value))),
        Value::Number(number) => number.to_string(),
        other => printable(&other.to_string()),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| inert(printable(column))))?;
    for row in rows {
        writer.write_record(row.iter().map(field))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn field(row: &Value, column: &str) -> String {
    let text = match column.split('.').fold(row, |value, key| &value[key]) {
        Value::Number(number) => return number.to_string(),
        // After a semicolon, the next would run even if a drain had failed.
        Value::Array(commands) if matches!(column, "commands" | "guards") => {
            commands.iter().map(cell).collect::<Vec<_>>().join(" && ")
        }
        value => cell(value),
    };
    inert(printable(&text))
}

fn cell(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join("; ");
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Object(fields) if fields.contains_key("subjects") => cell(&fields["text"]),
        // A claim goes by its name, a taint by its key, an error by its message, and a resource by its id.
        Value::Array(items) => join(
            items
                .iter()
                .map(|item| {
                    cell(
                        ["name", "key", "message", "id", "provider_id"]
                            .iter()
                            .find_map(|key| item.get(key))
                            .unwrap_or(item),
                    )
                })
                .collect(),
        ),
        Value::Object(fields) => join(fields.iter().map(|(key, value)| format!("{key}={}", cell(value))).collect()),
        other => other.to_string(),
    }
}

/// A spreadsheet would run what begins like a formula.
fn inert(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
