//! Reads a Parquet file as the CSV of those of its columns that some format wants.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytesize::ByteSize;
use formats::{Cause, Formats};
use model::Time;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

pub const SIGNATURE: &[u8] = b"PAR1";
const ROWS_AT_ONCE: usize = 256;
/// The reader holds all of it, at several times this size.
const LARGEST_INDEX: ByteSize = ByteSize::mib(32);

pub struct ParquetAsCsv {
    rows: RowIter<'static>,
    text: Cursor<Vec<u8>>,
}

impl ParquetAsCsv {
    /// The file's index is at its end, so it goes through a temporary file.
    pub fn open(mut content: impl Read, formats: Formats) -> Result<Self, Cause> {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut content, &mut file)?;
        check_index(&mut file)?;
        let reader = guarded(|| SerializedFileReader::new(file))?;
        let schema = reader.metadata().file_metadata().schema();
        let plain: Vec<&Arc<Type>> = schema.get_fields().iter().filter(|field| field.is_primitive()).collect();
        let headers: Vec<&str> = plain.iter().map(|field| field.name()).collect();
        let chosen = formats.columns_read(&headers).ok_or(Cause::Unknown)?;

        let mut header = csv::Writer::from_writer(Vec::new());
        header.write_record(chosen.iter().map(|&position| headers[position])).map_err(io::Error::from)?;
        let text = Cursor::new(header.into_inner().map_err(|error| error.into_error())?);
        let projection = Type::group_type_builder(schema.name())
            .with_fields(chosen.iter().map(|&position| plain[position].clone()).collect());
        let projection = guarded(|| projection.build())?;
        Ok(Self { rows: guarded(|| RowIter::from_file_into(Box::new(reader)).project(Some(projection)))?, text })
    }

    fn refill(&mut self) -> io::Result<()> {
        let mut text = csv::Writer::from_writer(Vec::new());
        for row in guarded(|| self.rows.by_ref().take(ROWS_AT_ONCE).collect::<Result<Vec<_>, _>>())? {
            text.write_record(row.into_columns().into_iter().map(|(_, field)| cell(field)))?;
        }
        self.text = Cursor::new(text.into_inner().map_err(|error| error.into_error())?);
        Ok(())
    }
}

impl Read for ParquetAsCsv {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.position() == self.text.get_ref().len() as u64 {
            self.refill()?;
        }
        self.text.read(buffer)
    }
}

fn check_index(file: &mut File) -> Result<(), Cause> {
    let mut end = [0; 8];
    file.seek(io::SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut end)).map_err(|_| Cause::CutOff)?;
    match end.split_first_chunk() {
        Some((&length, SIGNATURE)) if u64::from(u32::from_le_bytes(length)) <= LARGEST_INDEX.as_u64() => Ok(()),
        Some((_, SIGNATURE)) => Err(io::Error::other(format!("its index is larger than {LARGEST_INDEX}")).into()),
        _ => Err(Cause::CutOff),
    }
}

/// The crate asserts where a damaged file should give an error.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(read)).map_err(|_| io::Error::other("it is damaged"))?.map_err(io::Error::other)
}

fn cell(field: Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text,
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Double(number) => number.to_string(),
        Field::TimestampMillis(millis) => Time::from_millis(millis).to_string(),
        Field::TimestampMicros(micros) => Time::from_millis(micros / 1000).to_string(),
        // The crate has no field for a time in nanoseconds, and no amount is so large.
        Field::Long(nanos @ 1_000_000_000_000_000_000..) => Time::from_millis(nanos / 1_000_000).to_string(),
        other => other.to_string(),
    }
}
