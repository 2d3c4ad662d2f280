//! Reads the body of a request one event at a time. All of them at once could take a hundred times its size.

use std::fmt;

use model::validity;
use prost::Message;
use proto::Event;
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::Error;

/// No valid event is longer as JSON, unless it is padded.
const LONGEST: usize = 3 * validity::LARGEST;

#[derive(Clone, Copy)]
pub enum Encoding {
    Json,
    Protobuf,
}

/// It is given each event, or why that is none.
type Take<'a> = dyn FnMut(Result<Event, String>) -> Result<(), Error> + 'a;

pub fn read(body: &[u8], encoding: Encoding, take: &mut Take) -> Result<(), Error> {
    match encoding {
        Encoding::Json => read_json(body, take),
        Encoding::Protobuf => read_protobuf(body, take),
    }
}

/// `vmledger.v1.Events`, with each event still encoded.
#[derive(Message)]
struct EncodedEvents {
    #[prost(bytes = "vec", repeated, tag = "1")]
    events: Vec<Vec<u8>>,
}

fn read_protobuf(mut body: &[u8], take: &mut Take) -> Result<(), Error> {
    let malformed = |error: prost::DecodeError| Error::Malformed(error.to_string());
    let mut decoded = EncodedEvents::default();
    while !body.is_empty() {
        let (field, wire_type) = prost::encoding::decode_key(&mut body).map_err(malformed)?;
        decoded.merge_field(field, wire_type, &mut body, Default::default()).map_err(malformed)?;
        for bytes in decoded.events.drain(..) {
            take(
                within_limit(&bytes).and_then(|()| Event::decode(bytes.as_slice()).map_err(|error| error.to_string())),
            )?;
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    events: Option<&'a RawValue>,
}

fn read_json(body: &[u8], take: &mut Take) -> Result<(), Error> {
    let malformed = |error: serde_json::Error| Error::Malformed(format!("the body is not JSON: {error}"));
    let mut events: &RawValue = serde_json::from_slice(body).map_err(malformed)?;
    if events.get().starts_with('{') {
        events = serde_json::from_str::<Envelope>(events.get()).map_err(malformed)?.events.unwrap_or(events);
    }
    if !events.get().starts_with('[') {
        return take(parse(events));
    }
    serde_json::Deserializer::from_str(events.get()).deserialize_seq(Each(take)).map_err(malformed)?
}

fn parse(event: &RawValue) -> Result<Event, String> {
    within_limit(event.get().as_bytes())?;
    serde_json::from_str(event.get()).map_err(|error| error.to_string())
}

fn within_limit(event: &[u8]) -> Result<(), String> {
    if event.len() > LONGEST { Err(validity::Invalid::TooLarge.to_string()) } else { Ok(()) }
}

struct Each<'t, 'a>(&'t mut Take<'a>);

impl<'de> Visitor<'de> for Each<'_, '_> {
    type Value = Result<(), Error>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<Self::Value, A::Error> {
        let mut taken = Ok(());
        while let Some(event) = events.next_element()? {
            taken = taken.and_then(|()| self.0(parse(event)));
        }
        Ok(taken)
    }
}
