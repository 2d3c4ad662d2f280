//! Puts each event where it belongs. Duplicates fall out here.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ledger::{Carrier, Subject, Time, event};
use log::{Block, Unreadable};
use prost::Message;
use proto::{Change, Event};

use super::{Desk, bookkeeping, deferred, listings};
use crate::Result;
use crate::encoding;
use crate::sql::{Cell, Sql};

/// What this step has seen of one batch.
struct Receipt {
    recorded_at: Time,
    source: String,
    newest_at: Time,
    events: i64,
    duplicates: i64,
    subjects: Vec<Subject>,
}

pub async fn file(desk: &mut Desk<'_>, blocks: Vec<Block>, now: Time) -> Result<()> {
    let retracted = retract(desk, &blocks).await?;
    let mut receipts: BTreeMap<String, Receipt> = BTreeMap::new();
    let mut by_subject: HashMap<Subject, Vec<(Event, Carrier)>> = HashMap::new();
    let (mut shared, mut not_yet) = (Vec::new(), Vec::new());

    for Block { position, events } in blocks {
        let position = i64::from(position);
        for mut event in events {
            if event::is_shared(&event) {
                let said =
                    Event { source: String::new(), batch: String::new(), recorded_at: None, evidence: None, ..event };
                shared.push([said.id.as_str().into(), position.into(), said.encode_to_vec().into()]);
                continue;
            }
            if event::is_bookkeeping(&event) {
                bookkeeping::file(desk.transaction, event).await?;
                continue;
            }
            if matches!(event.change, None | Some(Change::Retracted(_))) || retracted.contains(&event.batch) {
                continue;
            }
            let receipt = receipts.entry(event.batch.clone()).or_insert_with(|| Receipt::new(&event));
            receipt.note(&event);
            if deferred::was_ahead(&event) {
                deferred::distrust(&mut event);
                if event::time(&event) > now {
                    not_yet.push(deferred::row(event, position));
                    continue;
                }
            }
            if let Some(Change::Listing(listing)) = &event.change {
                receipt.count(listings::enqueue(desk, &event, listing, position).await?);
            } else {
                let subject = Subject::from(std::mem::take(&mut event.subject));
                let carrier = Carrier { batch: std::mem::take(&mut event.batch), position };
                let filed = by_subject.entry(subject.clone()).or_default();
                if filed.last().is_none_or(|(_, last)| last.batch != carrier.batch) {
                    receipt.subjects.push(subject);
                }
                filed.push((event, carrier));
            }
        }
    }

    desk.transaction.for_rows("INSERT INTO shared (id, position, event)", shared, " ON CONFLICT DO NOTHING").await?;
    deferred::keep(desk.transaction, not_yet).await?;

    let mut by_subject = Vec::from_iter(by_subject);
    by_subject.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    desk.amend(by_subject, |dossier, events| {
        for (event, carrier) in events {
            let receipt = receipts.get_mut(&carrier.batch);
            let is_new = dossier.add(event, carrier);
            receipt.into_iter().for_each(|receipt| receipt.count(is_new));
        }
    })
    .await?;
    keep(desk, receipts).await
}

/// Keeps each message that is no event as a batch without events, so that it shows until it is retracted.
pub async fn set_aside(desk: &mut Desk<'_>, unreadable: Vec<Unreadable>) -> Result<()> {
    let row = |Unreadable { batch, recorded_at: at, problem }| {
        [batch.into(), at.into(), "unreadable".into(), at.into(), 0.into(), 0.into(), problem.into()]
    };
    desk.transaction.for_rows("INSERT INTO batches", unreadable.into_iter().map(row).collect(), "").await.map(drop)
}

/// Carries out the retractions among the events, and returns those of their batches that have ever been retracted.
async fn retract(desk: &mut Desk<'_>, blocks: &[Block]) -> Result<HashSet<String>> {
    let events = || blocks.iter().flat_map(|block| &block.events);
    for retraction in events().filter(|event| matches!(event.change, Some(Change::Retracted(_)))) {
        let batch = Subject::from(retraction.subject.as_str()).local().to_owned();
        desk.transaction
            .for_rows("INSERT INTO retracted (batch)", vec![[batch.as_str().into()]], " ON CONFLICT DO NOTHING")
            .await?;
        let carried =
            Sql::new("DELETE FROM carried").with(" WHERE batch = ", batch.as_str()).text(" RETURNING subjects");
        for row in carried.rows(desk.transaction).await? {
            let subjects =
                encoding::decode::<Vec<Subject>>(row.bytes(0)?)?.into_iter().map(|subject| (subject, ())).collect();
            desk.amend(subjects, |dossier, ()| dossier.retract(&batch)).await?;
        }
        listings::retract(desk, &batch).await?;
        deferred::retract(desk.transaction, &batch).await?;
    }

    let batches: BTreeSet<&str> = events().map(|event| event.batch.as_str()).collect();
    let batches = batches.into_iter().map(Cell::from).collect();
    let retracted = desk.transaction.for_keys("SELECT batch FROM retracted WHERE batch", batches).await?;
    retracted.iter().map(|row| row.text(0)).collect()
}

async fn keep(desk: &mut Desk<'_>, receipts: BTreeMap<String, Receipt>) -> Result<()> {
    let (mut batches, mut carried) = (Vec::new(), Vec::new());
    for (batch, Receipt { recorded_at, source, newest_at, events, duplicates, subjects }) in receipts {
        if !subjects.is_empty() {
            carried.push([batch.as_str().into(), encoding::encode(&subjects)?.into()]);
        }
        batches.push([
            batch.into(),
            recorded_at.into(),
            source.into(),
            newest_at.into(),
            events.into(),
            duplicates.into(),
        ]);
    }
    let add_up = " ON CONFLICT (batch) DO UPDATE SET
        events = batches.events + excluded.events,
        duplicates = batches.duplicates + excluded.duplicates,
        recorded_at = CASE WHEN excluded.recorded_at < batches.recorded_at THEN excluded.recorded_at ELSE batches.recorded_at END,
        source = CASE WHEN excluded.source < batches.source THEN excluded.source ELSE batches.source END,
        newest_at = CASE WHEN excluded.newest_at > batches.newest_at THEN excluded.newest_at ELSE batches.newest_at END";
    desk.transaction
        .for_rows("INSERT INTO batches (batch, recorded_at, source, newest_at, events, duplicates)", batches, add_up)
        .await?;
    desk.transaction.for_rows("INSERT INTO carried (batch, subjects)", carried, "").await?;
    Ok(())
}

impl Receipt {
    fn new(first: &Event) -> Self {
        Self {
            recorded_at: Time::NEVER,
            source: first.source.clone(),
            newest_at: Time::DAWN,
            events: 0,
            duplicates: 0,
            subjects: Vec::new(),
        }
    }

    /// Whichever partition's events come first, it ends the same.
    fn note(&mut self, event: &Event) {
        self.recorded_at = self.recorded_at.min(event.recorded_at.map_or(Time::DAWN, Time::from));
        self.newest_at = self.newest_at.max(event::time(event));
        if event.source < self.source {
            self.source.clone_from(&event.source);
        }
    }

    fn count(&mut self, is_new: bool) {
        *if is_new { &mut self.events } else { &mut self.duplicates } += 1;
    }
}
