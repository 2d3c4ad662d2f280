use std::collections::{HashMap, HashSet};

use engine::load::Loader;
use engine::pipeline::Facets;
use engine::rules::orphan::OrphanReason;
use engine::rules::{Condition, FindingCause, Kind};
use futures::future::join_all;
use model::check::Check;
use model::commands::Commands;
use model::{ClaimId, ClaimSummary, Evidence, FindingId, Span, Time, VmId};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::acknowledgement::Acknowledgement;
use crate::wording::{self, Tense};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// A hash of its kind and subject. Episodes share it.
    #[schema(value_type = String)]
    pub id: FindingId,
    pub kind: Kind,
    /// Why an orphan is one. Null for the other kinds.
    pub reason: Option<Reason>,
    pub confidence: Confidence,
    /// When the condition began.
    pub since: Time,
    /// The first read that showed the condition after its grace period.
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    #[schema(value_type = Vec<String>)]
    pub vms: Vec<VmId>,
    pub claims: Vec<ClaimRef>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    /// The launch storm that it is a part of.
    #[schema(value_type = Option<String>)]
    pub parent: Option<FindingId>,
    pub acknowledged: bool,
    /// Who silenced it, and why.
    pub acknowledgement: Option<Acknowledgement>,
    pub summary: String,
    pub next_step: String,
    /// It is confirmed only if all of these have passed.
    pub checks: Vec<CheckView>,
    /// The ids of the events that it rests on.
    pub evidence: Vec<String>,
    /// What each of those events shows.
    #[serde(rename = "grounds")]
    pub evidence_details: Vec<EvidenceView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Expired,
    OwnerGone,
    Duplicate,
    Released,
    NeverClaimed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Confirmed,
    Suspected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClaimRef {
    #[schema(value_type = String)]
    pub id: ClaimId,
    pub kind: String,
    pub name: String,
}

/// One thing that must be shown before a finding is confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Check)]
pub struct CheckView {
    pub name: CheckName,
    pub passed: bool,
    /// What shows it; else why it failed, and what would settle that.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckName {
    Listed,
    SameOwner,
    AccountedFor,
    Idle,
    OwnTags,
    Ended,
    Linked,
    InService,
    Wasted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = Ground)]
pub struct EvidenceView {
    pub at: Time,
    pub event: String,
    pub text: String,
}

/// An episode at one time, as a store has it: with its cause, and no sentence.
#[derive(Clone)]
pub struct StoredFinding {
    pub id: FindingId,
    pub opened_at: Time,
    /// `None` unless it had closed by the time that the query is about.
    pub closed_at: Option<Time>,
    pub parent: Option<FindingId>,
    pub facets: Facets,
    pub condition: Condition<FindingCause>,
}

impl Finding {
    /// Whether it is acknowledged is left for the caller to fill in.
    pub async fn of(loader: &Loader, commands: &dyn Commands, stored: &StoredFinding) -> Self {
        let condition = &stored.condition;
        let evidence_details = evidence_views(loader, &condition.evidence).await;
        let mut evidence: Vec<String> = evidence_details.iter().map(|evidence| evidence.event.clone()).collect();
        evidence.dedup();
        let tense = if stored.closed_at.is_some() { Tense::Past } else { Tense::Present };
        let wording = wording::of(condition, tense, commands);
        Self {
            id: stored.id.clone(),
            kind: condition.cause.kind(),
            reason: Reason::of(&condition.cause),
            confidence: Confidence::of(condition),
            since: condition.since,
            opened_at: stored.opened_at,
            closed_at: stored.closed_at,
            vms: condition.vms.clone(),
            claims: condition.claims.iter().map(ClaimRef::from).collect(),
            account: stored.facets.account.clone(),
            cluster: stored.facets.cluster.clone(),
            team: stored.facets.team.clone(),
            parent: stored.parent.clone(),
            acknowledged: false,
            acknowledgement: None,
            summary: wording.summary,
            next_step: wording.next_step,
            checks: condition.checks.iter().map(|check| CheckView::of(check, commands)).collect(),
            evidence,
            evidence_details,
        }
    }

