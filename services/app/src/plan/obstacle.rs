/// Why no command is safe to give for a finding.
#[derive(Debug, PartialEq)]
pub enum Obstacle {
    /// The commands would end a VM that this claim holds.
    Held(String),
    /// They would delete a resource that is attached to something, or that a claim holds.
    InUse,
    /// They would end a VM, or remove a record, whose machine or name has been handed out again.
    Reassigned,
    /// Removing the claim would drain and delete the Node of this name, which is now another VM's.
    NodeTaken(String),
    /// Stopping was asked for, and the finding is not of a running VM that would stay stopped.
    NothingToStop,
    /// The finding no longer holds, and what the commands would remove is still there.
    Outdated,
    /// A name could be taken for an option, or cannot be printed as it is.
    UnsafeName,
    /// No command mends it.
    NeedsAPerson,
}
