//! Turns a source's bytes into events, and tells the ledger what that source's words mean.
//!
//! This crate reads from a `Read` and opens nothing itself. Each source is one module, registered in [`SOURCES`].

mod attachment;
mod aws;
mod azure;
mod context;
mod draft;
mod excerpt;
mod gcp;
mod juju;
mod kubernetes;
mod launchers;
mod lenient;
mod listings;
mod local_time;
mod maas;
mod memory;
mod openstack;
mod options;
mod owners;
mod parser;
mod reader;
mod refusal;
mod shell;
mod source;
mod syntax;
mod vocabulary;

pub use aws::calls_read;
pub use draft::Draft;
pub use kubernetes::{Mirror, bundle, kinds_read, listed_as, scope as kubernetes_scope};
pub use lenient::Lenient;
pub use listings::{Listings, finish};
pub use local_time::{DateOrder, UtcOffset};
pub use options::{Limits, Options};
pub use parser::Parser;
pub use reader::{File, Outcome, read, read_on};
pub use refusal::{Cause, Limit, Refusal};
use source::Source;
pub use syntax::{parse_json, xml_as_json};
pub use vocabulary::{VOCABULARY, provider_names, scopes_labelled};

/// Juju comes last, because its tags outrank what a provider's own say of a VM's owner.
const SOURCES: &[Source] =
    &[aws::SOURCE, gcp::SOURCE, azure::SOURCE, kubernetes::SOURCE, maas::SOURCE, openstack::SOURCE, juju::SOURCE];
