//! What a provider tells this crate about the files and answers that it writes.

use std::io::Read;

use model::Time;
use serde_json::Value;

use crate::context::{Context, Glance, RecordReader, Verdict};
use crate::draft::Draft;
use crate::options::Options;
use crate::refusal::Cause;
use crate::report::ListingsReport;

#[derive(Clone, Copy)]
pub struct Format {
    /// The keys of the arrays in which it keeps many records. Those are read one by one, and the envelope after them.
    pub lists: &'static [&'static str],
    /// What a record's bytes tell before they are parsed, if they are plainly of this format.
    pub glance: fn(&[u8]) -> Option<Glance>,
    /// `None` if the record is not of this format.
    pub read: fn(&Value, &mut Context) -> Option<Result<Verdict, Cause>>,
    pub sheets: &'static [Sheet],
    pub screens: &'static [Screen],
    pub bundle: Option<Bundle>,
    /// What stands before the colon in the scopes of its listings of VMs, if it has any.
    pub vm_scope_prefix: Option<&'static str>,
    /// The full names of the kinds that `--kinds` can name.
    pub kinds: fn() -> Vec<String>,
    /// Those of them that one word of `--kinds` can mean.
    pub kinds_named: fn(&str) -> Vec<String>,
    /// Adds a draft's [`crate::Unplaced`] objects to it as of a time. Returns the scope, if it may be a cluster's listing.
    pub place: fn(&mut Draft, Time, &Options, &mut ListingsReport) -> Option<String>,
}

impl Format {
    pub const NONE: Self = Self {
        lists: &[],
        glance: |_| None,
        read: |_, _| None,
        sheets: &[],
        screens: &[],
        bundle: None,
        vm_scope_prefix: None,
        kinds: Vec::new,
        kinds_named: |_| Vec::new(),
        place: |_, _, _, _| None,
    };
}

/// A kind of CSV file. Its columns go by the letters and digits of their headers, in lower case.
pub struct Sheet {
    /// Those that tell it from any other.
    pub columns: &'static [&'static str],
    /// All that it reads. A bill has hundreds of others. With `None`, it is given every column.
    pub reads: Option<&'static [&'static str]>,
    /// Is given the file's columns, before any row.
    pub begin: fn(&[String], &mut Context) -> Result<(), Cause>,
    pub read: fn(&Value, &mut Context) -> Result<Verdict, Cause>,
}

impl Sheet {
    pub const fn new(
        columns: &'static [&'static str],
        read: fn(&Value, &mut Context) -> Result<Verdict, Cause>,
    ) -> Self {
        Self { columns, reads: None, begin: |_, _| Ok(()), read }
    }

    pub(crate) fn column(header: &[u8]) -> String {
        header
            .iter()
            .filter(|byte| byte.is_ascii_alphanumeric())
            .map(|byte| char::from(byte.to_ascii_lowercase()))
            .collect()
    }

    pub(crate) fn is_header(&self, columns: &[String]) -> bool {
        self.columns.iter().all(|&name| columns.iter().any(|column| column == name))
    }

    /// The positions of those that it reads.
    pub(crate) fn chosen(&self, columns: &[String]) -> Vec<usize> {
        let is_read =
            |column: &str| self.reads.is_none_or(|reads| reads.contains(&column) || self.columns.contains(&column));
        (0..columns.len()).filter(|&position| is_read(&columns[position])).collect()
    }
}

/// Output that is laid out for people, and leaves out what the ledger needs.
pub struct Screen {
    /// Words that its heading has.
    pub words: &'static [&'static str],
    /// What to run in its place.
    pub command: &'static str,
}

/// A tree of files that is one listing. Each function takes a file's path.
#[derive(Clone, Copy)]
pub struct Bundle {
    /// The top of the bundle that the file is in.
    pub root: fn(&str) -> Option<&str>,
    /// It cannot be about VMs, and is not opened.
    pub is_irrelevant: fn(&str) -> bool,
    /// The listing has a hole if the file cannot be read.
    pub should_hold_claims: fn(&str) -> bool,
    pub is_timestamp: fn(&str) -> bool,
    pub read_timestamp: fn(&mut dyn Read, &mut Context) -> Result<(), Cause>,
}

/// The formats that an input may have: all for a file, and one for a poller, which knows what it has fetched.
#[derive(Clone, Copy)]
pub struct Formats(pub &'static [Format]);

impl Formats {
    pub fn bundles(self) -> impl Iterator<Item = Bundle> {
        self.0.iter().filter_map(|format| format.bundle)
    }

    /// The positions of the columns that are read of a table with these headers. `None` if no format knows it.
    pub fn columns_read(self, headers: &[&str]) -> Option<Vec<usize>> {
        let columns: Vec<String> = headers.iter().map(|header| Sheet::column(header.as_bytes())).collect();
        Some(self.sheet(&columns)?.chosen(&columns))
    }

    pub(crate) fn sheet(self, columns: &[String]) -> Option<&'static Sheet> {
        self.0.iter().flat_map(|format| format.sheets).find(|sheet| sheet.is_header(columns))
    }

    pub(crate) fn bundle_root(self, path: &str) -> Option<&str> {
        self.bundles().find_map(|bundle| (bundle.root)(path))
    }

    pub(crate) fn is_scope_of_vms(self, scope: &str) -> bool {
        scope
            .split_once(':')
            .is_some_and(|(prefix, _)| self.0.iter().any(|format| format.vm_scope_prefix == Some(prefix)))
    }
}

impl RecordReader for Formats {
    fn list_keys(&self) -> Vec<&'static str> {
        self.0.iter().flat_map(|format| format.lists).copied().collect()
    }

    fn glance(&self, record: &[u8]) -> Option<Glance> {
        self.0.iter().find_map(|format| (format.glance)(record))
    }

    fn read(&self, record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
        self.0.iter().find_map(|format| (format.read)(record, context))
    }
}
