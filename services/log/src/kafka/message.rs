//! An event as a message: its subject is the key, and its protobuf the value. Any producer may have written it.

use model::{Time, event, footprint, validity};
use prost::Message as _;
use proto::Event;
use rdkafka::Message;
use rdkafka::message::{Header, Headers, OwnedHeaders};

use crate::encoded_batch::EncodedEvent;
use crate::{Position, Unreadable, schema};

/// Without this header, the version is 1.
const SCHEMA: &str = "vmledger-schema";
/// The event's own `recorded_at` counts, and not the message's timestamp.
const RESTORED: &str = "vmledger-restored";

pub fn headers(event: &EncodedEvent) -> OwnedHeaders {
    let headers =
        OwnedHeaders::new_with_capacity(2).insert(Header { key: SCHEMA, value: Some(&event.schema.to_string()) });
    if event.is_restored { headers.insert(Header { key: RESTORED, value: Some("") }) } else { headers }
}

pub struct ReceivedMessage {
    pub position: Position,
    pub appended_at: Time,
    pub hash: u64,
    /// In memory.
    pub size: usize,
    pub content: Content,
}

pub enum Content {
    Event(Box<Event>),
    Unreadable(Unreadable),
    /// Of this schema version.
    Newer(u32),
}

impl ReceivedMessage {
    pub fn new(message: &impl Message) -> Self {
        let position = Position { partition: message.partition(), offset: message.offset() };
        let appended_at = Time::from_millis(message.timestamp().to_millis().unwrap_or_default());
        let value = message.payload().unwrap_or_default();
        let stamp = [position.into(), appended_at.millis()].map(i64::to_le_bytes);
        let hash = blake3::Hasher::new().update(stamp.as_flattened()).update(value).finalize();
        let hash = u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]);

        // A message from elsewhere is a batch of its own, so that it can be retracted.
        let batch = || format!("b-{hash:016x}");
        let unreadable = |cause| {
            let problem = format!("{position} was passed over: {cause}");
            Content::Unreadable(Unreadable { batch: batch(), recorded_at: appended_at, problem })
        };
        let content = match version(message) {
            Some(version) if version > schema::LATEST => Content::Newer(version),
            Some(_) => decode(value, appended_at, header(message, RESTORED).is_some(), batch)
                .map_or_else(unreadable, |event| Content::Event(event.into())),
            None => unreadable(format!("its header `{SCHEMA}` is not a number")),
        };
        let size = if let Content::Event(event) = &content { footprint::of_event(event) } else { 0 };
        Self { position, appended_at, hash, size, content }
    }
}

fn version(message: &impl Message) -> Option<u32> {
    header(message, SCHEMA).map_or(Some(1), |text| str::from_utf8(text).ok()?.parse().ok())
}

fn header<'m>(message: &'m impl Message, name: &str) -> Option<&'m [u8]> {
    Some(message.headers()?.iter().find(|header| header.key == name)?.value.unwrap_or_default())
}

fn decode(value: &[u8], appended_at: Time, is_restored: bool, batch: impl Fn() -> String) -> Result<Event, String> {
    let mut event = Event::decode(value).map_err(|error| format!("it is not a vmledger.v1.Event ({error})"))?;
    validity::check(&event).map_err(|invalid| invalid.to_string())?;
    event.recorded_at = event.recorded_at.filter(|_| is_restored).or(Some(appended_at.into()));
    event::fill_in(&mut event, "kafka");
    if event.batch.is_empty() && event::is_retractable(&event) {
        event.batch = batch();
    }
    Ok(event)
}
