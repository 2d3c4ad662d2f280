use async_trait::async_trait;

use super::failure::{FORBIDDEN, Failure};
use super::poll_context::{PollContext, Poller};

/// How its warning begins.
pub const SKIPPED: &str = "skipped";

/// A poller that nobody asked for by name. If it is forbidden, that is said, and is no failure.
pub struct Optional<P>(pub P);

#[async_trait]
impl<P: Poller> Poller for Optional<P> {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        match self.0.poll(context).await {
            Err(failure) if failure.code == FORBIDDEN => {
                (context.warning, context.is_idle) = (Some(format!("{SKIPPED}, since {failure}")), true);
                Ok(())
            }
            outcome => outcome,
        }
    }
}

/// The listings of one poll that the login may not read. They are said together, and are no failure.
#[derive(Default)]
pub struct Skipped {
    /// What each is of, and the refusal of the first.
    kinds: Vec<&'static str>,
    first: Option<Failure>,
}

impl Skipped {
    /// Any other failure leaves the poll's further listings to be tried too.
    pub fn note(&mut self, kind: &'static str, outcome: Result<(), Failure>, context: &mut PollContext) {
        match outcome {
            Ok(()) => {}
            Err(failure) if failure.code == FORBIDDEN => {
                self.kinds.push(kind);
                self.first.get_or_insert(failure);
            }
            Err(failure) => context.complain(failure),
        }
    }

    pub fn finish(self, context: &mut PollContext) {
        context.is_idle = context.records() == 0;
        context.warning = self
            .first
            .map(|first| format!("{SKIPPED} {}, since {first}", text::list(self.kinds.into_iter().map(String::from))));
    }
}
