//! Some providers hand one id out again and again. Each time is a life, with its own launch, claims and end.

use proto::{Change, Event};

use super::presence::Moment;
use super::snapshot::{shows_alive, stated_state};
use crate::event;

/// Cuts a VM's moments, which are in order, where it is seen held after its end, or held by another.
pub fn split<'w>(moments: Vec<Moment<'w>>, lease_tags: &[&str]) -> Vec<Vec<Moment<'w>>> {
    let mut lives = Vec::new();
    let mut life = Life::default();
    for (at, event) in moments {
        let lease = lease(event, lease_tags);
        let is_held = shows_alive(event) || matches!(event.change, Some(Change::Allocated(_)));
        if is_held && (life.has_ended || life.is_leased_otherwise(&lease)) {
            lives.push(std::mem::take(&mut life).moments);
        }
        life.has_ended |= stated_state(event).is_some_and(|state| !state.is_alive());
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
    /// The last known value of each mark.
    lease: Vec<Option<&'w str>>,
}

impl Life<'_> {
    /// A mark that comes or goes changes nothing: tags are written some time after the allocation.
    fn is_leased_otherwise(&self, lease: &[Option<&str>]) -> bool {
        self.lease.iter().zip(lease).any(|pair| matches!(pair, (Some(known), Some(mark)) if known != mark))
    }
}

/// The marks of who holds the VM.
fn lease<'w>(event: &'w Event, lease_tags: &[&str]) -> Vec<Option<&'w str>> {
    let record = event::vm_record(event);
    let tags = lease_tags.iter().map(|&key| record?.tags.get(key));
    let marks = [record.map(|it| &it.owner)].into_iter().chain(tags);
    marks.map(|mark| mark.map(String::as_str).filter(|mark| !mark.is_empty())).collect()
}
