use std::io;

use bytesize::ByteSize;

use crate::limits::Limit;

#[derive(Debug)]
pub struct Refusal {
    pub file: String,
    /// Counted from 1. `None` where the whole file is at fault.
    pub record: Option<u64>,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("it is empty; the command that should have filled it may have failed")]
    Empty,
    #[error("it is not a kind of input that vmledger knows; `vmledger import --help` lists those")]
    Unknown,
    #[error("it is cut off before its end")]
    CutOff,
    #[error("it is not valid {syntax}: {problem}")]
    Malformed { syntax: &'static str, problem: String },
    #[error("its beginning is missing")]
    NoStart,
    #[error("it is laid out for people, and lacks what the ledger needs; import the output of: {0}")]
    ForPeople(&'static str),
    #[error("it has {cells} of the header's {columns} columns")]
    ShortRow { cells: usize, columns: usize },
    #[error("the date in {0:?} can be read with the day or the month first; say which with --date-order dmy or mdy")]
    AmbiguousDate(String),
    #[error(
        "the account id {0:?} is not twelve digits, as after a spreadsheet took it for a number; use the file as it was downloaded"
    )]
    MangledAccount(String),
    #[error(transparent)]
    PastLimit(#[from] Limit),
    #[error(
        "the events of {subject} would take over {most} of memory, so the rest of them were left out; `history_size` \
         under [limits] in the configuration raises that"
    )]
    LongHistory { subject: String, most: ByteSize },
    #[error(transparent)]
    Invalid(#[from] model::validity::Invalid),
    #[error("`{field}` is {found}; expected {expected}")]
    Field { field: &'static str, found: String, expected: &'static str },
    #[error("{0}")]
    Unusable(&'static str),
    #[error("the command that made it reported an error: {0}")]
    ErrorBody(String),
    #[error(
        "this accepted {0} call names no instance, so the ledger may miss what it did; a listing makes up for that"
    )]
    NoInstances(String),
    #[error("its delivery also has {0}, which was not imported with it, so none of that delivery counts")]
    MissingPart(String),
    #[error("this bill names no resources; turn on \"Include resource IDs\" for its export")]
    NoResourceIds,
    #[error("it is in {found}, but --scope says {declared}")]
    OtherScope { found: String, declared: String },
    #[error("the listing is empty, so it does not say what it lists; add {0}")]
    EmptyListing(&'static str),
    #[error(
        "--kinds names {word:?}; expected vms, clusters, disks, addresses, interfaces, load-balancers, or one of {known}"
    )]
    UnknownKind { word: String, known: String },
    #[error(
        "--kinds names {word:?}, and the file has none. That short name fits two APIs, so the query may have gone to the \
     wrong one; name {meanings} in full, to kubectl and in --kinds"
    )]
    AmbiguousKind { word: String, meanings: String },
}

/// A reader can report a limit only as an error of its own.
impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Limit>()) {
            Some(&limit) => limit.into(),
            None => Self::Unreadable(error),
        }
    }
}
