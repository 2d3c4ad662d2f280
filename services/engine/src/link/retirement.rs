//! A cluster's stated end: by the user's word, or by that of the managed service that ran it.

use std::sync::Arc;
use std::time::Duration;

use model::{Place, Span, Subject, Time, event};
use proto::{Change, Event};

use crate::fold::{ClaimHistory, End};
use crate::load::Loader;

/// How long a cluster can still be read after its service has accepted its deletion.
const DELETION: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct Retirement {
    pub event: Arc<Event>,
    /// `None` if it is the user's word.
    pub service: Option<&'static str>,
    /// When it takes effect, which later listings of the cluster put off.
    pub at: Time,
}

impl Retirement {
    /// Each statement of the end of a cluster or a scope, withdrawn or not.
    pub async fn load_all(loader: &Loader, subject: Subject) -> Vec<Self> {
        let events = loader.events(subject).await.events();
        let new = |event: Arc<Event>| Self {
            service: loader.classifier().deleting_service(&event),
            at: event::time(&event),
            event,
        };
        events.into_iter().filter(|event| matches!(event.change, Some(Change::Retired(_)))).map(new).collect()
    }

    pub fn stated_at(&self) -> Time {
        event::time(&self.event)
    }

    pub fn place(&self) -> Place {
        self.event.place.as_ref().map(Place::from).unwrap_or_default()
    }

    /// The last time at which the cluster can be read without that withdrawing its end.
    pub fn readable_until(&self) -> Time {
        self.stated_at() + if self.service.is_some() { DELETION } else { Duration::ZERO }
    }

    /// Until when it is put off by the listings that still show a claim. [`Time::MAX`] withdraws it.
    pub fn postponed_by(&self, claim: &ClaimHistory) -> Option<Time> {
        if !claim.predates(self.stated_at()) {
            return None;
        }
        claim.seen(Span::onward(self.stated_at().next()))?;
        let too_late = self.readable_until().next();
        match claim.seen(Span::onward(too_late)) {
            Some(_) => Some(Time::MAX),
            None => claim.last_seen(too_late).map(Time::next),
        }
    }

    /// `None` if that withdraws it.
    pub fn postponed_until(&self, until: Option<Time>) -> Option<Self> {
        let at = until.into_iter().fold(self.at, Time::max).finite()?;
        Some(Self { at, ..self.clone() })
    }

    pub fn end(&self) -> End {
        End { at: self.at, last_sign: self.at, ..End::stated(&self.event) }
    }
}
