//! Each VM as it last was, and its tags, lineage, lanes and timeline.
//!
//! SQLite has a table for each of those lists. In PostgreSQL a row costs ten times as much, so they are arrays in the VM's own.

use explain::{Biography, biography};
use model::{Time, VmId};

use crate::Result;
use crate::database::{Dialect, Transaction, array_literal};
use crate::fetch::{Fetcher, Purpose};
use crate::sql::{Bulk, Cell, Sql};
use crate::tables::entities::EntityId;
use crate::tables::search;

/// SQLite's table for each list, and how many columns an item has.
const LISTS: [(&str, usize); 4] = [("vm_tags", 2), ("vm_lineage", 4), ("vm_lanes", 5), ("vm_events", 6)];

const INSERT_WITH_ARRAYS: &str = "INSERT INTO vm_details
    SELECT column1, column2, column3, column4, column5, column6, column7, column8, column9, column10,
        column11::text[], column12::text[],
        column13::integer[], column14::text[], column15::text[], column16::text[],
        column17::text[], column18::text[], column19::text[], column20::bigint[], column21::bigint[],
        column22::bigint[], column23::text[], column24::text[], column25::text[], column26::text[], column27::text[]
    FROM (";

pub struct Details {
    outdated: Vec<EntityId>,
    vms: Vec<VmCells>,
}

struct VmCells {
    own: Vec<Cell>,
    /// The rows of each of [`LISTS`], one after the other.
    lists: [Vec<Cell>; 4],
}

impl Details {
    pub async fn load(transaction: &Transaction, fetcher: &Fetcher, vms: Vec<(EntityId, VmId)>) -> Result<Self> {
        let (outdated, dialect) = (vms.iter().map(|&(id, _)| id).collect(), transaction.dialect);
        let mut tasks = fetcher.batch(Default::default());
        for (id, vm) in vms {
            tasks.add(|loader| async move {
                biography(&loader, &vm).await.map(|biography| VmCells::new(id, biography).for_dialect(dialect))
            });
        }
        Ok(Self {
            outdated,
            vms: fetcher.run(transaction, Purpose::Showing, tasks).await?.into_iter().flatten().collect(),
        })
    }

    pub async fn write(mut self, transaction: &Transaction) -> Result<()> {
        let delete =
            |table| Sql::new("DELETE FROM ").text(table).text(" WHERE entity").with_keys(self.outdated.iter().copied());
        delete("vm_details").run(transaction).await?;
        let width = self.vms.first().map_or(1, |vm| vm.own.len());
        let own = Bulk::Rows { width, cells: self.vms.iter_mut().flat_map(|vm| vm.own.drain(..)).collect() };
        if transaction.dialect == Dialect::Postgres {
            return Sql::new(INSERT_WITH_ARRAYS).with_bulk(own).text(") AS given").run(transaction).await;
        }
        Sql::new("INSERT INTO vm_details").with_bulk(own).run(transaction).await?;
        for (list, (table, width)) in LISTS.into_iter().enumerate() {
            delete(table).run(transaction).await?;
            let cells = self.vms.iter_mut().flat_map(|vm| vm.lists[list].drain(..)).collect();
            Sql::new("INSERT INTO ")
                .text(table)
                .with_bulk(Bulk::Rows { width: width + 2, cells })
                .run(transaction)
                .await?;
        }
        Ok(())
    }
}

impl VmCells {
    fn new(id: EntityId, Biography { vm, lineage, bars, timeline }: Biography) -> Self {
        let time = |time: Option<Time>| Cell::from(time.unwrap_or(Time::MAX));
        let own = vec![
            id.into(),
            text(vm.name),
            text(vm.region),
            text(vm.instance_type),
            vm.state.to_string().into(),
            time(vm.launched_at),
            text(vm.launched_by),
            time(vm.ended_at),
            text(vm.ended_by),
            search::normalised(&vm.aliases.join(" ")).into(),
        ];
        let tags = vm.tags.into_iter().flat_map(|(key, value)| [text(key), text(value)]);
        let lineage = lineage.into_iter().flat_map(|step| {
            [i64::from(step.tier).into(), text(step.kind), text(step.name), step.basis.to_string().into()]
        });
        let lanes = bars.into_iter().flat_map(|bar| {
            [bar.kind.to_string().into(), text(bar.lane), text(bar.label), bar.span.from.into(), bar.span.until.into()]
        });
        let events = timeline.into_iter().flat_map(|line| {
            [line.at.into(), text(line.kind), text(line.subject), text(line.text), text(line.by), text(line.event)]
        });
        Self { own, lists: [tags.collect(), lineage.collect(), lanes.collect(), events.collect()] }
    }

    /// Gives each item its VM and its position, or else moves each list's columns into the VM's own row.
    fn for_dialect(mut self, dialect: Dialect) -> Self {
        for (list, (_, width)) in self.lists.iter_mut().zip(LISTS) {
            let cells = std::mem::take(list);
            match dialect {
                Dialect::Sqlite => {
                    for (position, item) in cells.chunks(width).enumerate() {
                        list.extend([self.own[0].clone(), position.into()].into_iter().chain(item.iter().cloned()));
                    }
                }
                Dialect::Postgres => self
                    .own
                    .extend((0..width).map(|column| array_literal(cells.iter().skip(column).step_by(width).cloned()))),
            }
        }
        self
    }
}

/// A tag can hold a NUL, and SQL's text cannot.
fn text(text: impl Into<Option<String>>) -> Cell {
    text.into().map(|text| if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }).into()
}