    pub fn episode(&self) -> Span {
        Span::new(self.opened_at, self.closed_at.unwrap_or(Time::MAX))
    }
}

/// In order of time.
async fn evidence_views(loader: &Loader, evidence: &[Evidence]) -> Vec<EvidenceView> {
    let ids = join_all(evidence.iter().map(|evidence| loader.event_id(&evidence.observation))).await;
    let view = |(evidence, id): (&Evidence, Option<String>)| {
        Some(EvidenceView { at: evidence.observation.at, event: id?, text: wording::evidence(evidence) })
    };
    let mut evidence_details: Vec<EvidenceView> = evidence.iter().zip(ids).filter_map(view).collect();
    evidence_details.sort();
    evidence_details.dedup();
    evidence_details
}

impl Confidence {
    pub fn of(condition: &Condition<FindingCause>) -> Self {
        if condition.is_confirmed() { Self::Confirmed } else { Self::Suspected }
    }
}

impl Reason {
    pub fn of(cause: &FindingCause) -> Option<Self> {
        let FindingCause::Orphan(orphan) = cause else { return None };
        Some(match orphan.reason {
            OrphanReason::Expired { .. } => Self::Expired,
            OrphanReason::OwnerGone { .. } => Self::OwnerGone,
            OrphanReason::Duplicate { .. } => Self::Duplicate,
            OrphanReason::Released { .. } => Self::Released,
            OrphanReason::NeverClaimed { .. } => Self::NeverClaimed,
        })
    }
}

impl From<&ClaimSummary> for ClaimRef {
    fn from(claim: &ClaimSummary) -> Self {
        Self { id: claim.id.clone(), kind: claim.kind.clone(), name: claim.name.clone() }
    }
}

impl CheckView {
    fn of(check: &Check, commands: &dyn Commands) -> Self {
        let name = match check {
            Check::Listed(_) => CheckName::Listed,
            Check::SameOwner(_) => CheckName::SameOwner,
            Check::AccountedFor(_) => CheckName::AccountedFor,
            Check::Idle(_) => CheckName::Idle,
            Check::OwnTags(_) => CheckName::OwnTags,
            Check::Ended(_) => CheckName::Ended,
            Check::Linked(_) => CheckName::Linked,
            Check::InService(_) => CheckName::InService,
            Check::Wasted(_) => CheckName::Wasted,
        };
        Self { name, passed: check.passed(), detail: wording::check(check, commands) }
    }
}

/// The findings as a person counts them, in order of opening: the first of each cause, and the others like it.
///
/// A storm stands for its children. The orphans of one cluster and one reason have one cause.
pub fn by_cause(findings: &[Finding]) -> Vec<(&Finding, Vec<&Finding>)> {
    let ids: HashSet<&FindingId> = findings.iter().map(|finding| &finding.id).collect();
    let is_child = |finding: &Finding| finding.parent.as_ref().is_some_and(|parent| ids.contains(parent));
    let mut shown: Vec<&Finding> = findings.iter().filter(|finding| !is_child(finding)).collect();
    shown.sort_by_key(|finding| (finding.opened_at, &finding.cluster));

    let mut causes: Vec<(&Finding, Vec<&Finding>)> = Vec::new();
    let mut positions = HashMap::new();
    for finding in shown {
        let Finding { cluster: Some(cluster), reason: Some(reason), confidence, closed_at, acknowledged, .. } = finding
        else {
            causes.push((finding, Vec::new()));
            continue;
        };
        let position =
            *positions.entry((cluster, reason, confidence, closed_at.is_some(), acknowledged)).or_insert(causes.len());
        match causes.get_mut(position) {
            Some((_, others)) => others.push(finding),
            None => causes.push((finding, Vec::new())),
        }
    }
    causes
}
