use std::fmt;

use formats::{FileReport, Refusal};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A folder of nothing but bad files should not fill the memory.
const MOST_ERRORS: usize = 1000;

/// What an import did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Report {
    /// What `retract` takes. Null after a dry run.
    pub batch: Option<String>,
    pub files: u64,
    pub records: u64,
    /// The new ones; after a dry run, all. Null unless the import waited until queries saw them.
    pub events: Option<u64>,
    pub duplicates: Option<u64>,
    /// How many VMs and claims its listings ended. Null unless the import waited until queries saw them.
    pub ended: Option<u64>,
    /// Records that say nothing about VMs.
    pub skipped: u64,
    /// Files within a folder or an archive that are of no known kind.
    pub unknown_files: u64,
    pub errors: Vec<Refused>,
    /// How many errors there were besides those listed.
    pub more_errors: u64,
    /// How each listing was dated, and whether it counts as complete.
    #[serde(rename = "notes")]
    pub remarks: Vec<String>,
    /// Signs that a listing was not as whole as it was declared to be.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Refused {
    pub file: String,
    /// Counted from 1. Null where the whole file is at fault.
    pub record: Option<u64>,
    pub message: String,
}

/// Reads as: trail/0412.json.gz: record 17: `eventTime` is "n/a"; expected a time such as 2026-02-10T08:00:00Z
impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, record, message } = self;
        match record {
            Some(record) => write!(f, "{file}: record {record}: {message}"),
            None if file.is_empty() => f.write_str(message),
            None => write!(f, "{file}: {message}"),
        }
    }
}

impl Report {
    pub(crate) fn add(&mut self, outcome: FileReport) {
        self.files += 1;
        self.records += outcome.records;
        self.skipped += outcome.skipped;
        self.more_errors += outcome.more_refusals;
        outcome.refusals.into_iter().for_each(|refusal| self.refuse(refusal));
        for remark in outcome.remarks {
            if !self.remarks.iter().any(|known| known == remark) {
                self.remarks.push(remark.into());
            }
        }
    }

    pub(crate) fn refuse(&mut self, Refusal { file, record, cause }: Refusal) {
        match self.errors.len() {
            ..MOST_ERRORS => self.errors.push(Refused { file, record, message: cause.to_string() }),
            _ => self.more_errors += 1,
        }
    }
}
