//! Changes to a table of integers, gathered so that they are made in the order of its key.

use crate::Result;
use crate::database::Transaction;
use crate::sorter::{Sorted, SortedRuns, SpillFolder, numbers, ordered, summed};
use crate::sql::{Cell, Sql};
use crate::threads::blocking;

const ROWS_IN_MEMORY: usize = 1 << 18;
const ROWS_AT_ONCE: usize = 8192;

pub struct RowCounts<const WIDTH: usize> {
    recent: Counts<WIDTH>,
    /// What `recent` has had no room for.
    earlier: SortedRuns,
}

pub enum SortedCounts<const WIDTH: usize> {
    InMemory(std::vec::IntoIter<([i64; WIDTH], i64)>),
    Merged(Sorted),
}

/// Rows, each with how many more times it was added than taken away. That is never zero.
pub type Counts<const WIDTH: usize> = Vec<([i64; WIDTH], i64)>;

impl<const WIDTH: usize> RowCounts<WIDTH> {
    pub fn new(folder: &SpillFolder) -> Self {
        Self { recent: Vec::new(), earlier: SortedRuns::new(folder) }
    }

    pub fn add(&mut self, row: [i64; WIDTH], times: i64) -> Result<()> {
        self.recent.push((row, times));
        if self.recent.len() == ROWS_IN_MEMORY { self.spill() } else { Ok(()) }
    }

    /// It is then empty again.
    pub async fn take(&mut self) -> Result<SortedCounts<WIDTH>> {
        if self.earlier.is_empty() {
            let recent = std::mem::take(&mut self.recent);
            let sorted =
                if recent.len() > ROWS_AT_ONCE { blocking(|| Ok(summed(recent))).await? } else { summed(recent) };
            return Ok(SortedCounts::InMemory(sorted.into_iter()));
        }
        self.spill()?;
        self.earlier.take().map(SortedCounts::Merged)
    }

    fn spill(&mut self) -> Result<()> {
        let recent = summed(std::mem::take(&mut self.recent)).into_iter();
        self.earlier.add(recent.map(|(row, times)| (ordered(row).concat(), times.to_be_bytes())))
    }
}

impl<const WIDTH: usize> SortedCounts<WIDTH> {
    pub fn chunk(&mut self) -> Result<Option<Counts<WIDTH>>> {
        match self {
            Self::InMemory(rows) => Ok((rows.len() > 0).then(|| rows.take(ROWS_AT_ONCE).collect())),
            Self::Merged(sorted) => {
                let sum = |times: &[u8]| times.as_chunks().0.iter().copied().map(i64::from_be_bytes).sum();
                Ok(sorted.chunk(ROWS_AT_ONCE, |row, times| Ok((numbers(row), sum(times))))?.map(summed))
            }
        }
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
    Sql::insert(table, rows(1)).run(transaction).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn rows_cancel_out_whether_or_not_they_fit_in_memory() {
        let folder = tempfile::tempdir().unwrap();
        for size in [10, ROWS_IN_MEMORY as i64] {
            let mut counts = RowCounts::new(&SpillFolder(folder.path().into()));
            (0..size).for_each(|number| counts.add([-number, 7], 1).unwrap());
            (2..size).chain([0, 0]).for_each(|number| counts.add([-number, 7], -1).unwrap());
            let mut sorted = counts.take().await.unwrap();
            let all: Counts<2> = std::iter::from_fn(|| sorted.chunk().unwrap()).flatten().collect();
            assert_eq!(all, [([-1, 7], 1), ([0, 7], -1)]);
        }
    }
}
