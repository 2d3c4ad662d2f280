//! What each source's module tells the rest of this crate.

use ledger::Subject;
use ledger::vocabulary::{Act, Description, Origin, Provider, Reading, Script, Whereabouts};
use proto::{Place, Resource};
use serde_json::Value;

use crate::Cause;
use crate::context::{Context, Verdict};

pub struct Source {
    /// The keys of the arrays in which it keeps many records. Those are read one by one, and the envelope after them.
    pub lists: &'static [&'static str],
    /// What a record's bytes tell before they are parsed, if they are plainly of this source.
    pub glance: fn(&[u8]) -> Option<Glance>,
    /// `None` if the record is not of this source.
    pub read: fn(&Value, &mut Context) -> Option<Result<Verdict, Cause>>,
    pub sheets: &'static [Sheet],
    pub screens: &'static [Screen],
    pub provider: Option<Provider>,
    /// The VM that a Kubernetes `providerID` names, from its scheme, the parts of its path, and the user's site.
    pub provider_id: fn(&str, &[&str], &str) -> Option<Subject>,
    /// Adds what it knows of a VM's tags and launch to what the sources before it have said.
    pub origin: fn(&Description, Origin) -> Origin,
    /// The scope whose listings would show one of its provider's VMs.
    pub scope: fn(&Subject, &Place) -> Option<String>,
    /// What one of its records means.
    pub reading: fn(&Resource) -> Option<Reading>,
    /// Whether one of its scopes could be that of several places, for want of a region or a site.
    pub is_vague_scope: fn(&str) -> bool,
    /// The shell commands that do something to one of its records.
    pub command: fn(Act, &Resource, Whereabouts) -> Option<Script>,
}

impl Source {
    pub const SILENT: Self = Self {
        lists: &[],
        glance: |_| None,
        read: |_, _| None,
        sheets: &[],
        screens: &[],
        provider: None,
        provider_id: |_, _, _| None,
        origin: |_, origin| origin,
        scope: |_, _| None,
        reading: |_| None,
        is_vague_scope: |_| false,
        command: |_, _, _| None,
    };
}

pub enum Glance {
    Unrelated,
    /// It is worth parsing, but for the members with such keys.
    Skim(fn(&str) -> bool),
}

/// A kind of CSV file. Its columns go by the letters and digits of their headers, in lower case.
pub struct Sheet {
    /// Those that tell it from any other.
    pub columns: &'static [&'static str],
    pub read: fn(&Value, &mut Context) -> Result<Verdict, Cause>,
}

/// Output that is laid out for people, and leaves out what the ledger needs.
pub struct Screen {
    /// Words that its heading has.
    pub words: &'static [&'static str],
    /// What to run in its place.
    pub command: &'static str,
}
