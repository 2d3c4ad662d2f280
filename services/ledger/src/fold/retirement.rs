//! A cluster's stated end: by the user's word, or by that of the managed service that ran it.

use std::time::Duration;

use proto::Event;

use super::Claim;
use super::presence::End;
use crate::{Inquiry, Known, Span, Time, event};

/// How long a cluster can still be read after its service has accepted its deletion.
const DELETION: Duration = Duration::from_hours(1);

#[derive(Clone, Copy)]
pub struct Retirement<'w> {
    pub event: &'w Event,
    /// `None` if it is the user's word.
    pub service: Option<&'static str>,
    /// When it takes effect, which later reads of the cluster put off. [`Time::NEVER`] once it is withdrawn.
    pub at: Time,
}

impl<'w> Retirement<'w> {
    pub fn new(inquiry: &Inquiry, event: &'w Event) -> Self {
        Self { event, service: (inquiry.vocabulary.deleting_service)(event), at: event::time(event) }
    }

    pub fn stated_at(&self) -> Time {
        event::time(self.event)
    }

    /// The last time at which the cluster can be read without that withdrawing its end.
    pub fn readable_until(&self) -> Time {
        self.stated_at() + if self.service.is_some() { DELETION } else { Duration::ZERO }
    }

    /// Until when it is put off by the reads that still show a claim.
    pub fn outlived_by(&self, inquiry: &Inquiry, claim: &Claim) -> Known<Option<Time>> {
        let (stated_at, too_late) = (self.stated_at(), self.readable_until().next());
        if !claim.predates(stated_at) || claim.seen(inquiry, Span::onward(stated_at.next()))?.is_none() {
            return Ok(None);
        }
        if claim.seen(inquiry, Span::onward(too_late))?.is_some() {
            return Ok(Some(Time::NEVER));
        }
        Ok(claim.last_seen(inquiry, too_late)?.map(Time::next))
    }

    /// `None` if it is withdrawn.
    pub fn put_off(self, until: Option<Time>) -> Option<Self> {
        Some(Self { at: until.map_or(self.at, |until| until.max(self.at)).finite()?, ..self })
    }

    pub fn end(&self) -> End {
        End { at: self.at, last_sign: self.at, ..End::stated(self.event) }
    }
}
