//! Turns listings into deltas on their members.
//!
//! A delta says how a subject differs from the listing before. So a listing that comes late, or is retracted, changes only
//! its own deltas and those of the listing after it, and a poll that finds nothing new changes none.

use std::collections::{BTreeMap, BTreeSet};

use model::listing::{Series, differences, is_discontinuous};
use model::{Subject, Time};

use crate::Result;
use crate::database::Transaction;
use crate::tables::event_id::EventId;
use crate::tables::events::{Delta, DeltaChange};
use crate::tables::listing_times::TimeChanges;
use crate::tables::listings::MergedListing;
use crate::tables::manifests::{self, Difference};

/// A listing whose members differ from those of the one before it.
#[derive(PartialEq)]
struct Transition<'a> {
    before: &'a [EventId],
    after: &'a [EventId],
    recorded_at: Time,
}

/// Tells `change` what must be done to each subject's deltas, if a span of the series has the `new` listings in place of
/// the `old`. Both begin with the same listing, unless the span is at the start of the series.
pub async fn reconcile(
    transaction: &Transaction,
    series: &Series,
    [old, new]: [&[MergedListing]; 2],
    mut change: impl FnMut(Subject, DeltaChange) -> Result<()> + Send,
) -> Result<()> {
    let (old, new) = (transitions(old), transitions(new));
    let times: BTreeSet<Time> = old.keys().chain(new.keys()).copied().collect();
    for at in times {
        if old.get(&at) == new.get(&at) {
            continue;
        }
        let mut was = deltas(transaction, series, old.get(&at)).await?;
        for (subject, delta) in deltas(transaction, series, new.get(&at)).await? {
            if was.remove(&subject).as_ref() != Some(&delta) {
                change(subject, DeltaChange { series: series.clone(), at, delta: Some(delta) })?;
            }
        }
        was.into_keys()
            .try_for_each(|subject| change(subject, DeltaChange { series: series.clone(), at, delta: None }))?;
    }
    Ok(())
}

pub fn time_changes([old, new]: [&[MergedListing]; 2]) -> TimeChanges {
    let mut was: BTreeMap<Time, _> = old.iter().map(|listing| (listing.time.at, listing.time)).collect();
    let changed = new.iter().map(|listing| listing.time).filter(|time| was.remove(&time.at) != Some(*time));
    let mut changes: TimeChanges = changed.map(|time| (time.at, Some(time))).collect();
    changes.extend(was.into_keys().map(|at| (at, None)));
    changes
}

fn transitions(listings: &[MergedListing]) -> BTreeMap<Time, Transition<'_>> {
    let (mut found, mut before) = (BTreeMap::new(), &[][..]);
    for MergedListing { time, manifests } in listings {
        if manifests != before {
            found.insert(time.at, Transition { before, after: manifests, recorded_at: time.recorded_at });
        }
        before = manifests;
    }
    found
}

async fn deltas(
    transaction: &Transaction,
    series: &Series,
    transition: Option<&Transition<'_>>,
) -> Result<BTreeMap<Subject, Delta>> {
    let Some(&Transition { before, after, recorded_at }) = transition else { return Ok(BTreeMap::new()) };
    let Difference { before, after, is_any_left_out } = manifests::difference(transaction, before, after).await?;
    let delta = |sighting: Option<&str>| Delta { sighting: sighting.map(EventId::from), recorded_at };
    let changed =
        differences(&before, &after).into_iter().map(|(subject, sighting)| (subject.clone(), delta(sighting)));
    let is_of_another_place = !is_any_left_out && is_discontinuous(series, &before, &after);
    Ok(changed.chain(is_of_another_place.then(|| (Subject::Scope(series.scope.clone()), delta(None)))).collect())
}
