//! A person's commands are events like any others.

use model::{Subject, Time};
use proto::{Actor, Change, Event, SignedOut};

use crate::error::Error;
use crate::service::Service;

pub fn user_event(by: Option<String>, subject: Subject, at: Time, change: Change) -> Event {
    Event {
        subject: subject.into(),
        occurred_at: Some(at.into()),
        actor: by.map(|principal| Actor { principal, ..Actor::default() }),
        change: Some(change),
        ..Event::default()
    }
}

impl Service {
    /// Returns once queries see the events, with their batch.
    pub(crate) async fn record(&self, events: Vec<Event>) -> Result<Option<String>, Error> {
        Ok(ingest::record(&self.destination(), events).await?.batch)
    }

    /// Ends a browser's session, in every process.
    pub async fn sign_out(&self, by: String, session: String) -> Result<(), Error> {
        let event = user_event(Some(by), Subject::sessions(), ingest::now(), Change::SignedOut(SignedOut { session }));
        self.record(vec![event]).await.map(drop)
    }

    pub async fn is_signed_out(&self, session: &str) -> Result<bool, Error> {
        let ask = || async {
            self.store.freshen().await?;
            self.store.snapshot().await?.is_signed_out(session).await
        };
        Ok(self.store.recovering(ask, store::Error::is_damage_in).await?)
    }
}
