//! Listings, kept cheap: a sighting is addressed by its content, and a listing is a scope, a time and one hash.

use std::collections::BTreeMap;

use proto::manifest::Member;
use proto::sighted::What;
use proto::{Change, Event, Listing, Manifest, Sighted};
use serde::{Deserialize, Serialize};

use crate::{Scope, Subject, Time, event};

/// The kind of a provider's listing of its VMs.
pub const VMS: &str = "vms";
/// The kind of a controller's listing of its clusters.
pub const CLUSTERS: &str = "clusters";

/// Bounds a manifest's part, so that it fits in one message of any log.
const LARGEST_PART: usize = 1024;
/// A member that changes has its whole part written again, and the list of all the parts.
const USUAL_PART: u8 = 64;

/// The id of each member's sighting.
pub type Members = BTreeMap<Subject, String>;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Completeness {
    Partial,
    Undeclared,
    Complete,
}

impl From<proto::Completeness> for Completeness {
    fn from(completeness: proto::Completeness) -> Self {
        match completeness {
            proto::Completeness::Unspecified | proto::Completeness::Partial => Self::Partial,
            proto::Completeness::Undeclared => Self::Undeclared,
            proto::Completeness::Complete => Self::Complete,
        }
    }
}

impl From<Completeness> for proto::Completeness {
    fn from(completeness: Completeness) -> Self {
        match completeness {
            Completeness::Partial => Self::Partial,
            Completeness::Undeclared => Self::Undeclared,
            Completeness::Complete => Self::Complete,
        }
    }
}

/// The successive listings of one kind of thing in one scope that are equally complete, and equally well dated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Series {
    pub scope: Scope,
    pub kind: String,
    /// The time of its listings is a guess. Copying an old file makes it look new.
    pub is_undated: bool,
    pub completeness: Completeness,
}

impl Series {
    pub fn complete(scope: &Scope, kind: &str) -> Self {
        Self { scope: scope.clone(), kind: kind.into(), is_undated: false, completeness: Completeness::Complete }
    }

    /// Every series whose listings can raise a finding by what they lack, the best first.
    pub fn not_cut_short(scope: &Scope, kind: &str) -> [Self; 3] {
        let complete = Self::complete(scope, kind);
        let undeclared = Self { completeness: Completeness::Undeclared, ..complete.clone() };
        let undated = Self { is_undated: true, ..undeclared.clone() };
        [complete, undeclared, undated]
    }

    pub fn is_complete(&self) -> bool {
        self.completeness == Completeness::Complete
    }
}

impl From<&Listing> for Series {
    fn from(listing: &Listing) -> Self {
        let best = if listing.undated { Completeness::Undeclared } else { Completeness::Complete };
        Self {
            scope: Scope::new(&listing.scope),
            kind: listing.kind.clone(),
            is_undated: listing.undated,
            completeness: best.min(listing.completeness().into()),
        }
    }
}

/// When a series has a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListingTime {
    pub at: Time,
    /// Where a watch made it: every change from then up to the listing is in the log.
    pub watched_since: Option<Time>,
    pub recorded_at: Time,
}

pub fn sighting(subject: Subject, place: Option<proto::Place>, what: What) -> Event {
    let change = Some(Change::Sighted(Sighted { what: Some(what) }));
    let sighting = Event { subject: subject.into(), place, change, ..Event::default() };
    Event { id: event::content_id(&sighting), ..sighting }
}

/// A listing of VMs may also have the claims that those have on other VMs, which do not count.
pub fn size(kind: &str, members: &Members) -> usize {
    members.keys().filter(|member| kind != VMS || member.vm().is_some()).count()
}

/// The manifest's parts, its root, and then the listing itself.
pub fn events(series: Series, at: Time, watched_since: Option<Time>, members: Members) -> Vec<Event> {
    let size = size(&series.kind, &members) as u64;
    let mut events: Vec<Event> = parts(members).into_iter().map(manifest_event).collect();
    let root = manifest_event(Manifest { members: vec![], parts: events.iter().map(|part| part.id.clone()).collect() });
    let subject = Subject::Scope(series.scope.clone()).into();
    let listing = Listing {
        scope: series.scope.into(),
        kind: series.kind,
        completeness: proto::Completeness::from(series.completeness).into(),
        manifest: root.id.clone(),
        members: size,
        watched_since: watched_since.map(Into::into),
        undated: series.is_undated,
    };
    let listing =
        Event { subject, occurred_at: Some(at.into()), change: Some(Change::Listing(listing)), ..Event::default() };
    events.extend([root, Event { id: event::content_id(&listing), ..listing }]);
    events.into_iter().map(|event| Event { source: "listing".into(), ..event }).collect()
}

/// Cuts where a subject's hash says to, so that a new member changes its own part and no other.
fn parts(members: Members) -> Vec<Manifest> {
    let mut parts = Vec::new();
    let mut part = Manifest::default();
    for (subject, sighting) in members {
        let subject = String::from(subject);
        let ends_part = blake3::hash(subject.as_bytes()).as_bytes()[0].is_multiple_of(USUAL_PART);
        part.members.push(Member { subject, sighting });
        if ends_part || part.members.len() == LARGEST_PART {
            parts.push(std::mem::take(&mut part));
        }
    }
    if !part.members.is_empty() {
        parts.push(part);
    }
    parts
}

fn manifest_event(manifest: Manifest) -> Event {
    event::part(Change::Manifest(manifest))
}

/// How each subject differs in `after` from `before`: its new sighting, or `None` if it has gone.
pub fn differences<'a>(before: &'a Members, after: &'a Members) -> BTreeMap<&'a Subject, Option<&'a str>> {
    let changed = after.iter().filter(|&(subject, sighting)| before.get(subject) != Some(sighting));
    let gone = before.keys().filter(|subject| !after.contains_key(*subject)).map(|subject| (subject, None));
    changed.map(|(subject, sighting)| (subject, Some(sighting.as_str()))).chain(gone).collect()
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
            let members = (0..size).map(|n| (Subject::parse(&format!("cloud:{n}")).unwrap(), n.to_string())).collect();
            events(Series::complete(&Scope::new("cloud:a"), VMS), Time::from_millis(0), None, members)
        };
        let (before, after) = (listing(5000), listing(5001));
        assert!(before.len() > 10);
        assert_eq!(after.iter().filter(|event| !before.contains(event)).count(), 3);
    }
}
