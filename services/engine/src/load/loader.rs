use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::join_all;
use model::classify::Classifier;
use model::listing::Series;
use model::{EventSet, Observation, ObservedIn, Recorded, Span, Subject};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shared::{Entries, Fetched, LinkConfig, Lookup, Shared};
use crate::entity::Entity;
use crate::fold::{Listings, Presence};
use crate::index::{Index, Key};

/// What a result rests on. Only a change within the span matters.
pub type Dependencies = BTreeMap<Key, Span>;

/// One task's access to the store. It remembers what it has loaded.
pub struct Loader {
    shared: Arc<Shared>,
    given: Option<(Subject, Arc<EventSet>)>,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    subjects: BTreeMap<Subject, Recorded>,
    keys: BTreeMap<Key, UsedKey>,
    listings: BTreeMap<Series, Listings>,
}

struct UsedKey {
    span: Span,
    recorded: Recorded,
    /// The entity that is told of each change to the key anyway.
    reader: Option<Entity>,
}

impl Loader {
    pub(super) fn new(shared: Arc<Shared>, given: Option<(Subject, Arc<EventSet>)>) -> Self {
        Self { shared, given, used: Mutex::default() }
    }

    pub fn config(&self) -> &Arc<LinkConfig> {
        &self.shared.config
    }

    pub fn classifier(&self) -> &'static dyn Classifier {
        self.shared.config.classifier
    }

    pub async fn events(&self, subject: Subject) -> Arc<EventSet> {
        let set = match &self.given {
            Some((given, set)) if *given == subject => set.clone(),
            _ => {
                let find = |fetched: &Fetched| fetched.events.get(&subject).cloned();
                self.shared.get(find, |requests| requests.events.extend([subject.clone()])).await
            }
        };
        self.used().subjects.insert(subject, set.recorded);
        set
    }

    /// A subject's events, with the listings that have shown it.
    pub async fn presence(&self, subject: Subject) -> Presence {
        let set = self.events(subject).await;
        let series: BTreeSet<&Series> = set.deltas().iter().map(|delta| &*delta.series).collect();
        let listings = self.all_listings(series.into_iter().cloned().collect()).await;
        Presence::new(&set, &listings.into_iter().map(|listings| (listings.series().clone(), listings)).collect())
    }

    pub async fn all_listings(&self, series: Vec<Series>) -> Vec<Listings> {
        join_all(series.into_iter().map(|series| self.listings(series))).await
    }

    pub async fn listings(&self, series: Series) -> Listings {
        if let Some(listings) = self.used().listings.get(&series) {
            return listings.clone();
        }
        let times = self.shared.get(
            |fetched| fetched.listings.get(&series).cloned(),
            |requests| requests.listings.extend([series.clone()]),
        );
        let times = times.await;
        let mut discontinuities = Vec::new();
        if series.is_complete() && self.classifier().is_vague_scope(&series.scope) {
            let scope = self.events(Subject::Scope(series.scope.clone())).await;
            discontinuities.extend(scope.deltas().iter().filter(|delta| *delta.series == series).map(|delta| delta.at));
        }
        let listings = Listings::new(series.clone(), times, discontinuities);
        self.used().listings.entry(series).or_insert(listings).clone()
    }

    /// In their own order.
    pub async fn entries<K, E>(&self, index: &Index<K, E>, key: &K) -> Vec<E>
    where
        K: ?Sized + Serialize,
        E: Serialize + DeserializeOwned + Ord,
    {
        self.entries_within(index, key, Span::ALWAYS).await
    }

    pub async fn entries_within<K, E>(&self, index: &Index<K, E>, key: &K, span: Span) -> Vec<E>
    where
        K: ?Sized + Serialize,
        E: Serialize + DeserializeOwned + Ord,
    {
        let found = self.look_up(Lookup::of(index, key, span), index.reader(key)).await;
        let decoded: Result<Vec<E>, _> = found.bodies.iter().map(|body| postcard::from_bytes(body)).collect();
        let mut entries = decoded.unwrap_or_else(|error| {
            self.shared.damage.get_or_init(|| error);
            Vec::new()
        });
        entries.sort_unstable();
        entries
    }

    async fn look_up(&self, lookup: Lookup, reader: Option<Entity>) -> Arc<Entries> {
        let found = self
            .shared
            .get(|fetched| fetched.entries.get(&lookup).cloned(), |requests| requests.entries.extend([lookup]));
        let found = found.await;
        let mut used = self.used();
        let key =
            used.keys.entry(lookup.key).or_insert(UsedKey { span: lookup.span, recorded: found.recorded, reader });
        (key.span, key.recorded) = (key.span.hull(lookup.span), key.recorded.join(found.recorded));
        found
    }

    /// The id of the event, or of the listing's. `None` only if the listing has been retracted since.
    pub async fn event_id(&self, observation: &Observation) -> Option<String> {
        let listing = match &observation.source {
            ObservedIn::Event { id, .. } => return Some(id.clone()),
            ObservedIn::Listing(series) => (series.clone(), observation.at),
        };
        let id = self.shared.get(
            |fetched| fetched.listing_ids.get(&listing).cloned(),
            |requests| requests.listing_ids.extend([listing.clone()]),
        );
        id.await
    }

    /// What has been loaded for an entity, less what it is told of anyway: its own events, and the keys that it reads.
    pub fn dependencies_of(&self, entity: &Entity) -> Dependencies {
        let (used, own_subject) = (self.used(), entity.subject());
        let subjects = used.subjects.keys().filter(|&subject| Some(subject) != own_subject.as_ref());
        let keys = used.keys.iter().filter(|(_, key)| key.reader.as_ref() != Some(entity));
        let listings = used.listings.iter().filter_map(|(series, listings)| Some((series, listings.searched()?.span)));

        let mut dependencies = Dependencies::new();
        dependencies.extend(subjects.map(|subject| (Key::of_events(subject), Span::ALWAYS)));
        dependencies.extend(keys.map(|(&key, used)| (key, used.span)));
        dependencies.extend(listings.map(|(series, span)| (Key::of_listings(series), span)));
        dependencies
    }

    /// From the first word of the entity itself, to the last of anything that has been loaded for it.
    pub fn recorded_of(&self, entity: &Entity) -> Recorded {
        let used = self.used();
        let own_events = entity.subject().and_then(|subject| used.subjects.get(&subject).copied());
        let own_keys = used.keys.values().filter(|key| key.reader.as_ref() == Some(entity));
        let own: Recorded = own_keys.map(|key| key.recorded).chain(own_events).collect();

        let listings = used.listings.values().filter_map(|listings| Some(listings.searched()?.recorded));
        let keys = used.keys.values().map(|key| key.recorded);
        let all: Recorded = used.subjects.values().copied().chain(keys).chain(listings).collect();
        Recorded { first: own.first, last: all.last }
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
