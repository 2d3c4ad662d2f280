//! Some providers hand one id out again and again. Each time is a life, with its own launch, claims and end.

use model::{event, known};
use proto::Event;

use super::presence::Statement;
use super::vm_event::{shows_alive, shows_ended, stated_state};

/// Cuts a VM's statements, which are in order, where it is seen held after its end, or held by another.
pub fn split(statements: &[Statement], lease_tags: &[&str]) -> Vec<Vec<Statement>> {
    let mut finished = Vec::new();
    let mut current = OpenLife::default();
    for statement in statements {
        let event = &statement.event;
        let lease = Lease::of(event, lease_tags);
        // An event that names its VM may be dated a little after that VM's end, or after the next one's launch.
        if differ(current.lease.incarnation, lease.incarnation) && !shows_held(event) {
            continue;
        }
        let is_late = lease.incarnation.is_some() && lease.incarnation == current.ended_incarnation;
        if shows_held(event) && !is_late && (current.has_ended || current.lease.conflicts_with(&lease)) {
            finished.push(std::mem::take(&mut current).statements);
        }
        if shows_ended(event) {
            current.has_ended = true;
            current.ended_incarnation = lease.incarnation;
        }
        current.lease.update(lease);
        current.statements.push(statement.clone());
    }
    finished.push(current.statements);
    finished
}

#[derive(Default)]
struct OpenLife<'a> {
    statements: Vec<Statement>,
    has_ended: bool,
    /// The incarnation that its end named.
    ended_incarnation: Option<&'a str>,
    lease: Lease<'a>,
}

/// Which VM has the id, and who holds it, as far as that is known.
#[derive(Default)]
struct Lease<'a> {
    incarnation: Option<&'a str>,
    /// Its owner, and then the value of each of the tags that name a holder.
    holders: Vec<Option<&'a str>>,
}

impl<'a> Lease<'a> {
    fn of(event: &'a Event, lease_tags: &[&str]) -> Self {
        let Some(record) = event::vm_record(event) else { return Self::default() };
        let tags = lease_tags.iter().map(|&key| known(record.tags.get(key)?));
        Self {
            incarnation: known(&record.incarnation),
            holders: [known(&record.owner)].into_iter().chain(tags).collect(),
        }
    }

    /// A value that comes or goes changes nothing: tags are written some time after the allocation.
    fn conflicts_with(&self, other: &Self) -> bool {
        differ(self.incarnation, other.incarnation)
            || self.holders.iter().zip(&other.holders).any(|(&own, &others)| differ(own, others))
    }

    fn update(&mut self, newer: Self) {
        self.incarnation = newer.incarnation.or(self.incarnation);
        self.holders.resize(self.holders.len().max(newer.holders.len()), None);
        for (own, newer) in self.holders.iter_mut().zip(newer.holders) {
            *own = newer.or(*own);
        }
    }
}

fn differ(one: Option<&str>, other: Option<&str>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

fn shows_held(event: &Event) -> bool {
    let is_stateless_record = event::vm_record(event).is_some() && stated_state(event).is_none();
    shows_alive(event) || is_stateless_record || event::is_launch(event)
}
