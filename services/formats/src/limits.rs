use bytesize::ByteSize;
use serde::Deserialize;

/// Bounds on what one file may make the ledger do. They lie well above real use.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most text that is held in memory at once.
    pub record_size: ByteSize,
    /// What all the listings that a process is reading may take. Each is held until its end.
    pub listings_size: ByteSize,
    /// What the events that one import has about one VM or claim may take. They are folded together.
    pub history_size: ByteSize,
    pub nesting: u8,
    /// A compressed file may grow to this size, or to `expansion_ratio` times its own if that is more.
    pub expanded_size: ByteSize,
    pub expansion_ratio: u64,
    /// Of archives within archives, and of envelopes within envelopes.
    pub archive_depth: u8,
}

impl Limits {
    /// The JSON parser goes no deeper.
    pub const DEEPEST_NESTING: u8 = 127;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            record_size: ByteSize::mib(64),
            listings_size: ByteSize::mib(192),
            history_size: ByteSize::mib(64),
            nesting: 64,
            expanded_size: ByteSize::mib(256),
            expansion_ratio: 500,
            archive_depth: 8,
        }
    }
}

/// A limit that has been met.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Limit {
    #[error("a record is larger than {0}; `record_size` under [limits] in the configuration raises that")]
    RecordSize(ByteSize),
    #[error("a record would take over {0} of memory; `record_size` under [limits] in the configuration raises that")]
    ParsedSize(ByteSize),
    #[error(
        "the listings that are being read would take over {0} of memory; `listings_size` under [limits] in the \
         configuration raises that"
    )]
    ListingsSize(ByteSize),
    #[error("its index of files is larger than {0}; unpack it, and import the folder")]
    ArchiveIndex(ByteSize),
    #[error("its aliases make a record larger than {0}; `record_size` under [limits] in the configuration raises that")]
    Aliases(ByteSize),
    #[error("it is nested more than {0} deep; `nesting` under [limits] in the configuration raises that")]
    Nesting(u8),
    #[error(
        "it expands to over {0}, and {1} times its size; `expanded_size` under [limits] in the configuration raises that"
    )]
    ExpandedSize(ByteSize, u64),
    #[error("it is wrapped more than {0} times; `archive_depth` under [limits] in the configuration raises that")]
    ArchiveDepth(u8),
}
