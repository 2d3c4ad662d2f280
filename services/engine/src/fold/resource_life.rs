//! One life of a disk, an address, an interface or a load balancer, by its provider's word alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::classify::Classifier;
use model::{
    At, Observation, Place, ResourceId, ResourceKind, ResourceSummary, Scope, Span, Time, Timeline, event, known,
};
use proto::cloud_resource::Usage;
use proto::cloud_resource_changed::Action;
use proto::{Attachment, Event};

use super::end::End;
use super::life::MANUAL_FETCH;
use super::listings::Listings;
use super::lives::{LISTING_LAG, place};
use super::presence::{Presence, Statement};
use super::resource_version::{ResourceVersion, action, description, versions};
use super::vm_version::SAME_MOMENT;

#[derive(Clone)]
pub struct ResourceLife {
    pub id: ResourceId,
    /// When this is the current life of its id.
    pub window: Span,
    /// Its creation, else the first that was heard of it.
    pub born: Time,
    pub created_at: Option<Time>,
    pub creation: Option<Arc<Event>>,
    pub place: Place,
    pub statements: Vec<Statement>,
    pub versions: Timeline<ResourceVersion>,
    pub end: Option<End>,
    presence: Presence,
}

impl ResourceLife {
    /// In order. They have only the ends that were stated; call [`Self::infer_end`] for the others.
    pub fn all(classifier: &dyn Classifier, id: &ResourceId, whole: &Presence) -> Vec<Self> {
        let per_life = split(whole.statements());
        let starts: Vec<&Statement> = per_life.iter().filter_map(|statements| statements.first()).collect();
        let mut lives = Vec::new();
        for (number, statements) in per_life.iter().enumerate() {
            let successor = starts.get(number + 1);
            let from = if number == 0 { Time::MIN } else { starts[number].at };
            let window = Span::new(from, successor.map_or(Time::MAX, |next| next.at));
            let Some(mut life) = Self::new(classifier, id, window, statements, whole) else { continue };
            let replaced = || Some(End::inferred(whole.first_seen(Span::instant(successor?.at), |_| true)?, life.born));
            life.end = life.stated_end().or_else(replaced);
            lives.push(life);
        }
        lives
    }

    /// `None` if nothing shows that it was there.
    fn new(
        classifier: &dyn Classifier,
        id: &ResourceId,
        window: Span,
        statements: &[Statement],
        whole: &Presence,
    ) -> Option<Self> {
        let first_shown = statements.iter().find(|said| shows_it(&said.event))?.at;
        let creation = statements.iter().find(|said| action(&said.event) == Some(Action::Created));
        let recorded = statements.iter().filter_map(|said| description(&said.event)?.created_at).map(Time::from);
        let created_at = recorded.chain(creation.map(|said| said.at)).min();
        Some(Self {
            id: id.clone(),
            window,
            born: created_at.into_iter().fold(first_shown, Time::min).max(window.from),
            created_at,
            creation: creation.map(|said| said.event.clone()),
            place: place(statements),
            statements: statements.to_vec(),
            versions: versions(classifier, id, statements)?,
            end: None,
            presence: whole.of_life(statements, window),
        })
    }

    /// A listing from well after its deletion withdraws that.
    fn stated_end(&self) -> Option<End> {
        let deletions = self.statements.iter().filter(|said| action(&said.event) == Some(Action::Deleted));
        let mut standing = deletions.filter(|said| self.seen(Span::onward((said.at + LISTING_LAG).next())).is_none());
        standing.next().map(|deletion| End::stated(&deletion.event))
    }

    /// Takes the complete listings that would show it.
    pub fn infer_end(&mut self, listings: &[Listings]) {
        let missed = listings.iter().filter_map(|listings| self.presence.missed_in(listings, self.born, || None));
        let missed = End::earliest(missed).filter(|end| self.window.contains(end.at));
        if self.end.as_ref().is_none_or(|end| !end.is_stated) {
            self.end = missed.or(self.end.take());
        }
    }

    pub fn kind(&self) -> ResourceKind {
        self.id.kind()
    }

    pub fn span(&self) -> Span {
        Span::new(self.born, self.end.as_ref().map_or(Time::MAX, |end| end.at))
    }

    pub fn at(&self, at: impl At) -> &ResourceVersion {
        self.versions.at(at)
    }

    pub fn summary(&self, at: impl At) -> ResourceSummary {
        ResourceSummary { id: self.id.clone(), name: self.at(at).name().map(String::from) }
    }

    pub fn created_by(&self) -> Option<&str> {
        self.creation.as_deref().and_then(event::principal)
    }

    /// Those whose listings have shown it.
    pub fn scopes(&self) -> &BTreeSet<Scope> {
        &self.presence.scopes
    }

    /// What a claim or a VM may know it by.
    pub fn handles(&self) -> BTreeSet<&str> {
        let addresses = self.versions.values().flat_map(|version| &version.record.addresses).map(String::as_str);
        addresses.chain([self.id.provider_id()]).collect()
    }

    /// Whether a VM's attachment is this.
    pub fn is_named_by(&self, attachment: &Attachment) -> bool {
        let is_own = |handle: &str| handle.eq_ignore_ascii_case(&attachment.id);
        ResourceKind::of_attachment(attachment) == Some(self.kind()) && self.handles().into_iter().any(is_own)
    }

    /// The first listing within the span that shows it.
    pub fn seen(&self, span: Span) -> Option<Observation> {
        self.presence.first_seen(span, event::is_shared)
    }

    /// The same, of the listings whose time is no guess.
    pub fn dated(&self, span: Span) -> Option<Time> {
        self.presence.first_dated(span, event::is_shared).map(|observation| observation.at)
    }

    /// From when a sighting shows that it was still there at a listing of its cluster.
    pub fn recent_for(&self, listed_at: Time) -> Time {
        let is_polled = self.seen(Span::ALWAYS.before(listed_at - MANUAL_FETCH)).is_some();
        listed_at - if is_polled { SAME_MOMENT } else { MANUAL_FETCH }
    }

    /// The last time before `until` that a listing showed it.
    pub fn last_seen(&self, until: Time) -> Option<Time> {
        self.presence.last_seen(until, event::is_shared)
    }

    /// The first time within the span that its provider showed it unused, or detached it.
    pub fn first_unused(&self, span: Span) -> Option<Time> {
        let is_unused = |event: &Event| {
            action(event) == Some(Action::Detached)
                || description(event).is_some_and(|record| record.usage() == Usage::Unused)
        };
        self.presence.first_seen(span, is_unused).map(|observation| observation.at)
    }
}

fn shows_it(event: &Event) -> bool {
    description(event).is_some() || matches!(action(event), Some(Action::Attached | Action::Detached))
}

/// Cuts where its id is seen to be another resource's.
fn split(statements: Vec<Statement>) -> Vec<Vec<Statement>> {
    let (mut finished, mut current) = (Vec::new(), Vec::new());
    let (mut incarnation, mut is_deleted) = (None::<String>, false);
    for statement in statements {
        let own = description(&statement.event).and_then(|record| known(&record.incarnation)).map(String::from);
        let is_another = own.is_some() && incarnation.is_some() && own != incarnation;
        if is_another || (is_deleted && action(&statement.event) == Some(Action::Created)) {
            finished.push(std::mem::take(&mut current));
            (incarnation, is_deleted) = (None, false);
        }
        incarnation = own.or(incarnation);
        is_deleted |= action(&statement.event) == Some(Action::Deleted);
        current.push(statement);
    }
    finished.push(current);
    finished
}
