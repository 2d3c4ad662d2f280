//! Works out all that follows for one subject: the rows that queries read, and the notes that other subjects read.

mod claim;
mod claim_notes;
mod vm;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::fold::{Case, join_holdings};
use crate::rules::{self, Found};
use crate::spans::stretches;
use crate::view::{self, Finding, Standing};
use crate::{Inquiry, Known, Note, Span, Subject, SubjectKind, Time, Topic, Watched};

pub struct Assessment {
    pub rows: Rows,
    pub notes: BTreeSet<(Topic, Note)>,
    /// What, besides the subject's own dossier and inbox, would change the assessment. Of reads, only those in the span.
    pub watches: BTreeMap<Watched, Span>,
}

#[derive(Default, Serialize)]
pub struct Rows {
    pub vms: Vec<VmSpan>,
    pub claims: Vec<ClaimSpan>,
    pub findings: Vec<FindingSpan>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.vms.is_empty() && self.claims.is_empty() && self.findings.is_empty()
    }
}

/// What lists are narrowed by.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Facets {
    pub provider: Option<String>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
}

/// A VM for a while. A life's last span goes on after its end, until the next life.
#[derive(Serialize)]
pub struct VmSpan {
    pub span: Span,
    pub ended_at: Time,
    pub facets: Facets,
    /// The scope whose listings would show it.
    pub scope: Option<String>,
    /// While it is alive.
    pub standing: Option<Standing>,
    pub group: Option<String>,
    /// For a VM that is uncovered, the kind of listing that would cover it.
    pub unread: Option<&'static str>,
    /// Its cluster's id, if that goes by one.
    pub cluster_id: Option<String>,
    /// It counts as a wanted VM itself, being claimed by something other than an owner's record.
    pub is_wanted: bool,
    /// The last time that anything happened to this life, or to a claim on it.
    pub changed_at: Time,
    /// Every name and address that its id ever had.
    pub aliases: Vec<String>,
}

#[derive(Serialize)]
pub struct ClaimSpan {
    pub span: Span,
    pub facets: Facets,
    pub claim: view::Claim,
    /// It stands for one wanted VM.
    pub is_wanted: bool,
}

#[derive(Serialize)]
pub struct FindingSpan {
    pub span: Span,
    /// When the episode that this is a part of ends.
    pub closed_at: Time,
    pub facets: Facets,
    pub finding: Finding,
}

pub fn assess(inquiry: Inquiry, subject: &Subject) -> Known<Assessment> {
    let (rows, notes) = match subject.kind() {
        SubjectKind::Vm => vm::assess(&inquiry, subject)?,
        SubjectKind::Claim => claim::assess(&inquiry, subject)?,
        SubjectKind::Holdings => (Rows::default(), join_holdings(&inquiry, subject)?),
        SubjectKind::Launches => (Rows::default(), rules::bursts(&inquiry, subject)?),
        SubjectKind::Group => assess_group(&inquiry, subject)?,
        _ => Default::default(),
    };
    let mut watches = inquiry.into_consulted();
    watches.remove(&Watched::Dossier(subject.clone()));
    watches.remove(&Watched::Notes(Topic::Inbox(subject.clone())));
    Ok(Assessment { rows, notes: notes.into_iter().collect(), watches })
}

type Outcome = (Rows, Vec<(Topic, Note)>);

fn assess_group(inquiry: &Inquiry, group: &Subject) -> Known<Outcome> {
    let (found, notes) = rules::launch_storm(inquiry, group)?;
    let Some((id, since)) = found.phases.first().and_then(|(_, it)| Some((it.vms.first()?, it.since))) else {
        return Ok(Outcome::default());
    };
    let case = Case::at(inquiry, id, since)?;
    let findings = finding_spans(&found, &[], |at| vm::facets(inquiry, &case, at));
    Ok((Rows { findings, ..Rows::default() }, notes))
}

fn finding_spans(found: &Found, parents: &[(Span, &str)], facets: impl Fn(Time) -> Facets) -> Vec<FindingSpan> {
    let mut rows = Vec::new();
    for episode in found.spans() {
        for (span, statement) in found.phases.iter().filter(|(span, _)| span.overlaps(episode)) {
            let parent = |at| Some(parents.iter().find(|(span, _)| span.contains(at)).map(|&(_, storm)| storm));
            for (span, parent) in stretches(*span, parents.iter().flat_map(|(span, _)| span.bounds()), parent) {
                let facets = facets(span.from);
                let mut grounds = statement.grounds.clone();
                grounds.sort();
                grounds.dedup();
                let mut evidence: Vec<String> = grounds.iter().map(|ground| ground.event.clone()).collect();
                evidence.dedup();
                let finding = Finding {
                    id: found.id(),
                    kind: found.kind,
                    reason: statement.reason,
                    confidence: statement.confidence(),
                    since: statement.since,
                    opened_at: episode.from,
                    closed_at: None,
                    vms: statement.vms.iter().map(Subject::to_string).collect(),
                    claims: statement.claims.clone(),
                    account: facets.account.clone(),
                    cluster: facets.cluster.clone(),
                    team: facets.team.clone(),
                    parent: parent.map(String::from),
                    acknowledged: false,
                    acknowledgement: None,
                    summary: statement.summary.clone(),
                    next_step: statement.next_step.clone(),
                    checks: statement.checks.clone(),
                    evidence,
                    grounds,
                };
                rows.push(FindingSpan { span, closed_at: episode.until, facets, finding });
            }
        }
    }
    rows
}
