//! Folds events into each VM's history, lineage and findings.
//!
//! This crate does no I/O, reads no clock and knows no provider's spelling. [`assess`] works out one subject from a
//! [`World`], the part of the ledger that is in memory. When it needs more, it returns a [`Need`], and the caller loads
//! that and asks again. What it consulted is recorded, so the caller knows when to assess the subject anew.

mod assess;
mod dossier;
pub mod event;
mod fold;
pub mod footprint;
pub mod listing;
mod note;
mod policy;
mod rules;
mod selector;
mod spans;
mod subject;
mod terms;
mod time;
pub mod validity;
pub mod view;
pub mod vocabulary;
mod wording;
mod world;

pub use assess::{Assessment, ClaimSpan, Facets, FindingSpan, Rows, VmSpan, assess};
pub use dossier::{Carrier, Dossier};
pub use note::{Note, Topic};
pub use policy::{Grace, OwnerRule, Policy, Team};
pub use selector::Selector;
pub use subject::{Subject, SubjectKind};
pub use time::{Span, Time};
pub use wording::{count, is_control, known, lapse, list, printable};
pub use world::{Inquiry, Known, Need, Watched, World};

/// Raised whenever the same events would fold differently, so that stores rebuild themselves.
pub const FOLD_VERSION: u32 = 3;
