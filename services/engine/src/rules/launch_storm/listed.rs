//! The members that an episode lists, as time goes on. Each change touches one, so a storm costs no more than its size.

use std::collections::BTreeSet;

use model::{At, Cursor, Span, Time};

use super::members::Member;
use crate::index::WasteKind;

/// Each set has positions in `involved`, and so is in order of launch.
#[derive(Default)]
pub struct ListedMembers<'a> {
    involved: Vec<&'a Member<'a>>,
    /// When each may change, the latest first.
    changes: Vec<(Time, usize)>,
    pub all: BTreeSet<usize>,
    pub active: BTreeSet<usize>,
    pub wasted: BTreeSet<usize>,
    pub unclaimed: BTreeSet<usize>,
    pub confirmed: BTreeSet<usize>,
    pub in_a_burst: BTreeSet<usize>,
}

impl<'a> ListedMembers<'a> {
    pub fn new(involved: Vec<&'a Member<'a>>) -> Self {
        let mut changes = Vec::new();
        for (position, member) in involved.iter().enumerate() {
            changes.extend(member.changes().map(|time| (time, position)));
        }
        changes.sort_unstable_by(|one, other| other.cmp(one));
        Self { involved, changes, ..Self::default() }
    }

    pub fn advance(&mut self, episode: Span, now: &Cursor) {
        while let Some((_, position)) = self.changes.pop_if(|(time, _)| now.has_reached(*time)) {
            self.update(position, episode, now.time());
        }
    }

    pub fn members(&self, positions: &BTreeSet<usize>) -> impl DoubleEndedIterator<Item = &'a Member<'a>> {
        positions.iter().map(|&position| self.involved[position])
    }

    fn update(&mut self, position: usize, episode: Span, at: Time) {
        let member = self.involved[position];
        let (is_listed, waste) = (member.is_listed(episode, at), member.waste_by(at));
        for (set, fits) in [
            (&mut self.all, true),
            (&mut self.active, member.active.contains(at)),
            (&mut self.wasted, waste.is_some()),
            (&mut self.unclaimed, waste.is_some_and(|waste| waste.kind == WasteKind::Unclaimed)),
            (&mut self.confirmed, waste.is_some_and(|waste| at.has_reached(waste.confirmed_at))),
            (&mut self.in_a_burst, member.burst_by(at).is_some()),
        ] {
            if is_listed && fits {
                set.insert(position);
            } else {
                set.remove(&position);
            }
        }
    }
}
