//! Cuts JSON, YAML, XML and CSV into records, hands each to the [`Format`] that knows it, and puts listings together.
//!
//! This crate reads from a `Read`, opens nothing itself, and knows no provider's spelling.

mod bill;
mod builder;
mod context;
mod draft;
mod excerpt;
mod format;
mod lenient;
mod limits;
mod listings;
pub mod local_time;
pub mod memory;
mod node;
mod options;
mod reader;
mod refusal;
mod report;
mod stamp;
mod syntax;
mod tree;

pub use bill::Charge;
pub use context::{Context, Glance, Held, Verdict, evidence_text};
pub use draft::{Draft, File, Unplaced};
pub use excerpt::Excerpt;
pub use format::{Bundle, Format, Formats, Screen, Sheet};
pub use lenient::Lenient;
pub use limits::{Limit, Limits};
pub use listings::finish;
pub use local_time::{DateOrder, UtcOffset};
pub use node::{BorrowedValue, Node};
pub use options::Options;
pub use reader::{read, read_on};
pub use refusal::{Cause, Refusal};
pub use report::{FileReport, ListingsReport};
pub use stamp::Stamp;
pub use tree::parse_json;
