//! What the parts of bills say of each resource.

use engine::index::Key;
use model::{Time, bill};
use proto::Charges;

use crate::Result;
use crate::database::Transaction;
use crate::sorter::{Sorter, SpillFolder};
use crate::sql::{Cell, Sql};

const MEMORY: usize = 8 << 20;
const ROWS_AT_ONCE: usize = 8192;

pub fn resource_key(resource: &str) -> Key {
    Key::of_bytes(resource.as_bytes())
}

/// They are sorted first, since a part has one day of many resources, and the table the other way round.
pub struct NewCharges(Sorter);

impl NewCharges {
    pub fn new(folder: &SpillFolder) -> Self {
        Self(Sorter::new(folder, MEMORY))
    }

    pub fn add(&mut self, id: &str, Charges { day, charges }: &Charges) -> Result<()> {
        let (day, part) = (day.map_or(Time::MIN, Time::from).millis(), bill::part_key(id).cast_signed());
        for charge in charges {
            let key = [resource_key(&charge.resource).0, day, part].map(i64::to_be_bytes);
            self.0
                .insert(key.as_flattened(), [charge.nanos, charge.hours.into()].map(i64::to_be_bytes).as_flattened())?;
        }
        Ok(())
    }

    pub async fn write(&mut self, transaction: &Transaction) -> Result<()> {
        // A part that came twice has its value twice.
        let row = |key: &[u8], values: &[u8]| {
            let mut numbers =
                key.as_chunks().0.iter().chain(values.as_chunks().0).map(|&bytes| i64::from_be_bytes(bytes));
            Ok([(); 5].map(|()| Cell::from(numbers.next().unwrap_or_default())))
        };
        let mut sorted = self.0.take().await?;
        while let Some(rows) = sorted.chunk(ROWS_AT_ONCE, row)? {
            Sql::insert("charges", rows).text(" ON CONFLICT DO NOTHING").run(transaction).await?;
        }
        Ok(())
    }
}
