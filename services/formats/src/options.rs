use bytesize::ByteSize;
use ledger::validity::{self, Invalid};
use ledger::{Span, Time};
use serde::Deserialize;

use crate::{DateOrder, Parser, UtcOffset};

/// What the user says about the input.
#[derive(Clone, Debug)]
pub struct Options {
    /// Without one, each record is recognised by its content.
    pub parser: Option<Parser>,
    /// A person may have saved it from a terminal or a spreadsheet. What a live source sends is just JSON or XML.
    pub is_saved_file: bool,
    pub observed_at: Option<Time>,
    pub complete: bool,
    pub kinds: Vec<String>,
    pub scope: Option<String>,
    pub cluster: Option<String>,
    pub site: Option<String>,
    pub date_order: Option<DateOrder>,
    pub utc_offset: Option<UtcOffset>,
    /// Events outside it are left out.
    pub window: Span,
    /// When the reading began. No capture time can be later.
    pub now: Time,
    pub clock: fn() -> Time,
    pub limits: Limits,
}

impl Options {
    /// Nothing is said.
    pub fn new(clock: fn() -> Time, limits: Limits) -> Self {
        Self {
            parser: None,
            is_saved_file: false,
            observed_at: None,
            complete: false,
            kinds: Vec::new(),
            scope: None,
            cluster: None,
            site: None,
            date_order: None,
            utc_offset: None,
            window: Span::ALWAYS,
            now: clock(),
            clock,
            limits,
        }
    }

    /// Refuses a time in the future. A stream can last for hours, so the clock is asked again if need be.
    pub(crate) fn check_time(&self, at: Time) -> Result<(), Invalid> {
        validity::check_time(at, self.now).or_else(|_| validity::check_time(at, (self.clock)()))
    }

    /// What `--scope` says after the prefix of a family of scopes, such as `aws`.
    pub(crate) fn scope_in(&self, family: &str) -> Option<&str> {
        self.scope.as_deref()?.strip_prefix(family)?.strip_prefix(':')
    }

    /// The same, where that prefix may be left out.
    pub(crate) fn loose_scope_in(&self, family: &str) -> Option<&str> {
        self.scope_in(family).or(self.scope.as_deref().filter(|scope| !scope.contains(':')))
    }

    /// Empty unless the user named one.
    pub(crate) fn site(&self) -> String {
        self.site
            .as_deref()
            .or(self.scope_in("maas"))
            .filter(|&site| site != crate::maas::UNNAMED)
            .unwrap_or_default()
            .into()
    }
}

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
