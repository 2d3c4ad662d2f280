//! Events that are ready to be appended. Encoding is most of the work, so callers can spread it over threads.

use model::footprint;
use prost::Message;
use prost::encoding::{self, WireType};
use proto::{Event, Events};

use crate::schema::schema_of;

/// The number of `events` in an `Events`, and of `evidence` in an `Event`.
const EVENTS: u32 = 1;
const EVIDENCE: u32 = 10;

/// Larger batches compress better, and smaller ones are quicker to find one event in.
const MOST_EVENTS: usize = 2048;
const MOST_FOOTPRINT: usize = 8 << 20;

#[derive(Default)]
pub struct EncodedBatch {
    /// An `Events`, less their evidence.
    pub(crate) bodies: Vec<u8>,
    /// For each of them, an `Evidence` after its length. It is apart because folding never reads it.
    pub(crate) evidence: Vec<u8>,
    entries: Vec<BatchEntry>,
    /// Of its events, once they are decoded again.
    footprint: usize,
}

struct BatchEntry {
    subject: String,
    is_restored: bool,
    schema: u32,
    body: std::ops::Range<usize>,
    evidence: std::ops::Range<usize>,
}

/// One whole event.
pub(crate) struct EncodedEvent<'a> {
    pub subject: &'a str,
    /// It has its own `recorded_at`.
    pub is_restored: bool,
    pub schema: u32,
    pub bytes: Vec<u8>,
}

impl EncodedBatch {
    /// An event that has a `recorded_at` keeps it.
    pub fn push(&mut self, mut event: Event) {
        self.footprint += footprint::of_event(&event);
        let (evidence, evidence_start) = (event.evidence.take().unwrap_or_default(), self.evidence.len());
        encoding::encode_varint(evidence.encoded_len() as u64, &mut self.evidence);
        evidence.encode_raw(&mut self.evidence);

        encoding::encode_key(EVENTS, WireType::LengthDelimited, &mut self.bodies);
        encoding::encode_varint(event.encoded_len() as u64, &mut self.bodies);
        let body_start = self.bodies.len();
        event.encode_raw(&mut self.bodies);

        self.entries.push(BatchEntry {
            is_restored: event.recorded_at.is_some(),
            schema: schema_of(&event),
            subject: event.subject,
            body: body_start..self.bodies.len(),
            evidence: evidence_start..self.evidence.len(),
        });
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= MOST_EVENTS || self.footprint >= MOST_FOOTPRINT
    }

    /// How many bytes it takes.
    pub fn size(&self) -> usize {
        let subjects: usize = self.entries.iter().map(|entry| size_of::<BatchEntry>() + entry.subject.len()).sum();
        self.bodies.capacity() + self.evidence.capacity() + subjects
    }

    /// As many as the events fill.
    pub fn all_of(events: Vec<Event>) -> Vec<Self> {
        let mut batches = Vec::new();
        events.into_iter().for_each(|event| Self::push_onto(&mut batches, event));
        batches
    }

    /// Adds the event to the last of the batches, or to a new one if that is full.
    pub fn push_onto(batches: &mut Vec<Self>, event: Event) {
        match batches.last_mut().filter(|last| !last.is_full()) {
            Some(last) => last.push(event),
            None => batches.push(Self::from_iter([event])),
        }
    }

    /// Leaves it empty, with room for as much again.
    pub fn take(&mut self) -> Self {
        let [bodies, evidence] = [&self.bodies, &self.evidence].map(|bytes| Vec::with_capacity(bytes.len() * 9 / 8));
        std::mem::replace(self, Self { bodies, evidence, ..Self::default() })
    }

    pub(crate) fn encoded(&self) -> impl Iterator<Item = EncodedEvent<'_>> {
        self.entries.iter().map(|BatchEntry { subject, is_restored, schema, body, evidence }| {
            let (body, evidence) = (&self.bodies[body.clone()], &self.evidence[evidence.clone()]);
            let mut bytes = Vec::with_capacity(body.len() + 1 + evidence.len());
            bytes.extend(body);
            if evidence != [0] {
                encoding::encode_key(EVIDENCE, WireType::LengthDelimited, &mut bytes);
                bytes.extend(evidence);
            }
            EncodedEvent { subject, is_restored: *is_restored, schema: *schema, bytes }
        })
    }

    /// The events of an encoded batch's `bodies`.
    pub(crate) fn decode(bodies: &[u8]) -> Result<Vec<Event>, prost::DecodeError> {
        Ok(Events::decode(bodies)?.events)
    }
}

impl FromIterator<Event> for EncodedBatch {
    fn from_iter<T: IntoIterator<Item = Event>>(events: T) -> Self {
        let mut encoded = Self::default();
        events.into_iter().for_each(|event| encoded.push(event));
        encoded
    }
}
