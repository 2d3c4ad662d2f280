//! Turns listings into marks on their members' dossiers.
//!
//! A mark says how a subject differs from the read before. So a read that comes late, or is retracted, changes only its
//! own marks and those of the read after it, and a poll that finds nothing new changes none.

use std::collections::BTreeMap;

use ledger::listing::{Members, Series, differences, is_discontinuous};
use ledger::{Subject, Time, event};
use proto::{Event, Listing};

use super::Desk;
use crate::reads::{is_whole, members, neighbour, read_of, shared, step, step_before};
use crate::sql::{Cell, Sql};
use crate::{Result, STEP};

/// Keeps a listing until it is whole, and tells whether it is new.
pub async fn enqueue(desk: &mut Desk<'_>, event: &Event, listing: &Listing, position: i64) -> Result<bool> {
    let (series, at) = (Series::from(listing), event::time(event));
    let same = Sql::new("SELECT 1 FROM reads")
        .in_series(&series)
        .with(" AND at = ", at)
        .with(" AND event = ", event.id.as_str());
    let is_new = same.rows(desk.transaction).await?.is_empty();
    let grade = i64::from(series.grade());
    let known = [series.scope.as_str().into(), series.kind.as_str().into(), grade.into()];
    desk.transaction.for_rows("INSERT INTO series", vec![known], " ON CONFLICT DO NOTHING").await?;
    let row = [
        series.scope.into(),
        series.kind.into(),
        grade.into(),
        at.into(),
        event.id.as_str().into(),
        event.batch.as_str().into(),
        listing.manifest.as_str().into(),
        listing.members.try_into().unwrap_or(i64::MAX).into(),
        position.into(),
        1.into(),
        listing.watched_since.map_or(Time::NEVER, Time::from).into(),
    ];
    let insert = "INSERT INTO reads (scope, kind, completeness, at, event, batch, manifest, members, position, waiting, watched)";
    desk.transaction.for_rows(insert, vec![row], " ON CONFLICT DO NOTHING").await?;
    Ok(is_new)
}

/// Applies the listings whose manifests and sightings have all arrived.
pub async fn apply_whole(desk: &mut Desk<'_>) -> Result<()> {
    let waiting = Sql::new("SELECT scope, kind, completeness, at, manifest FROM reads WHERE waiting = 1 ORDER BY at");
    for row in waiting.rows(desk.transaction).await? {
        let ((series, at), manifest) = (read_of(&row)?, row.text(4)?);
        if is_whole(desk.transaction, &series, at, &manifest).await? {
            let apply = Sql::new("UPDATE reads SET waiting = 0").in_series(&series).with(" AND manifest = ", manifest);
            change(desk, &series, at, apply).await?;
        }
    }
    Ok(())
}

pub async fn retract(desk: &mut Desk<'_>, batch: &str) -> Result<()> {
    let carried = Sql::new("SELECT scope, kind, completeness, at FROM reads").with(" WHERE batch = ", batch);
    for row in carried.rows(desk.transaction).await? {
        let (series, at) = read_of(&row)?;
        change(desk, &series, at, Sql::new("DELETE FROM reads").in_series(&series).with(" AND batch = ", batch))
            .await?;
    }
    Ok(())
}

/// Runs a statement on the series' reads at one time, and brings the marks into line.
async fn change(desk: &mut Desk<'_>, series: &Series, at: Time, statement: Sql) -> Result<()> {
    let old = step(desk.transaction, series, Some(at)).await?;
    statement.with(" AND at = ", at).rows(desk.transaction).await?;
    let new = step(desk.transaction, series, Some(at)).await?;
    desk.wake_readers(series, at).await?;

    let before = step_before(desk.transaction, series, at).await?;
    let [old, new] = [&old, &new].map(|step| if step.is_empty() { &before } else { step });
    if old == new {
        return Ok(());
    }
    let [was, is, earlier] = [
        members(desk.transaction, old).await?,
        members(desk.transaction, new).await?,
        members(desk.transaction, &before).await?,
    ];
    let scope = Subject::scope(&series.scope);
    let marks = |before, after| marks(series, &scope, before, after);
    remark(desk, series, at, marks(&earlier, &was), marks(&earlier, &is)).await?;

    if let Some(next) = neighbour(desk.transaction, series, " AND at > ", at, " ORDER BY at LIMIT 1").await? {
        let later = step(desk.transaction, series, Some(next)).await?;
        let later = members(desk.transaction, &later).await?;
        remark(desk, series, next, marks(&was, &later), marks(&is, &later)).await?;
    }
    Ok(())
}

type Marks<'a> = BTreeMap<&'a Subject, Option<&'a str>>;

fn marks<'a>(series: &Series, scope: &'a Subject, before: &'a Members, after: &'a Members) -> Marks<'a> {
    let mut marks = differences(before, after);
    if is_discontinuous(series, before, after) {
        marks.insert(scope, None);
    }
    marks
}

async fn remark(desk: &mut Desk<'_>, series: &Series, at: Time, old: Marks<'_>, new: Marks<'_>) -> Result<()> {
    let dropped =
        old.keys().filter(|subject| !new.contains_key(*subject)).map(|&subject| (subject.clone(), ())).collect();
    desk.amend(dropped, |dossier, ()| dossier.unmark(series, at)).await?;

    let changed: Vec<_> = new.into_iter().filter(|(subject, mark)| old.get(subject) != Some(mark)).collect();
    for chunk in changed.chunks(STEP) {
        let mut sightings =
            shared(desk.transaction, chunk.iter().filter_map(|&(_, id)| id).map(Cell::from).collect()).await?;
        let marks =
            chunk.iter().map(|&(subject, id)| (subject.clone(), id.and_then(|id| sightings.remove(id)))).collect();
        desk.amend(marks, |dossier, sighting| dossier.mark(series, at, sighting)).await?;
    }
    Ok(())
}
