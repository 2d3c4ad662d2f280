use std::fmt;

/// Reads as: trail/0412.json.gz: record 17: `eventTime` is "n/a"; expected a time such as 2026-02-10T08:00:00Z
#[derive(Debug)]
pub struct Refusal {
    pub file: String,
    /// Counted from 1. `None` where the whole file is at fault.
    pub record: Option<u64>,
    pub cause: Cause,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.record {
            Some(record) => write!(f, "{}: record {record}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is empty; the command that should have filled it may have failed")]
    Empty,
    #[error("it is not a kind of input that vmledger knows; `vmledger import --help` lists those")]
    Unknown,
    #[error("it is cut off before its end")]
    CutOff,
    #[error("it is not valid {syntax}: {problem}")]
    Malformed { syntax: &'static str, problem: String },
    #[error("it is past the limit of {0}")]
    PastLimit(String),
    #[error("`{field}` is {found}; expected {expected}")]
    Field { field: &'static str, found: String, expected: &'static str },
    #[error("it is an error that was saved in place of the data: {0}")]
    ErrorBody(String),
    #[error(
        "this accepted {0} call names no instance, so the ledger may miss what it did; a listing makes up for that"
    )]
    NoInstances(String),
    #[error("it is in {found}, but --scope says {declared}")]
    OtherScope { found: String, declared: String },
    #[error("the listing is empty, so it does not say what it lists; add {0}")]
    EmptyListing(&'static str),
    #[error(
        "--kinds names {0:?}; expected vms, nodes, machines, machinesets, machinepools, nodeclaims, nodepools or pods"
    )]
    UnknownKind(String),
}
