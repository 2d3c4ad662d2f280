//! Looks up the engine's indexes.

use std::collections::BTreeSet;
use std::sync::Arc;

use engine::index::EntryKind;
use engine::load::{Entries, Lookup};
use foldhash::HashMap;
use model::{Recorded, Time};

use super::overlay::{EntryChanges, Overlay};
use crate::database::{Row, Transaction};
use crate::sql::Sql;
use crate::tables::outputs::{Outputs, digest};
use crate::{Result, encoding};

pub async fn load(
    transaction: &Transaction,
    overlay: &Overlay,
    lookups: BTreeSet<Lookup>,
) -> Result<HashMap<Lookup, Arc<Entries>>> {
    let lookups = Vec::from_iter(lookups);
    let mut found: Vec<Entries> = lookups.iter().map(|_| Entries::default()).collect();
    let mut add = |row: &Row, recorded_at: Time, body: Vec<u8>| {
        let entries = &mut found[row.count("lookup")? as usize];
        if recorded_at <= overlay.known_at {
            entries.bodies.push(body);
            entries.recorded = entries.recorded.join(Recorded::at(recorded_at));
        }
        Ok(())
    };

    let (of_ids, of_bodies): (Vec<_>, Vec<_>) =
        lookups.iter().enumerate().partition(|(_, lookup)| lookup.kind == EntryKind::WriterId);
    let of_ids = of_ids.into_iter().map(|(number, lookup)| [number.into(), lookup.key.into()]).collect();
    // `CROSS` keeps SQLite to this order.
    let select = Sql::new("SELECT column1 AS lookup, key, name, first_recorded_at, outputs FROM ").with_table(of_ids);
    let select = select.text(
        " CROSS JOIN index_ids CROSS JOIN entities CROSS JOIN outputs
         WHERE key = column2 AND entities.entity = index_ids.entity AND outputs.entity = index_ids.entity",
    );
    let add_id = |row: &Row| match Outputs::of(row)?.first_recorded_under(row.key("key")?) {
        Some(recorded_at) => add(row, recorded_at, encoding::encode(&row.text("name")?)?),
        None => Ok(()),
    };
    select.for_each(transaction, add_id).await?;

    let row = |(number, &Lookup { key, span, .. }): (usize, &Lookup)| {
        [number.into(), key.into(), span.from.into(), span.until.into()]
    };
    let select = Sql::new("SELECT column1 AS lookup, body, first_recorded_at FROM ")
        .with_table(of_bodies.into_iter().map(row).collect());
    let select = select.text(" CROSS JOIN index_entries WHERE key = column2 AND until > column3 AND since < column4");
    select.for_each(transaction, |row| add(row, row.time("first_recorded_at")?, row.bytes("body")?.into())).await?;

    for (lookup, entries) in lookups.iter().zip(&mut found) {
        if let Some(changes) = overlay.entries.get(&lookup.key) {
            amend(&mut entries.bodies, lookup, changes);
        }
    }
    Ok(lookups
        .into_iter()
        .zip(found)
        .filter(|(_, entries)| !entries.bodies.is_empty())
        .map(|(lookup, entries)| (lookup, entries.into()))
        .collect())
}

fn amend(bodies: &mut Vec<Vec<u8>>, lookup: &Lookup, changes: &EntryChanges) {
    bodies.retain(|body| !changes.contains_key(&digest(lookup.key, body)));
    let added = changes.values().flatten().filter(|(span, _)| span.overlaps(lookup.span));
    bodies.extend(added.map(|(_, body)| body.clone()));
}
