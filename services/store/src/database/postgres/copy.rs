//! Inserts rows by `COPY`, in its binary format. That takes the server less than half as long as `INSERT`.

use std::slice::Chunks;

use sqlx::PgConnection;

use super::dialect::escaped;
use crate::Result;
use crate::sql::Cell;

/// The format's signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NULL: i32 = -1;
const END: i16 = -1;

/// Each has the number by which PostgreSQL knows it.
#[derive(Clone, Copy)]
pub enum ItemType {
    Integer = 20,
    Text = 25,
}

pub async fn copy(connection: &mut PgConnection, table: &'static str, rows: Chunks<'_, Cell>) -> Result<()> {
    let mut data = HEADER.to_vec();
    for row in rows {
        data.extend((row.len() as i16).to_be_bytes());
        row.iter().for_each(|cell| push_field(&mut data, cell));
    }
    data.extend(END.to_be_bytes());

    let mut copying = connection.copy_in_raw(&format!("COPY {table} FROM STDIN (FORMAT binary)")).await?;
    copying.send(data).await?;
    copying.finish().await?;
    Ok(())
}

/// The cell of a column that has an array in each row. It can only be copied.
pub fn array<'a>(item_type: ItemType, items: impl ExactSizeIterator<Item = &'a Cell>) -> Cell {
    let (dimensions, flags, first_index) = (1, 0, 1);
    let header = [dimensions, flags, item_type as i32, items.len() as i32, first_index];
    let mut data = header.map(i32::to_be_bytes).as_flattened().to_vec();
    items.for_each(|item| push_field(&mut data, item));
    data.into()
}

fn push_field(data: &mut Vec<u8>, cell: &Cell) {
    let mut push = |bytes: &[u8]| {
        data.extend((bytes.len() as i32).to_be_bytes());
        data.extend(bytes);
    };
    match cell {
        Cell::Integer(Some(number)) => push(&number.to_be_bytes()),
        Cell::Text(Some(text)) => push(escaped(text).as_bytes()),
        Cell::Bytes(bytes) => push(bytes),
        Cell::Integer(None) | Cell::Text(None) => data.extend(NULL.to_be_bytes()),
    }
}
