//! Changes to a table of integers, gathered so that they are made in the order of its key.

use crate::Result;
use crate::database::Transaction;
use crate::sorter::{Sorted, Sorter, SpillFolder, numbers, ordered};
use crate::sql::{Cell, Sql};

const MEMORY: usize = 8 << 20;
const ROWS_AT_ONCE: usize = 8192;

pub struct RowCounts<const WIDTH: usize>(Sorter);

pub struct SortedCounts<const WIDTH: usize>(Sorted);

/// Rows, each with how many more times it was added than taken away. That is never zero.
pub type Counts<const WIDTH: usize> = Vec<([i64; WIDTH], i64)>;

impl<const WIDTH: usize> RowCounts<WIDTH> {
    pub fn new(folder: &SpillFolder) -> Self {
        Self(Sorter::new(folder, MEMORY))
    }

    pub fn add(&mut self, row: [i64; WIDTH], times: i8) -> Result<()> {
        self.0.insert(ordered(row).as_flattened(), &times.to_be_bytes())
    }

    /// It is then empty again.
    pub async fn take(&mut self) -> Result<SortedCounts<WIDTH>> {
        self.0.take().await.map(SortedCounts)
    }
}

impl<const WIDTH: usize> SortedCounts<WIDTH> {
    pub fn chunk(&mut self) -> Result<Option<Counts<WIDTH>>> {
        let sum = |times: &[u8]| times.iter().map(|&byte| i64::from(byte.cast_signed())).sum();
        let chunk = self.0.chunk(ROWS_AT_ONCE, |row, times| Ok((numbers(row), sum(times))))?;
        Ok(chunk.map(|chunk| chunk.into_iter().filter(|&(_, count)| count != 0).collect()))
    }
}

/// Inserts the rows that have been added, and deletes those that have been taken away.
pub async fn write<const WIDTH: usize>(
    transaction: &Transaction,
    table: &'static str,
    columns: &'static str,
    counts: &Counts<WIDTH>,
) -> Result<()> {
    let rows = |sign: i64| {
        counts.iter().filter(|(_, count)| count.signum() == sign).map(|(row, _)| row.map(Cell::from)).collect()
    };
    Sql::delete(table, columns, rows(-1)).run(transaction).await?;
    Sql::insert(table, rows(1)).text(" ON CONFLICT DO NOTHING").run(transaction).await
}
