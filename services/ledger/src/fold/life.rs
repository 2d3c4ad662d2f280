//! Some providers hand one id out again and again. Each time is a life, with its own launch, claims and end.

use proto::{Change, Event};

use super::presence::Moment;
use super::snapshot::{shows_alive, stated_state};
use crate::event;

/// Cuts a VM's moments, which are in order, where it is seen held after its end, or held by another.
pub fn split<'w>(moments: Vec<Moment<'w>>, lease_tags: &[&str]) -> Vec<Vec<Moment<'w>>> {
    let (mut lives, mut life) = (Vec::new(), Life::default());
    for (at, event) in moments {
        let (lease, named) = (lease(event, lease_tags), incarnation(event));
        let is_of_another = life.is_leased_otherwise(&[named]);
        // An event that names its VM may be dated a little after that VM's end, or after the next one's launch.
        if is_of_another && !shows_held(event) {
            continue;
        }
        let is_late = named.is_some() && named == life.ended_as;
        if shows_held(event) && !is_late && (life.has_ended || life.is_leased_otherwise(&lease)) {
            lives.push(std::mem::take(&mut life).moments);
        }
        if stated_state(event).is_some_and(|state| !state.is_alive()) {
            (life.has_ended, life.ended_as) = (true, named);
        }
        life.lease.resize(lease.len(), None);
        life.lease.iter_mut().zip(lease).for_each(|(known, mark)| *known = mark.or(*known));
        life.moments.push((at, event));
    }
    lives.push(life.moments);
    lives
}

#[derive(Default)]
struct Life<'w> {
    moments: Vec<Moment<'w>>,
    has_ended: bool,
    /// The incarnation that its end named.
    ended_as: Option<&'w str>,
    /// The last known value of each mark.
    lease: Vec<Option<&'w str>>,
}

impl Life<'_> {
    /// A mark that comes or goes changes nothing: tags are written some time after the allocation.
    fn is_leased_otherwise(&self, lease: &[Option<&str>]) -> bool {
        self.lease.iter().zip(lease).any(|pair| matches!(pair, (Some(known), Some(mark)) if known != mark))
    }
}

fn shows_held(event: &Event) -> bool {
    let is_stateless_record = event::vm_record(event).is_some() && stated_state(event).is_none();
    shows_alive(event) || is_stateless_record || matches!(event.change, Some(Change::Allocated(_)))
}

fn incarnation(event: &Event) -> Option<&str> {
    Some(event::vm_record(event)?.incarnation.as_str()).filter(|it| !it.is_empty())
}

/// The marks of which VM it is, and then of who holds it.
fn lease<'w>(event: &'w Event, lease_tags: &[&str]) -> Vec<Option<&'w str>> {
    let record = event::vm_record(event);
    let tags = lease_tags.iter().map(|&key| record?.tags.get(key));
    let holders = [record.map(|it| &it.owner)].into_iter().chain(tags);
    [incarnation(event)]
        .into_iter()
        .chain(holders.map(|mark| mark.map(String::as_str).filter(|it| !it.is_empty())))
        .collect()
}
