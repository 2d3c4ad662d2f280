//! Turns a source's bytes into events, and tells the ledger what that source's words mean.
//!
//! This crate reads from a `Read` and opens nothing itself. Each source is one module, registered in [`SOURCES`].

mod aws;
mod context;
mod draft;
mod kubernetes;
mod lenient;
mod listings;
mod reader;
mod refusal;
mod syntax;
mod vocabulary;

use ledger::vocabulary::{Description, Origin, Reading};
use ledger::{Span, Subject, Time};
use proto::{Place, Resource};
use serde_json::Value;

use context::{Context, Verdict};
pub use draft::Draft;
pub use kubernetes::{bundle, scope as cluster_scope};
pub use listings::{Listings, finish};
pub use reader::{File, Outcome, read};
pub use refusal::{Cause, Refusal};
pub use vocabulary::VOCABULARY;

const SOURCES: &[Source] = &[aws::SOURCE, kubernetes::SOURCE];

struct Source {
    /// The keys of the arrays in which it keeps its records. Those are read one by one, and the envelope after them.
    lists: &'static [&'static str],
    /// Whether a record is plainly of this source and not about VMs, so that it need not be parsed.
    is_unrelated: fn(&[u8]) -> bool,
    /// `None` if the record is not of this source.
    read: fn(&Value, &mut Context) -> Option<Result<Verdict, Cause>>,
    /// What one of its VMs' tags and launch say.
    origin: fn(&Description) -> Option<Origin>,
    /// The scope whose listings would show one of its VMs.
    scope: fn(&Subject, &Place) -> Option<String>,
    /// What one of its records means.
    reading: fn(&Resource) -> Option<Reading>,
}

/// What the user says about the input.
#[derive(Clone, Debug)]
pub struct Options {
    pub observed_at: Option<Time>,
    pub complete: bool,
    pub kinds: Vec<String>,
    pub scope: Option<String>,
    pub cluster: Option<String>,
    /// Events outside it are left out.
    pub window: Span,
    /// No capture time can be later than this.
    pub now: Time,
}

impl Options {
    /// What `--scope` says within a family of scopes such as `aws`, with or without that prefix.
    fn scope_in(&self, family: &str) -> Option<&str> {
        let scope = self.scope.as_deref()?;
        match scope.split_once(':') {
            Some((prefix, rest)) if prefix == family => Some(rest),
            Some(_) => None,
            None => Some(scope),
        }
    }
}
