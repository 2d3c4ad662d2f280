//! What a source finds that it can read, when it asks its provider.

use async_trait::async_trait;

use super::failure::Failure;
use super::job::PollerSpec;
use super::poll_context::{PollContext, Poller};

/// The name of the poller that tells how a survey went.
pub const SURVEY: &str = "survey";

pub struct Survey<P = PollerSpec> {
    pub pollers: Vec<P>,
    /// Who it is logged in as, and what it reads.
    pub summary: Option<String>,
    /// What it leaves unread and why, where that is no failure.
    pub skipped: Vec<String>,
    /// Why there may be more to read. It is a blind spot.
    pub problem: Option<String>,
    /// Its login does not work, as its pollers will tell. It should be asked again soon.
    pub is_provisional: bool,
}

impl<P> Survey<P> {
    pub fn of(pollers: Vec<P>) -> Self {
        Self { pollers, summary: None, skipped: Vec::new(), problem: None, is_provisional: false }
    }

    pub(super) fn map<Q>(self, convert: impl FnMut(P) -> Q) -> Survey<Q> {
        let Self { pollers, summary, skipped, problem, is_provisional } = self;
        Survey { pollers: pollers.into_iter().map(convert).collect(), summary, skipped, problem, is_provisional }
    }
}

/// A survey's problem, if it had one.
pub struct SurveyOutcome(pub Option<String>);

#[async_trait]
impl Poller for SurveyOutcome {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        self.0.iter().for_each(|problem| context.complain(problem));
        Ok(())
    }
}
