use model::listing::VMS;
use model::validity::{self, Invalid};
use model::{ResourceKind, Span, Time};

use crate::limits::Limits;
use crate::local_time::{DateOrder, UtcOffset};

/// What the user says about the input.
#[derive(Clone, Debug)]
pub struct Options {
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

    /// What an empty listing of a provider's is of, if the user has said.
    pub fn kind_of_empty_listing(&self) -> Option<&str> {
        let of_resources = self.kinds.iter().find(|word| ResourceKind::of_listing(word).is_some());
        of_resources.map(String::as_str).or((!self.kinds.is_empty()).then_some(VMS))
    }

    /// What `--scope` says after the prefix of a family of scopes, such as `aws`.
    pub fn scope_in(&self, family: &str) -> Option<&str> {
        self.scope.as_deref()?.strip_prefix(family)?.strip_prefix(':')
    }

    /// The same, where that prefix may be left out.
    pub fn loose_scope_in(&self, family: &str) -> Option<&str> {
        self.scope_in(family).or(self.scope.as_deref().filter(|scope| !scope.contains(':')))
    }
}
