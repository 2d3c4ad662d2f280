use model::{Subject, Time, event};
use proto::{Actor, Change, Event, Place};

/// What the events of one record have in common.
#[derive(Clone, Default)]
pub struct Stamp {
    pub source: &'static str,
    /// The source's id for the record, if it has one.
    pub id: String,
    pub at: Option<Time>,
    pub actor: Option<Actor>,
    pub place: Option<Place>,
    pub scope: String,
}

impl Stamp {
    pub fn event(&self, subject: impl Into<Subject>, change: Change) -> Event {
        let mut event = Event {
            subject: subject.into().into(),
            occurred_at: self.at.map(Into::into),
            source: self.source.into(),
            actor: self.actor.clone(),
            place: self.place.clone(),
            scope: self.scope.clone(),
            change: Some(change),
            ..Event::default()
        };
        event.id = match self.id.as_str() {
            "" => event::content_id(&event),
            id => event::digest(&[self.source, id, &event.subject, event::kind(&event)].map(str::as_bytes)),
        };
        event
    }
}
