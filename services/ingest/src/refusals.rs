//! What was delivered to a live source and could not be read. It stays a blind spot until it is read or dismissed.

use std::collections::HashMap;
use std::time::Duration;

use model::{Subject, event};
use proto::{Change, Event};
use store::{RefusedDelivery, Store};

use crate::clock::now;
use crate::report::Report;

/// Ingest goes on while the store is down.
const PATIENCE: Duration = Duration::from_millis(500);
const LONGEST_TEXT: usize = 1024;
/// An import can clear the latest so many.
const MOST_CLEARED: usize = 100_000;

/// A file or a message.
#[derive(Clone)]
pub struct DeliveryName {
    pub name: String,
    /// The same however often it is delivered.
    pub id: String,
}

impl DeliveryName {
    /// Its name tells it from any other, also in another folder. A trail's files have such names.
    pub fn unique(name: String) -> Self {
        Self { id: id_of(name.rsplit('/').next().unwrap_or_default().as_bytes()), name }
    }

    /// Only its content tells it from others of the name.
    pub fn of_content(name: String, content: &[u8]) -> Self {
        Self { id: id_of(content), name }
    }
}

fn id_of(identity: &[u8]) -> String {
    format!("r-{}", &event::digest(&[identity])[..16])
}

/// Why some of a delivery was refused, if it was.
pub fn cause_in(report: &Report) -> Option<String> {
    let first = report.errors.first()?;
    let record = first.record.map(|number| format!("record {number}: ")).unwrap_or_default();
    let more = match report.errors.len() as u64 - 1 + report.more_errors {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    Some(format!("{record}{}{more}", first.message))
}

/// What the store has of some deliveries. If it does not answer, that is nothing.
#[derive(Default)]
pub struct EarlierRefusals(HashMap<String, RefusedDelivery>);

impl EarlierRefusals {
    pub async fn of(store: &Store, ids: Vec<&str>) -> Self {
        Self::asking(async { store.snapshot().await?.refusals(ids).await }).await
    }

    pub async fn open(store: &Store) -> Self {
        Self::asking(async { store.snapshot().await?.open_refusals(None, MOST_CLEARED).await }).await
    }

    async fn asking(question: impl Future<Output = store::Result<Vec<RefusedDelivery>>>) -> Self {
        let refusals = tokio::time::timeout(PATIENCE, question).await.ok().and_then(Result::ok).unwrap_or_default();
        Self(refusals.into_iter().map(|refusal| (refusal.id.clone(), refusal)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_dismissed(&self, label: &DeliveryName) -> bool {
        self.0.get(&label.id).is_some_and(|refusal| refusal.is_dismissed)
    }

    /// The event that says it was refused, unless the log has said just that.
    pub fn refusal(&self, source: &str, label: &DeliveryName, cause: &str) -> Option<Event> {
        let is_known = self
            .0
            .get(&label.id)
            .is_some_and(|earlier| earlier.is_dismissed || earlier.cause.as_deref() == Some(shortened(cause)));
        (!is_known).then(|| refusal_event(source, label, cause))
    }

    /// The event that says it has been read, if it had been refused.
    pub fn reading(&self, label: &DeliveryName) -> Option<Event> {
        self.0
            .get(&label.id)
            .filter(|refusal| refusal.is_open())
            .map(|refusal| refusal_event(&refusal.source, label, ""))
    }
}

fn refusal_event(source: &str, DeliveryName { name, id }: &DeliveryName, cause: &str) -> Event {
    let refused = proto::Refused { id: id.clone(), delivery: shortened(name).into(), cause: shortened(cause).into() };
    let mut event = Event {
        subject: Subject::Poller(source.into()).into(),
        occurred_at: Some(now().into()),
        change: Some(Change::Refused(refused)),
        ..Event::default()
    };
    event::fill_in(&mut event, "poller");
    event
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}
