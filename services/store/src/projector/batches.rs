//! What each batch has carried. Whichever partition's events come first, it ends the same.

use engine::index::Key;
use foldhash::HashMap;
use log::Unreadable;
use model::{Time, event};
use proto::Event;

use crate::Result;
use crate::database::Transaction;
use crate::sql::{Cell, Sql};
use crate::tables::retractions::batch_key;

/// Past this, they are written before the step ends.
const MOST_IN_MEMORY: usize = 20_000;

const ADD_UP: &str = " ON CONFLICT (batch) DO UPDATE SET
    events = batches.events + excluded.events,
    duplicates = batches.duplicates + excluded.duplicates,
    recorded_at = CASE WHEN excluded.recorded_at < batches.recorded_at THEN excluded.recorded_at ELSE batches.recorded_at END,
    source = CASE WHEN excluded.source < batches.source THEN excluded.source ELSE batches.source END,
    newest_at = CASE WHEN excluded.newest_at > batches.newest_at THEN excluded.newest_at ELSE batches.newest_at END";

/// What has yet to be added to the table.
#[derive(Default)]
pub struct Batches(HashMap<String, Totals>);

struct Totals {
    key: Key,
    recorded_at: Time,
    source: String,
    newest_at: Time,
    events: i64,
    duplicates: i64,
    problem: Option<String>,
}

impl Batches {
    /// Takes in its times and its source, and returns its batch's key. It is counted apart.
    pub fn include(&mut self, event: &Event) -> Key {
        let (recorded_at, at) = (event.recorded_at.map_or(Time::MIN, Time::from), event::time(event));
        match self.0.get_mut(&event.batch) {
            Some(totals) => totals.widen(recorded_at, &event.source, at).key,
            None => {
                self.0
                    .entry(event.batch.clone())
                    .or_insert(Totals::new(&event.batch, recorded_at, &event.source, at))
                    .key
            }
        }
    }

    /// Of a batch that has been included.
    pub fn count(&mut self, batch: &str, is_duplicate: bool) {
        if let Some(totals) = self.0.get_mut(batch) {
            *if is_duplicate { &mut totals.duplicates } else { &mut totals.events } += 1;
        }
    }

    /// A message that is no event is kept as a batch without events, so that it shows until it is retracted.
    pub fn add_unreadable(&mut self, Unreadable { batch, recorded_at, problem }: Unreadable) {
        let totals = Totals { problem: Some(problem), ..Totals::new(&batch, recorded_at, "unreadable", recorded_at) };
        self.0.insert(batch, totals);
    }

    pub fn append(&mut self, others: Self) {
        for (batch, other) in others.0 {
            let add = |totals: &mut Totals| {
                totals.widen(other.recorded_at, &other.source, other.newest_at);
                (totals.events, totals.duplicates) =
                    (totals.events + other.events, totals.duplicates + other.duplicates);
            };
            self.0.entry(batch).and_modify(add).or_insert(other);
        }
    }

    pub async fn write_if_many(&mut self, transaction: &Transaction) -> Result<()> {
        if self.0.len() > MOST_IN_MEMORY { self.write(transaction).await } else { Ok(()) }
    }

    pub async fn write(&mut self, transaction: &Transaction) -> Result<()> {
        let mut all = Vec::from_iter(self.0.drain());
        all.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Sql::insert("batches", all.into_iter().map(row).collect()).text(ADD_UP).run(transaction).await
    }
}

impl Totals {
    fn new(batch: &str, recorded_at: Time, source: &str, newest_at: Time) -> Self {
        Self {
            key: batch_key(batch),
            recorded_at,
            source: source.into(),
            newest_at,
            events: 0,
            duplicates: 0,
            problem: None,
        }
    }

    fn widen(&mut self, recorded_at: Time, source: &str, at: Time) -> &Self {
        (self.recorded_at, self.newest_at) = (self.recorded_at.min(recorded_at), self.newest_at.max(at));
        if *source < *self.source {
            self.source = source.into();
        }
        self
    }
}

fn row(
    (batch, Totals { recorded_at, source, newest_at, events, duplicates, problem, .. }): (String, Totals),
) -> [Cell; 7] {
    [
        batch.into(),
        recorded_at.into(),
        source.into(),
        newest_at.into(),
        events.into(),
        duplicates.into(),
        problem.into(),
    ]
}
