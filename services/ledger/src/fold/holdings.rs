//! What the reads of a cluster have held: when, where, and what those VMs were like.
//!
//! Each claim tells of its own hold. The holds are joined day by day and then as a whole, so that a claim that comes or
//! goes neither makes anyone read them all, nor has the cluster's orphans assessed anew.

use std::collections::BTreeMap;

use proto::{Completeness, Place};
use serde::{Deserialize, Serialize};

use super::place::{Site, is_beside};
use super::{Claim, Vm};
use crate::listing::{Read, Series};
use crate::spans::{bounds, covers, spans_where, union};
use crate::vocabulary::{ClaimKind, Owner};
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic, event};

const DAY_MILLIS: i64 = 86_400_000;

/// Every read of this kind in this scope, within the span, holds an alive VM of the cluster at this site.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holding {
    pub cluster: String,
    pub scope: String,
    pub kind: String,
    pub site: Site,
    pub span: Span,
}

impl Holding {
    pub fn note(self) -> (Topic, Note) {
        let day = self.span.from.millis().div_euclid(DAY_MILLIS);
        (Topic::Inbox(Subject::holdings(&self.cluster, Some(day))), Note::Holding(self))
    }
}

/// A VM in what a copy of it would not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Profile {
    controller: String,
    site: Site,
    pub launcher: Option<String>,
    /// The user agent of its launch is its controller's. An installer's, say, is not.
    pub has_own_agent: bool,
    /// `None` until a listing has shown the VM, as are the tags. Empty if it has no key pair.
    pub key_name: Option<String>,
    pub reserved_tags: Option<Vec<String>>,
}

impl Profile {
    pub fn of(inquiry: &Inquiry, vm: &Vm, owner: Owner) -> Self {
        let last = vm.at(vm.alive().until.previous());
        let is_listed = vm.moments.iter().any(|(_, event)| event::is_shared(event));
        let launcher = match vm.launch.and_then(|launch| launch.actor.as_ref()) {
            Some(actor) => (inquiry.vocabulary.launcher)(actor).name,
            None => vm.launched_by().map(String::from),
        };
        let uncopied = last.tags.keys().copied().filter(|key| (vm.provider.is_uncopied_tag)(key));
        Self {
            controller: owner.controller.into(),
            site: Site::of(&vm.place),
            launcher,
            has_own_agent: vm.was_launched_by(owner),
            key_name: is_listed.then(|| last.key_name.into()),
            reserved_tags: is_listed.then(|| uncopied.map(String::from).collect()),
        }
    }
}

/// Joins the holds that a subject has been told of, and passes them on: a day's to the whole, and those to the cluster.
pub fn join_holdings(inquiry: &Inquiry, subject: &Subject) -> Known<Vec<(Topic, Note)>> {
    let mut alike: BTreeMap<Holding, Vec<Span>> = BTreeMap::new();
    for note in inquiry.notes(Topic::Inbox(subject.clone()))? {
        if let Note::Holding(holding) = note {
            alike.entry(Holding { span: Span::ALWAYS, ..holding.clone() }).or_default().push(holding.span);
        }
    }
    let mut notes = Vec::new();
    for (holding, spans) in alike {
        let whole = Subject::holdings(&holding.cluster, None);
        let topic = if whole == *subject { Topic::Holdings(holding.cluster.clone()) } else { Topic::Inbox(whole) };
        for span in union(&spans) {
            notes.push((topic.clone(), Note::Holding(Holding { span, ..holding.clone() })));
        }
    }
    Ok(notes)
}

/// What a cluster has held in the account, region and network of one VM.
pub struct Holdings<'w> {
    holdings: Vec<&'w Holding>,
    profiles: Vec<&'w Profile>,
}

impl<'w> Holdings<'w> {
    pub fn beside(inquiry: &Inquiry<'w>, cluster: &str, place: &Place) -> Known<Self> {
        let (mut holdings, mut profiles) = (Vec::new(), Vec::new());
        for note in inquiry.notes(Topic::Holdings(cluster.into()))? {
            match note {
                Note::Holding(holding) if is_surely_beside(&holding.site.place(), place) => holdings.push(holding),
                Note::Profile(profile) if is_beside(&profile.site.place(), place) => profiles.push(profile),
                _ => {}
            }
        }
        Ok(Self { holdings, profiles })
    }

    /// When the reads of the scopes that fit show that they are of this cluster's claims of a kind.
    ///
    /// Nodes show that too, unless those claims may live in another cluster than the Nodes.
    pub fn spans(&self, kind: ClaimKind, fits: impl Fn(&str) -> bool) -> Vec<Span> {
        let counts = |holding: &Holding| !kind.managed_from_afar || holding.kind == kind.listed_as;
        let holdings = self.holdings.iter().filter(|holding| fits(&holding.scope) && counts(holding));
        union(&holdings.map(|holding| holding.span).collect::<Vec<_>>())
    }

    /// The first read of the cluster's Nodes that is due, and that is shown to be of this cluster.
    pub fn first_read_of_nodes(&self, inquiry: &Inquiry<'w>, series: &Series, due: Span) -> Known<Option<&'w Read>> {
        inquiry.first_read_in(series, &self.spans(ClaimKind::NODE, |scope| scope == series.scope), due)
    }

    pub fn profiles(&self, owner: Owner) -> Vec<&'w Profile> {
        self.profiles.iter().copied().filter(|profile| profile.controller == owner.controller).collect()
    }
}

/// A VM that only a log has shown has no network, and may be a namesake's.
fn is_surely_beside(held: &Place, place: &Place) -> bool {
    is_beside(held, place) && (place.network.is_empty() || !held.network.is_empty())
}

/// When the reads of a scope showed a claim. A gap between such spans shows two reads with no claim in common.
pub fn read_spans(inquiry: &Inquiry, claim: &Claim, scope: &str) -> Known<Vec<Span>> {
    let first_read = claim.history.changes().next().unwrap_or(claim.born);
    let whole = Span::new(first_read, claim.end.as_ref().map_or(Time::NEVER, |end| end.last_sign.next().min(end.at)));
    // A read that lacks it, although it was seen again, was of something else.
    let series = Series::new(scope, &claim.reading().listed_as, Completeness::Complete);
    let absences = claim.presence.absences(inquiry, &series, whole)?;
    Ok(spans_where(whole, bounds(&absences), |at| !covers(&absences, at)))
}
