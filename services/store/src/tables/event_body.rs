//! What an event says, less the texts that it has in common with others.

use std::collections::BTreeMap;
use std::mem::{swap, take};

use engine::index::Key;
use prost::Message;
use proto::sighted::What;
use proto::{Change, CloudResource, Event, Resource, Sighted, StateChanged, Terminated, Vm};
use serde::{Deserialize, Serialize};

use super::terms::Terms;
use crate::{Error, Result, encoding};

type Tags = BTreeMap<String, String>;
/// A record's common fields, and the keys of its tags.
type Template<'a> = (Vec<&'a str>, Vec<&'a str>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EventBody {
    /// The term with its source, its scope, its actor and its place, as an `Event`.
    context: Key,
    /// The term with its [`Template`], if it has a record or tags.
    template: Option<Key>,
    #[serde(with = "serde_bytes")]
    tag_values: Vec<u8>,
    /// An `Event`.
    #[serde(with = "serde_bytes")]
    rest: Vec<u8>,
}

impl EventBody {
    /// It leaves out the event's id, subject and time. The event is only taken apart for the moment.
    pub fn of(event: &mut Event, terms: &mut Terms) -> Result<Self> {
        let heading = (take(&mut event.id), take(&mut event.subject), event.occurred_at.take());

        let record =
            record_fields(event).map(|(fields, tags)| (Vec::from_iter(fields.into_iter().map(take)), take(tags)));

        let mut context = Event::default();
        swap_context(event, &mut context);
        let mut body = Self {
            context: terms.add_bytes(&context.encode_to_vec()),
            template: None,
            tag_values: Vec::new(),
            rest: event.encode_to_vec(),
        };
        swap_context(event, &mut context);
        if let Some((texts, tags)) = record {
            body.template = Some(terms.add(&(&texts, Vec::from_iter(tags.keys())))?);
            body.tag_values = encoding::encode(&Vec::from_iter(tags.values()))?;
            fill_record(event, texts, tags);
        }

        (event.id, event.subject, event.occurred_at) = heading;
        Ok(body)
    }

    /// It lacks its id, subject and time.
    pub fn to_event(&self, terms: &Terms) -> Result<Event> {
        let mut event = Event::decode(terms.bytes(self.context)?).map_err(Error::damaged)?;
        event.merge(self.rest.as_slice()).map_err(Error::damaged)?;
        if let Some(template) = self.template {
            let (texts, keys): Template = terms.get(template)?;
            let values: Vec<String> = encoding::decode(&self.tag_values)?;
            fill_record(&mut event, texts, keys.into_iter().map(String::from).zip(values).collect());
        }
        Ok(event)
    }

    pub fn terms(&self) -> impl Iterator<Item = Key> {
        self.template.into_iter().chain([self.context])
    }

    /// Whether the two are the same, but for the values of tags that do not `matter`.
    pub fn is_like(&self, other: &Self, terms: &Terms, matters: impl Fn(&str) -> bool) -> Result<bool> {
        let is_same_otherwise =
            (self.context, self.template, &self.rest) == (other.context, other.template, &other.rest);
        let Some(template) = self.template.filter(|_| is_same_otherwise) else { return Ok(is_same_otherwise) };
        let (_, keys): Template = terms.get(template)?;
        let (values, others): (Vec<&str>, Vec<&str>) =
            (encoding::decode(&self.tag_values)?, encoding::decode(&other.tag_values)?);
        Ok(keys
            .into_iter()
            .zip(values.into_iter().zip(others))
            .all(|(key, (value, other))| value == other || !matters(key)))
    }
}

fn swap_context(one: &mut Event, other: &mut Event) {
    swap(&mut one.source, &mut other.source);
    swap(&mut one.scope, &mut other.scope);
    swap(&mut one.actor, &mut other.actor);
    swap(&mut one.place, &mut other.place);
}

fn record_fields(event: &mut Event) -> Option<(Vec<&mut String>, &mut Tags)> {
    let network = event.place.iter_mut().map(|place| &mut place.network);
    match event.change.as_mut()? {
        Change::Allocated(vm)
        | Change::StateChanged(StateChanged { vm: Some(vm), .. })
        | Change::Terminated(Terminated { vm: Some(vm), .. })
        | Change::Sighted(Sighted { what: Some(What::Vm(vm)) }) => {
            let Vm { instance_type, key_name, owner, image, tags, .. } = &mut **vm;
            Some(([instance_type, key_name, owner, image].into_iter().chain(network).collect(), tags))
        }
        Change::Claimed(record) | Change::Sighted(Sighted { what: Some(What::Resource(record)) }) => {
            let Resource { api_group, kind, namespace, phase, cluster_id, infrastructure_kind, labels, .. } =
                &mut **record;
            Some((vec![api_group, kind, namespace, phase, cluster_id, infrastructure_kind], labels))
        }
        Change::Sighted(Sighted { what: Some(What::CloudResource(record)) }) => {
            let CloudResource { state, resource_type, tags, .. } = &mut **record;
            Some(([state, resource_type].into_iter().chain(network).collect(), tags))
        }
        Change::Tagged(tagged) => Some((Vec::new(), &mut tagged.tags)),
        _ => None,
    }
}

fn fill_record(event: &mut Event, texts: Vec<impl Into<String>>, tags: Tags) {
    if let Some((fields, own_tags)) = record_fields(event) {
        fields.into_iter().zip(texts).for_each(|(field, text)| *field = text.into());
        *own_tags = tags;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(name: &str, seen: &str) -> Event {
        let tags = [("Name", name), ("seen", seen)].map(|(key, value)| (key.into(), value.into())).into();
        Event {
            source: "cloudtrail".into(),
            place: Some(proto::Place { region: "west".into(), ..Default::default() }),
            change: Some(Change::Allocated(
                Vm { tags, image: "ami-1".into(), host: "h".into(), ..Vm::default() }.into(),
            )),
            ..Event::default()
        }
    }

    #[test]
    fn events_come_back_whole_and_share_their_terms() {
        let mut terms = Terms::default();
        for name in ["web-1", "web-2", ""] {
            let mut event = launch(name, "today");
            let body = EventBody::of(&mut event, &mut terms).unwrap();
            assert_eq!([body.to_event(&terms).unwrap(), event], [launch(name, "today"), launch(name, "today")]);
        }
        assert_eq!(terms.0.len(), 2);
    }

    #[test]
    fn only_the_tags_that_matter_tell_two_bodies_apart() {
        let mut terms = Terms::default();
        let [first, later, renamed] = [("web", "monday"), ("web", "tuesday"), ("db", "monday")]
            .map(|(name, seen)| EventBody::of(&mut launch(name, seen), &mut terms).unwrap());
        assert!(first.is_like(&later, &terms, |key| key == "Name").unwrap());
        assert!(!first.is_like(&renamed, &terms, |key| key == "Name").unwrap());
    }
}
