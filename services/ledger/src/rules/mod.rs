//! The rules for findings, one to a file. Evidence opens and closes each of them, so none reads the clock.

mod double_claim;
mod found;
mod ghost;
mod launch_storm;
mod never_joined;
mod orphan;
mod stuck_deleting;
mod stuck_provisioning;
mod stuck_taint;

pub use double_claim::spare_claims;
pub use found::Found;
pub use launch_storm::{Burst, Launch, Waste, bursts, group_records, launch_notes, launch_storm};

use crate::fold::{Case, Claim, Link};
use crate::spans::spans_where;
use crate::terms::Kind;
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
        // It may outlast its VM, and go on with the next of that name.
        for link in links {
            findings.push(on_node(inquiry, claim, Case::of_link(inquiry, link)?, link.span)?);
        }
        if links.is_empty() {
            findings.push(on_node(inquiry, claim, None, Span::ALWAYS)?);
        }
    }
    findings.retain(Found::is_something);
    Ok(findings)
}

fn on_node<'w>(inquiry: &Inquiry<'w>, node: &Claim<'w>, case: Option<Case<'w>>, span: Span) -> Known<Found> {
    let found = stuck_taint::find(inquiry, node, case.as_ref(), span)?;
    let Some(case) = case.filter(|_| found.is_something()) else { return Ok(found) };

    // Once its VM has ended, the Node is a ghost or soon will be.
    let (ended, own) = (Span::onward(case.vm.alive().until), case.holds.iter().find(|hold| hold.claim.id == node.id));
    let is_stale = |at| own.is_some_and(|hold| ghost::can_be_stale(hold, at));
    let found = found.except(&spans_where(ended, node.history.changes(), is_stale));
    let outranks = |it: &&Found| matches!(it.kind, Kind::Ghost | Kind::StuckDeleting | Kind::Orphan);
    Ok(found.except(&Vec::from_iter(on_vm(inquiry, &case)?.findings.iter().filter(outranks).flat_map(Found::spans))))
}
