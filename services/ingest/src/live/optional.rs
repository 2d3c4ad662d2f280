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
