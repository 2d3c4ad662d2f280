/// What a process does about folding.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// It folds what it needs, unless another process is at it.
    Query,
    /// The same, and it gives the ledger its policy.
    Import,
    /// The same as a query, but it accepts a log that is shorter than a store remembers.
    Rebuild,
    /// It runs `Store::follow`, and gives the ledger its policy.
    Projector,
    /// It leaves folding to others.
    None,
}

impl Duty {
    pub(crate) fn is_command(self) -> bool {
        matches!(self, Self::Query | Self::Import | Self::Rebuild)
    }

    pub(crate) fn gives_policy(self) -> bool {
        matches!(self, Self::Import | Self::Projector)
    }
}
