#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] log::Error),
    #[error("the log has the events, as batch {batch}, but queries do not see them yet: {cause}")]
    Unseen { batch: String, cause: store::Error },
    #[error("the import was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
    #[error("event {number}: {cause}")]
    Invalid { number: usize, cause: String },
    #[error("{0}")]
    Malformed(String),
    #[error("event {number}: {cause}")]
    Forbidden { number: usize, cause: String },
    #[error("{0} is another source's, so this sender cannot speak for it")]
    Foreign(String),
    #[error("too much is being sent at once; try again shortly")]
    Busy,
    #[error(transparent)]
    Store(#[from] store::Error),
}
