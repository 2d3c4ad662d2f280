//! What the tasks of one batch have in common.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::task::{Poll, Waker};

use foldhash::HashMap;
use model::classify::Classifier;
use model::listing::{ListingTime, Series};
use model::{EventSet, KeepRule, OwnerRule, Recorded, RequiredHolder, Span, Subject, Tags, Team, Time, known};
use serde::Serialize;

use crate::index::{EntryKind, Index, Key};

/// What decides, besides the events, how entities are folded and linked.
pub struct LinkConfig {
    pub classifier: &'static dyn Classifier,
    pub owner_rules: Vec<Arc<OwnerRule>>,
    pub teams: Vec<Team>,
    pub team_tag: String,
    pub keep_rules: Vec<KeepRule>,
    pub required_holders: Vec<RequiredHolder>,
}

impl LinkConfig {
    pub fn team(&self, tags: &Tags) -> Option<String> {
        let team = self.teams.iter().find(|team| team.selector.matches(|key| tags.get(key)));
        team.map(|team| team.name.as_str()).or_else(|| known(tags.get_in_any_case(&self.team_tag)?)).map(String::from)
    }
}

/// Asks for the entries under a key that overlap a span.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup {
    pub key: Key,
    pub span: Span,
    pub kind: EntryKind,
}

impl Lookup {
    pub fn of<K: ?Sized + Serialize, E: Serialize>(index: &Index<K, E>, key: &K, span: Span) -> Self {
        Self { key: index.key(key), span, kind: index.kind }
    }
}

#[derive(Default)]
pub struct Entries {
    pub bodies: Vec<Vec<u8>>,
    /// Each counts from when the first of its writers was heard of.
    pub recorded: Recorded,
}

#[derive(Clone, Default)]
pub struct Requests {
    pub events: BTreeSet<Subject>,
    pub entries: BTreeSet<Lookup>,
    pub listings: BTreeSet<Series>,
    /// The id of the event of one listing.
    pub listing_ids: BTreeSet<(Series, Time)>,
}

/// The answers to [`Requests`]. What is left out does not exist.
#[derive(Clone, Default)]
pub struct Fetched {
    pub events: HashMap<Subject, Arc<EventSet>>,
    pub entries: HashMap<Lookup, Arc<Entries>>,
    /// In order of time.
    pub listings: HashMap<Series, Arc<[ListingTime]>>,
    pub listing_ids: HashMap<(Series, Time), Option<String>>,
}

pub struct Shared {
    pub config: Arc<LinkConfig>,
    /// The first entry that could not be decoded. The tasks go on without it, and their results are thrown away.
    pub damage: OnceLock<postcard::Error>,
    fetched: RwLock<Fetched>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    requests: Requests,
    wakers: Vec<Waker>,
}

impl Shared {
    pub fn new(config: Arc<LinkConfig>, fetched: Fetched) -> Self {
        Self { config, damage: OnceLock::new(), fetched: fetched.into(), waiting: Mutex::default() }
    }

    /// What `find` finds, once it has been fetched. Until then, `request` asks for it.
    pub async fn get<T>(&self, find: impl Fn(&Fetched) -> Option<T>, request: impl Fn(&mut Requests)) -> T {
        std::future::poll_fn(|context| {
            if let Some(found) = find(&self.fetched.read().unwrap_or_else(PoisonError::into_inner)) {
                return Poll::Ready(found);
            }
            let mut waiting = self.waiting();
            request(&mut waiting.requests);
            waiting.wakers.push(context.waker().clone());
            Poll::Pending
        })
        .await
    }

    pub fn requests(&self) -> Requests {
        self.waiting().requests.clone()
    }

    pub fn common(&self) -> Fetched {
        let Fetched { events, entries, listings, .. } = &*self.fetched.read().unwrap_or_else(PoisonError::into_inner);
        let events = events.iter().filter(|(subject, _)| matches!(subject, Subject::Cluster(_) | Subject::Scope(_)));
        let entries = entries.iter().filter(|(lookup, _)| lookup.kind == EntryKind::Shared);
        Fetched {
            events: events.map(|(subject, set)| (subject.clone(), set.clone())).collect(),
            entries: entries.map(|(&lookup, entries)| (lookup, entries.clone())).collect(),
            listings: listings.clone(),
            listing_ids: HashMap::default(),
        }
    }

    pub fn supply(&self, mut answers: Fetched) {
        let Waiting { requests, wakers } = std::mem::take(&mut *self.waiting());
        let mut fetched = self.fetched.write().unwrap_or_else(PoisonError::into_inner);
        answer(requests.events, &mut answers.events, &mut fetched.events);
        answer(requests.entries, &mut answers.entries, &mut fetched.entries);
        answer(requests.listings, &mut answers.listings, &mut fetched.listings);
        answer(requests.listing_ids, &mut answers.listing_ids, &mut fetched.listing_ids);
        wakers.into_iter().for_each(Waker::wake);
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn answer<K: std::hash::Hash + Eq, V: Default>(
    requests: BTreeSet<K>,
    answers: &mut HashMap<K, V>,
    kept: &mut HashMap<K, V>,
) {
    for request in requests {
        let value = answers.remove(&request).unwrap_or_default();
        kept.insert(request, value);
    }
}
