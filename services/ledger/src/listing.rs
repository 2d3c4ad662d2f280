//! Listings, kept cheap: a sighting is addressed by its content, and a listing is a scope, a time and one hash.

use std::collections::BTreeMap;
use std::fmt;

use proto::manifest::Member;
use proto::sighted::What;
use proto::{Change, Completeness, Event, Listing, Manifest, Place, Sighted};

use crate::{Subject, Time, event};

/// The kind of a provider's listing of its VMs.
pub const VMS: &str = "vms";
/// The kind of a controller's listing of its clusters.
pub const CLUSTERS: &str = "clusters";

/// Bounds a manifest's part, so that it fits in one message of any log.
const LARGEST_PART: usize = 1024;

/// The id of each member's sighting.
pub type Members = BTreeMap<Subject, String>;

/// The successive reads of one kind of thing in one scope that are equally complete, and equally well dated.
///
/// A subject's presence is stored as the reads at which it changed from the one before in the same series.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series {
    pub scope: String,
    pub kind: String,
    pub completeness: Completeness,
    /// Otherwise the time of its reads is a guess. Copying an old file makes it look new.
    pub is_dated: bool,
}

impl Series {
    /// Added to the completeness, in the grade of a series that is not dated.
    const UNDATED: i32 = 8;

    pub fn new(scope: &str, kind: &str, completeness: Completeness) -> Self {
        Self { scope: scope.into(), kind: kind.into(), completeness, is_dated: true }
    }

    /// Every series whose reads can raise a finding by what they lack, the best first.
    pub fn whole(scope: &str, kind: &str) -> [Self; 3] {
        let undeclared = Self::new(scope, kind, Completeness::Undeclared);
        [Self::new(scope, kind, Completeness::Complete), undeclared.clone(), Self { is_dated: false, ..undeclared }]
    }

    pub fn is_complete(&self) -> bool {
        self.completeness == Completeness::Complete
    }

    /// Its completeness and its dating as one number, which is how they are stored.
    pub fn grade(&self) -> i32 {
        i32::from(self.completeness) + if self.is_dated { 0 } else { Self::UNDATED }
    }

    pub fn of_grade(scope: &str, kind: &str, grade: i32) -> Self {
        let completeness = Completeness::try_from(grade % Self::UNDATED).unwrap_or(Completeness::Partial);
        Self { is_dated: grade < Self::UNDATED, ..Self::new(scope, kind, completeness) }
    }
}

impl From<&Listing> for Series {
    fn from(listing: &Listing) -> Self {
        let best = if listing.undated { Completeness::Undeclared } else { Completeness::Complete };
        let completeness = listing.completeness().clamp(Completeness::Partial, best);
        Self { is_dated: !listing.undated, ..Self::new(&listing.scope, &listing.kind, completeness) }
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = match self.completeness {
            Completeness::Complete => ("the complete", ""),
            Completeness::Undeclared if !self.is_dated => ("a", " (dated only by its file)"),
            Completeness::Undeclared => ("a", " (not declared complete)"),
            Completeness::Partial | Completeness::Unspecified => ("a partial", ""),
        };
        write!(f, "{before} listing of {} in {}{after}", self.kind, self.scope)
    }
}

/// One listing of a series.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    pub at: Time,
    pub event: String,
    /// Every change from then up to the read is in the log. [`Time::NEVER`] unless a watch made it.
    pub watched_since: Time,
}

pub fn sighting(subject: Subject, place: Option<Place>, what: What) -> Event {
    let change = Some(Change::Sighted(Sighted { what: Some(what) }));
    let sighting = Event { subject: subject.into(), place, change, ..Event::default() };
    Event { id: event::content_id(&sighting), ..sighting }
}

/// The manifest's parts, its root, and then the listing itself.
pub fn events(series: Series, at: Time, watched_since: Option<Time>, members: Members) -> Vec<Event> {
    let size = members.len() as u64;
    let mut events: Vec<Event> = parts(members).into_iter().map(manifest_event).collect();
    let root = manifest_event(Manifest { members: vec![], parts: events.iter().map(|part| part.id.clone()).collect() });

    let Series { scope, kind, completeness, is_dated } = series;
    let subject = Subject::scope(&scope).into();
    let (manifest, watched_since) = (root.id.clone(), watched_since.map(Into::into));
    let listing = Listing {
        scope,
        kind,
        completeness: completeness.into(),
        manifest,
        members: size,
        watched_since,
        undated: !is_dated,
    };
    let listing =
        Event { subject, occurred_at: Some(at.into()), change: Some(Change::Listing(listing)), ..Event::default() };
    events.extend([root, Event { id: event::content_id(&listing), ..listing }]);
    events.into_iter().map(|event| Event { source: "listing".into(), ..event }).collect()
}

/// Cuts where a subject's hash says to, so that a new member changes its own part and no other.
fn parts(members: Members) -> Vec<Manifest> {
    let (mut parts, mut part) = (Vec::new(), Manifest::default());
    for (subject, sighting) in members {
        let ends_part = blake3::hash(subject.as_str().as_bytes()).as_bytes()[0] == 0;
        part.members.push(Member { subject: subject.into(), sighting });
        if ends_part || part.members.len() == LARGEST_PART {
            parts.push(std::mem::take(&mut part));
        }
    }
    parts.extend((!part.members.is_empty()).then_some(part));
    parts
}

fn manifest_event(manifest: Manifest) -> Event {
    let manifest = Event { change: Some(Change::Manifest(manifest)), ..Event::default() };
    let id = event::content_id(&manifest);
    Event { subject: Subject::manifest(&id).into(), id, ..manifest }
}

/// How each subject differs in `after` from `before`: its new sighting, or `None` if it has gone.
pub fn differences<'a>(before: &'a Members, after: &'a Members) -> BTreeMap<&'a Subject, Option<&'a str>> {
    let changed = after.iter().filter(|&(subject, sighting)| before.get(subject) != Some(sighting));
    let gone = before.keys().filter(|subject| !after.contains_key(*subject));
    changed.map(|(subject, sighting)| (subject, Some(sighting.as_str()))).chain(gone.map(|it| (it, None))).collect()
}

/// Whether two successive listings of a provider or a controller have nothing in common, as if they were of two places.
pub fn is_discontinuous(series: &Series, before: &Members, after: &Members) -> bool {
    let is_inventory = series.is_complete() && [VMS, CLUSTERS].contains(&series.kind.as_str());
    is_inventory && !before.is_empty() && !after.is_empty() && !before.keys().any(|member| after.contains_key(member))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_member_changes_one_part_the_root_and_the_listing() {
        let listing = |size: u32| {
            let members = (0..size).map(|n| (Subject::from(format!("cloud:{n}")), n.to_string())).collect();
            events(Series::new("cloud:a", VMS, Completeness::Complete), Time::from_millis(0), None, members)
        };
        let (before, after) = (listing(5000), listing(5001));
        assert!(before.len() > 10);
        assert_eq!(after.iter().filter(|event| !before.contains(event)).count(), 3);
    }
}
