//! The objects of one kind in a live cluster, as a list and then a watch show them.

use std::collections::BTreeMap;

use formats::{Cause, Excerpt, Lenient, Options, Stamp, evidence_text};
use model::listing::{self, Members, Series};
use model::{Scope, Span, Time, validity};
use proto::{Change, Event, Evidence};
use serde_json::Value;

use super::object::{EVIDENCE, Object};
use super::statements::{WATCH, changes, sightings};
use crate::kubernetes::ids::scope;
use crate::kubernetes::kinds::listed_as;

pub struct Mirror {
    series: Series,
    options: Options,
    /// By uid.
    objects: BTreeMap<String, MirrorEntry>,
}

struct MirrorEntry {
    object: Object,
    evidence: Evidence,
    /// A watch can start before the list, so its first word on an object is news even if it agrees with that.
    is_watched: bool,
}

impl Mirror {
    pub fn new(cluster: &str, (group, kind): (&str, &str), options: Options) -> Self {
        let series = Series::complete(&Scope::new(scope(cluster)), &listed_as(group, kind));
        Self { series, options, objects: BTreeMap::new() }
    }

    /// Takes an item of the list.
    pub fn add(&mut self, item: &Value) -> Result<(), Cause> {
        let entry = self.read(item)?.filter(|entry| entry.object.record().is_some());
        self.objects.extend(entry.map(|entry| (entry.object.uid.clone(), entry)));
        Ok(())
    }

    /// The events for a write that was made within the span, unless it changed nothing that the ledger uses.
    pub fn apply(&mut self, value: &Value, is_deletion: bool, made: Span) -> Result<Vec<Event>, Cause> {
        let Some(MirrorEntry { object, evidence, .. }) = self.read(value)? else { return Ok(Vec::new()) };
        let (known, is_gone) = (self.objects.remove(&object.uid), is_deletion || object.record().is_none());
        let is_news = match known {
            Some(known) => is_gone || !known.is_watched || !known.object.is_like(&object),
            None => object.record().is_some(),
        };

        // So that neither a ghost nor an orphan seems older than it is, a state is dated early and a removal late.
        let written = value.list("metadata.managedFields").iter().map(|fields| fields.time("time"));
        let written =
            written.chain([object.latest]).max().flatten().unwrap_or(made.from).min(made.until).max(made.from);
        let stamp =
            Stamp { source: WATCH, at: Some(written), scope: self.series.scope.to_string(), ..Stamp::default() };
        let events = changes(&object, is_gone, &stamp).filter(|_| is_news).map(|event| {
            let at = if matches!(event.change, Some(Change::Released(_))) { made.until.max(written) } else { written };
            checked(Event { occurred_at: Some(at.into()), evidence: Some(evidence.clone()), ..event })
        });
        let events = events.collect();
        if !is_gone {
            self.objects.insert(object.uid.clone(), MirrorEntry { object, evidence, is_watched: true });
        }
        events
    }

    /// A complete listing of all that it holds.
    pub fn listing(&self, at: Time, watched_since: Option<Time>) -> Result<Vec<Event>, Cause> {
        let (mut events, mut members) = (Vec::new(), Members::new());
        for MirrorEntry { object, evidence, .. } in self.objects.values() {
            for (subject, sighting) in sightings(object, evidence, &self.series.scope, at) {
                members.insert(subject.into(), sighting.id.clone());
                events.push(sighting);
            }
        }
        events.extend(listing::events(self.series.clone(), at, watched_since, members));
        events.into_iter().map(checked).collect()
    }

    fn read(&self, value: &Value) -> Result<Option<MirrorEntry>, Cause> {
        let evidence = Evidence { text: evidence_text(&Excerpt::of(value, EVIDENCE)), ..Evidence::default() };
        Ok(Object::read(value, &self.options)?.map(|object| MirrorEntry { object, evidence, is_watched: false }))
    }
}

fn checked(event: Event) -> Result<Event, Cause> {
    validity::check(&event)?;
    Ok(event)
}
