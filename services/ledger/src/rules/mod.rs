//! The rules for findings, one to a file. Evidence opens and closes each of them, so none takes the time of day.

mod double_claim;
mod expired;
mod finding;
mod ghost;
mod launch_storm;
mod never_joined;
mod orphan;
mod stuck_deleting;
mod stuck_provisioning;
mod stuck_taint;

pub use double_claim::spare_claims;
pub use finding::Found;
pub use launch_storm::{Burst, Launch, Waste, bursts, group_records, launch_notes, launch_storm};

use crate::fold::{Case, Claim, Link};
use crate::view::Kind;
use crate::{Inquiry, Known, Span};

pub struct Verdict {
    pub findings: Vec<Found>,
    /// When the VM is an orphan, whether or not another finding outranks that.
    pub orphaned: Vec<Span>,
}

/// One cause gives one finding: a ghost outranks the rest, then a stuck deletion, then an orphan.
pub fn on_vm<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Verdict> {
    let orphan = orphan::find(inquiry, case)?;
    let orphaned = orphan.spans();

    let mut findings = vec![double_claim::find(inquiry, case)?];
    let mut outranked = Vec::new();
    for found in
        [ghost::find(inquiry, case)?, stuck_deleting::find(inquiry, case)?, orphan, never_joined::find(inquiry, case)?]
    {
        let found = found.except(&outranked);
        outranked.extend(found.spans());
        findings.push(found);
    }
    findings.retain(Found::is_something);
    Ok(Verdict { findings, orphaned })
}

pub fn on_claim<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>, links: &[Link]) -> Known<Vec<Found>> {
    let mut findings = vec![stuck_provisioning::find(inquiry, claim, links)?];
    if claim.is_node() && stuck_taint::may_apply(claim) {
        let case = links.last().map_or(Ok(None), |link| Case::of_link(inquiry, link))?;
        let mut found = stuck_taint::find(inquiry, claim, case.as_ref())?;
        if let Some(case) = case.filter(|_| found.is_something()) {
            let outranks = |it: &&Found| matches!(it.kind, Kind::Ghost | Kind::StuckDeleting | Kind::Orphan);
            let outranked: Vec<Span> =
                on_vm(inquiry, &case)?.findings.iter().filter(outranks).flat_map(Found::spans).collect();
            found = found.except(&outranked);
        }
        findings.push(found);
    }
    findings.retain(Found::is_something);
    Ok(findings)
}
