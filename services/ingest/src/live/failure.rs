//! Why a source could not be read, and whether to ask again at once.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

/// The code of every failure for want of a permission.
pub const FORBIDDEN: &str = "forbidden";

const LONGEST_QUOTE: usize = 300;
const RETRIES: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Rather than wait longer within one poll, the poller reports a failure.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Its message goes into the log, so it must hold no secret.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    message: String,
    /// How long to wait at the least. `None` if it takes a person to mend it.
    pub pause: Option<Duration>,
    /// What the source called it, where a caller may go by that.
    pub code: String,
}

impl Failure {
    pub fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), pause: None, code: String::new() }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self { pause: Some(Duration::ZERO), ..Self::permanent(message) }
    }

    pub fn coded(self, code: &str) -> Self {
        Self { code: code.into(), ..self }
    }

    pub fn of(self, what: &str) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }

    /// The first line of what a server or a program said. Later lines can repeat a request's credentials.
    pub fn quote(text: &str) -> &str {
        let line = text.trim().lines().next().unwrap_or_default();
        line[..line.floor_char_boundary(LONGEST_QUOTE)].trim_end()
    }

    /// What lies at the bottom of an error.
    pub fn root_of(error: &(dyn std::error::Error + 'static)) -> String {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::quote(&root.to_string()).into()
    }
}

impl From<crate::error::Error> for Failure {
    fn from(error: crate::error::Error) -> Self {
        Self::transient(error.to_string())
    }
}

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        Self::transient(error.to_string())
    }
}

impl From<formats::Cause> for Failure {
    fn from(cause: formats::Cause) -> Self {
        Self::permanent(format!("its answer was refused: {cause}"))
    }
}

/// Makes a call, with a time-out on each attempt, and again after a transient failure.
pub async fn retry<T, F>(timeout: Duration, mut call: impl FnMut() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let attempt = || {
        let call = tokio::time::timeout(timeout, call());
        async move {
            let silence = || Failure::permanent(format!("no answer within {}", text::duration(timeout)));
            call.await.unwrap_or_else(|_| Err(silence()))
        }
    };
    let pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES).with_jitter();
    let heeding = |failure: &Failure, usual: Option<Duration>| Some(usual?.max(failure.pause?));
    attempt
        .retry(pauses)
        .when(|failure| failure.pause.is_some_and(|pause| pause <= LONGEST_PAUSE))
        .adjust(heeding)
        .await
}
