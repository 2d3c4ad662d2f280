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
}

/// `None` unless the line is the header of a sheet that some format knows.
pub fn layout(line: &[u8], formats: Formats) -> Option<Layout> {
    [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let columns: Vec<String> = line.split(|&byte| byte == delimiter).map(Sheet::column).collect();
        let sheet = formats.sheet(&columns)?;
        // A table that is drawn for people has a bar at its edge too.
        (!line.starts_with(b"|")).then_some(Layout { sheet, delimiter })
    })
}

pub fn read(input: impl Read, Layout { sheet, delimiter }: Layout, context: &mut Context) -> Result<(), Cause> {
    // The reader keeps eight bytes for each delimiter.
    let largest = ByteSize(context.options.limits.record_size.as_u64() / 8);
    let input = LastByte { input, last: b'\n' }.take(largest.as_u64());
    let mut rows = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input);
    let (mut row, mut columns, mut chosen) = (ByteRecord::new(), Vec::new(), Vec::new());
    context.draft.is_enveloped = true;
    context.recognise();
    while rows.read_byte_record(&mut row).map_err(std::io::Error::from)? {
        if rows.get_ref().limit() == 0 {
            return Err(Limit::RecordSize(largest).into());
        }
        rows.get_mut().set_limit(largest.as_u64());
        context.budget.next_record();
        if columns.is_empty() {
            columns = row.iter().map(Sheet::column).collect();
            chosen = sheet.chosen(&columns);
            (sheet.begin)(&columns, context)?;
        }
        let is_blank = row.iter().all(|cell| matches!(cell.trim_ascii(), b"" | b"```"));
        if is_blank || row.iter().map(Sheet::column).eq(columns.iter().cloned()) {
            continue;
        }
        let cell =
            |&position: &usize| (columns[position].clone(), String::from_utf8_lossy(&row[position]).trim().into());
        let verdict = match row.len() {
            length if length < columns.len() => Err(Cause::ShortRow { cells: length, columns: columns.len() }),
            _ => (sheet.read)(&Value::Object(chosen.iter().map(cell).collect()), context),
        };
        context.count(verdict);
        context.check_room()?;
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
