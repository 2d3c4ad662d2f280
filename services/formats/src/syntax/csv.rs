//! Reads each row of CSV as an object, also after a spreadsheet has saved it.

use std::io::Read;

use bytesize::ByteSize;
use csv::{ByteRecord, ReaderBuilder};
use serde_json::Value;

use crate::context::Context;
use crate::draft::UNFINISHED_LINE;
use crate::format::{Formats, Sheet};
use crate::limits::Limit;
use crate::refusal::Cause;

pub struct Layout {
    sheet: &'static Sheet,
    delimiter: u8,
    columns: Vec<String>,
}

/// `None` unless the line is the header of a sheet that some format knows.
pub fn layout(line: &[u8], formats: Formats) -> Option<Layout> {
    [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let columns: Vec<String> = line.split(|&byte| byte == delimiter).map(column).collect();
        let has = |name: &&str| columns.iter().any(|column| column == name);
        let sheet = formats.0.iter().flat_map(|format| format.sheets).find(|sheet| sheet.columns.iter().all(has))?;
        // A table that is drawn for people has a bar at its edge too.
        (!line.starts_with(b"|")).then_some(Layout { sheet, delimiter, columns })
    })
}

fn column(header: &[u8]) -> String {
    header
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect()
}

pub fn read(
    input: impl Read,
    Layout { sheet, delimiter, columns }: Layout,
    context: &mut Context,
) -> Result<(), Cause> {
    // The reader keeps eight bytes for each delimiter.
    let largest = ByteSize(context.options.limits.record_size.as_u64() / 8);
    let input = LastByte { input, last: b'\n' }.take(largest.as_u64());
    let mut rows = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input);
    let mut row = ByteRecord::new();
    context.draft.is_enveloped = true;
    context.recognise();
    while rows.read_byte_record(&mut row).map_err(std::io::Error::from)? {
        if rows.get_ref().limit() == 0 {
            return Err(Limit::RecordSize(largest).into());
        }
        rows.get_mut().set_limit(largest.as_u64());
        context.budget.next_record();
        let is_blank = row.iter().all(|cell| matches!(cell.trim_ascii(), b"" | b"```"));
        if is_blank || row.iter().map(column).eq(columns.iter().cloned()) {
            continue;
        }
        let cells = row.iter().map(|cell| Value::from(String::from_utf8_lossy(cell).trim()));
        let verdict = match row.len() {
            length if length < columns.len() => Err(Cause::ShortRow { cells: length, columns: columns.len() }),
            _ => (sheet.read)(&Value::Object(columns.iter().cloned().zip(cells).collect()), context),
        };
        context.count(verdict);
    }
    if !b"\r\n".contains(&rows.get_ref().get_ref().last) {
        context.draft.cut_short(UNFINISHED_LINE);
    }
    Ok(())
}

/// Remembers the last byte that it passed on.
struct LastByte<R> {
    input: R,
    last: u8,
}

impl<R: Read> Read for LastByte<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.last = buffer[..length].last().copied().unwrap_or(self.last);
        Ok(length)
    }
}
