//! Each VM as it last was, and its tags, lineage, lanes and timeline.
//!
//! SQLite has a table for each of those lists. In PostgreSQL a row costs ten times as much, so they are arrays in the VM's own.

use engine::load::{Fetched, Loader};
use explain::{Biography, biography};
use model::{Time, VmId};

use crate::Result;
use crate::database::ItemType::{self, Integer, Text};
use crate::database::{Dialect, Row, Transaction, array};
use crate::fetch::{Fetcher, Purpose};
use crate::sql::{Cell, Sql};
use crate::tables::entities::EntityId;
use crate::tables::search;

/// SQLite's table for each list, and the columns of an item.
const LISTS: [(&str, &[ItemType]); 4] = [
    ("vm_tags", &[Text, Text]),
    ("vm_lineage", &[Integer, Text, Text, Text]),
    ("vm_lanes", &[Text, Text, Text, Integer, Integer]),
    ("vm_events", &[Integer, Text, Text, Text, Text, Text]),
];

pub struct VmDetails {
    id: EntityId,
    /// Empty if nothing stands of what was said of it.
    own: Vec<Cell>,
    /// The rows of each of [`LISTS`], one after the other.
    lists: [Vec<Cell>; 4],
}

impl VmDetails {
    pub async fn load(loader: &Loader, id: EntityId, vm: &VmId, dialect: Dialect) -> Self {
        match biography(loader, vm).await {
            Some(biography) => Self::new(id, biography).for_dialect(dialect),
            None => Self { id, own: Vec::new(), lists: Default::default() },
        }
    }

    pub async fn load_all(transaction: &Transaction, fetcher: &Fetcher, ids: Vec<EntityId>) -> Result<Vec<Self>> {
        let select = Sql::new("SELECT entity, name FROM entities WHERE entity").with_keys(ids).text(" ORDER BY entity");
        let read = |row: &Row| Ok((EntityId::of(row)?, row.parsed("name", VmId::parse)?));
        let (mut tasks, dialect) = (fetcher.batch(Fetched::default()), transaction.dialect);
        for (id, vm) in select.map(transaction, read).await? {
            tasks.add(|loader| async move { Self::load(&loader, id, &vm, dialect).await });
        }
        fetcher.run(transaction, Purpose::Showing, tasks).await
    }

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
            vm.kept.map_or(Time::MIN, |kept| kept.until.unwrap_or(Time::MAX)).into(),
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
        Self { id, own, lists: [tags.collect(), lineage.collect(), lanes.collect(), events.collect()] }
    }

    /// Gives each item its VM and its position, or else moves each list's columns into the VM's own row.
    fn for_dialect(mut self, dialect: Dialect) -> Self {
        for (list, (_, columns)) in self.lists.iter_mut().zip(LISTS) {
            let cells = std::mem::take(list);
            match dialect {
                Dialect::Sqlite => {
                    for (position, item) in cells.chunks(columns.len()).enumerate() {
                        list.extend([self.id.into(), position.into()].into_iter().chain(item.iter().cloned()));
                    }
                }
                Dialect::Postgres => {
                    for (column, &item_type) in columns.iter().enumerate() {
                        self.own.push(array(item_type, cells.iter().skip(column).step_by(columns.len())));
                    }
                }
            }
        }
        self
    }
}

/// They take the place of any that those VMs had.
pub async fn write_details(transaction: &Transaction, mut vms: Vec<VmDetails>) -> Result<()> {
    let outdated: Vec<EntityId> = vms.iter().map(|vm| vm.id).collect();
    let delete = |table| Sql::new("DELETE FROM ").text(table).text(" WHERE entity").with_keys(outdated.iter().copied());
    delete("vm_details").run(transaction).await?;
    let Some(width) = vms.iter().map(|vm| vm.own.len().max(1)).max() else { return Ok(()) };
    let cells = vms.iter_mut().flat_map(|vm| vm.own.drain(..)).collect();
    Sql::insert_cells("vm_details", width, cells).run(transaction).await?;
    if transaction.dialect == Dialect::Sqlite {
        for (list, (table, columns)) in LISTS.into_iter().enumerate() {
            delete(table).run(transaction).await?;
            let cells = vms.iter_mut().flat_map(|vm| vm.lists[list].drain(..)).collect();
            Sql::insert_cells(table, columns.len() + 2, cells).run(transaction).await?;
        }
    }
    Ok(())
}

/// A tag can hold a NUL, and SQL's text cannot.
fn text(text: impl Into<Option<String>>) -> Cell {
    text.into().map(|text| if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }).into()
}
