use crate::position::Frontier;

/// How the log was when it was last looked at.
#[derive(Clone, Default)]
pub struct Status {
    pub head: Frontier,
    /// What has been in the log for so long that a working projector has folded it.
    pub overdue: Frontier,
    /// Why the head may be out of date.
    pub problem: Option<String>,
}
