//! Each delivery of a bill repeats its month so far, so of all those in an import only the last may count.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::bill::BillId;
use model::{Time, event};
use proto::{Billed, Change, Event, Evidence};
use text::count;

use super::statement::{BillFile, Statement};
use crate::options::Options;
use crate::refusal::{Cause, Refusal};
use crate::report::ListingsReport;

/// A file that is, or may have been, a part of a bill.
pub struct BillDraft {
    pub name: String,
    pub modified: Time,
    pub bill: BillFile,
}

/// A statement, and the file that it is from: the first, if there are several.
struct Delivered {
    statement: Statement,
    file: String,
    at: Time,
}

impl Delivered {
    fn lateness(&self) -> (Time, Time, String) {
        (self.statement.covers.until, self.at, self.file.clone())
    }
}

/// The files of a delivery are in one folder.
pub fn finish(drafts: Vec<BillDraft>, options: &Options, report: &mut ListingsReport) {
    let incomplete = incomplete_folders(&drafts, report);
    let mut by_folder: BTreeMap<(BillId, String), Vec<Delivered>> = BTreeMap::new();
    for BillDraft { name, modified, bill } in drafts {
        if incomplete.contains(folder(&name)) {
            continue;
        }
        let at = options.observed_at.unwrap_or(modified).min(options.now);
        for statement in bill.statements {
            let files = by_folder.entry((statement.id.clone(), folder(&name).into())).or_default();
            files.push(Delivered { statement, file: name.clone(), at });
        }
    }
    let mut by_bill: BTreeMap<BillId, Vec<Delivered>> = BTreeMap::new();
    for ((bill, _), files) in by_folder {
        by_bill.entry(bill).or_default().extend(joined(files));
    }
    let last: Vec<Delivered> =
        by_bill.into_values().filter_map(|all| all.into_iter().max_by_key(Delivered::lateness)).collect();
    let month = |delivered: &Delivered| (delivered.statement.id.month.clone(), delivered.statement.id.currency.clone());
    report.remarks.extend(last.chunk_by(|one, other| month(one) == month(other)).map(remark));
    last.into_iter().for_each(|delivered| _ = report.offer(event(delivered)));
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A part of a delivery would take the place of a whole one.
fn incomplete_folders(drafts: &[BillDraft], report: &mut ListingsReport) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for draft in drafts.iter().filter(|draft| draft.bill.is_damaged) {
        let has_bills = || drafts.iter().any(|other| other.bill.is_bill && folder(&other.name) == folder(&draft.name));
        if folders.insert(folder(&draft.name).to_owned()) && has_bills() {
            report.remarks.push(format!("{} could not be read whole, so no bill in its folder counts.", draft.name));
        }
    }
    for manifest in drafts.iter().filter(|draft| !draft.bill.promised.is_empty()) {
        let found = |path: &String| drafts.iter().find(|draft| is_same_file(&draft.name, path, &manifest.name));
        let promised = &manifest.bill.promised;
        if let (Some(present), Some(missing)) =
            (promised.iter().find_map(found), promised.iter().find(|path| found(path).is_none()))
        {
            folders.insert(folder(&present.name).to_owned());
            report.refusals.push(Refusal {
                file: manifest.name.clone(),
                record: None,
                cause: Cause::MissingPart(missing.clone()),
            });
        }
    }
    folders
}

/// Every delivery's files have the same names, so the file must be in the folder that is named, or beside the manifest.
fn is_same_file(file: &str, promised: &str, manifest: &str) -> bool {
    let base = |path: &str| path.rsplit('/').next().unwrap_or_default().trim_end_matches(".gz").to_owned();
    // A zip file's member is named after the archive.
    let file =
        file.find(".zip/").filter(|_| promised.ends_with(".zip")).map_or(file, |end| &file[..end + ".zip".len()]);
    base(file) == base(promised) && (base(folder(file)) == base(folder(promised)) || folder(file) == folder(manifest))
}

/// The last delivery among the files of one folder.
fn joined(mut files: Vec<Delivered>) -> Option<Delivered> {
    files.sort_by_cached_key(|file| Reverse(file.lateness()));
    files.into_iter().reduce(|mut whole, file| {
        if !file.statement.repeats(&whole.statement) {
            whole.statement.absorb(file.statement);
            whole.at = whole.at.max(file.at);
        }
        whole
    })
}

/// Of the accounts of one month and currency.
fn remark(bills: &[Delivered]) -> String {
    let BillId { month, currency, .. } = &bills[0].statement.id;
    let total = bills.iter().map(|bill| bill.statement.nanos).sum::<i128>() as f64 / 1e9;
    let until = bills.iter().map(|bill| bill.statement.covers.until).fold(Time::MIN, Time::max);
    format!(
        "The bill of {month} has {total:.2} {currency} for VMs and their resources, in {}, up to {until}.",
        count(bills.len(), "account")
    )
}

fn event(Delivered { statement, file, at }: Delivered) -> Event {
    let Statement { id, covers, mut parts, nanos, vm_nanos, .. } = statement;
    let micros = |nanos: i128| i64::try_from((nanos + 500).div_euclid(1000)).unwrap_or(i64::MAX);
    parts.sort_unstable();
    let billed = Billed {
        from: Some(covers.from.into()),
        until: Some(covers.until.into()),
        parts,
        micros: micros(nanos),
        vm_micros: vm_nanos.into_iter().map(|(scope, nanos)| (scope, micros(nanos))).collect(),
    };
    let mut event = Event {
        subject: id.subject().into(),
        occurred_at: Some(at.into()),
        evidence: Some(Evidence { file, ..Evidence::default() }),
        change: Some(Change::Billed(billed)),
        ..Event::default()
    };
    event::fill_in(&mut event, "bill");
    event
}
