use cost::Cost;
use engine::load::Loader;
use engine::pipeline::Facets;
use engine::rules::orphan::OrphanReason;
use engine::rules::{Condition, FindingCause, Kind};
use futures::future::join_all;
use model::check::Check;
use model::commands::Commands;
use model::{CauseId, ClaimId, ClaimSummary, Evidence, FindingId, ResourceId, ResourceKind, Span, Time, VmId};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::acknowledgement::Acknowledgement;
use crate::cause::cause_id;
use crate::resource::ResourceView;
use crate::vm::{Keeping, VmView};
use crate::wording::{self, Tense};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// A hash of its kind and subject. Episodes share it.
    #[schema(value_type = String)]
    pub id: FindingId,
    pub kind: Kind,
    /// Why an orphan is one. Null for the other kinds.
    pub reason: Option<Reason>,
    /// Findings of one cause share it.
    #[schema(value_type = String)]
    pub cause: CauseId,
    /// Nothing leaks, so it fails no check, raises no alert and gets no command.
    pub advisory: bool,
    /// The name of the user's rule, for the kind `rule`.
    pub rule: Option<String>,
    pub confidence: Confidence,
    /// When the condition began.
    pub since: Time,
    /// The first read that showed the condition after its grace period.
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    #[schema(value_type = Vec<String>)]
    pub vms: Vec<VmId>,
    pub claims: Vec<ClaimRef>,
    pub resources: Vec<ResourceRef>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    /// Its VM's or its resource's, as are the three that follow. Of several VMs, the commonest.
    pub name: Option<String>,
    pub instance_type: Option<String>,
    pub region: Option<String>,
    pub launched_by: Option<String>,
    /// Of the VMs or the resource that it wastes. Null if it wastes none, or none that has a price.
    pub cost: Option<Cost>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ResourceRef {
    #[schema(value_type = String)]
    pub id: ResourceId,
    pub kind: ResourceKind,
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
    Disposable,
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
    /// Whether it is acknowledged, and what its VMs are like, is left for the caller to fill in.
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
            cause: cause_id(stored),
            advisory: condition.cause.kind().is_advisory(),
            rule: condition.cause.user_rule().map(String::from),
            confidence: Confidence::of(condition),
            since: condition.since,
            opened_at: stored.opened_at,
            closed_at: stored.closed_at,
            vms: condition.vms.clone(),
            claims: condition.claims.iter().map(ClaimRef::from).collect(),
            resources: Vec::from_iter(
                condition.cause.resource().map(|own| ResourceRef { id: own.id.clone(), kind: own.id.kind() }),
            ),
            account: stored.facets.account.clone(),
            cluster: stored.facets.cluster.clone(),
            team: stored.facets.team.clone(),
            name: if let FindingCause::Ghost(ghost) = &condition.cause { ghost.vm.name.clone() } else { None },
            instance_type: None,
            region: None,
            launched_by: None,
            cost: None,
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

    /// Whether the id of one of its VMs has gone to this other VM since.
    fn is_of_a_later_life(&self, vm: &VmView) -> bool {
        let is_ghost = self.kind == Kind::Ghost;
        let ended_by = if is_ghost { Some(self.opened_at) } else { self.closed_at };
        vm.life > 1 && ((is_ghost && vm.alive) || ended_by.is_some_and(|end| vm.launched_at > Some(end)))
    }

    /// Takes its VMs, with their costs. If the user keeps all of those that are alive, it counts as acknowledged.
    pub fn add_vms(&mut self, vms: &[&VmView], now: Time) {
        let own: Vec<&VmView> = vms.iter().copied().filter(|vm| !self.is_of_a_later_life(vm)).collect();
        self.name = commonest(&own, |vm| &vm.name).or(self.name.take());
        self.instance_type = commonest(&own, |vm| &vm.instance_type);
        self.region = commonest(vms, |vm| &vm.region);
        self.launched_by = commonest(&own, |vm| &vm.launched_by);

        // A ghost's VM has ended, though its id may have another life by now.
        let is_live = self.closed_at.is_none() && self.kind != Kind::Ghost && !self.advisory;
        let alive = || vms.iter().filter(|vm| vm.alive && is_live);
        self.cost = Cost::total(alive().filter(|_| self.wastes_its_vms()).map(|vm| &vm.cost));
        let first_to_end = alive().filter_map(|vm| vm.kept.as_ref()).min_by_key(|kept| kept.until.unwrap_or(Time::MAX));
        if let Some(kept) = first_to_end.filter(|_| alive().all(|vm| vm.is_kept(now))) {
            self.keep(kept);
        }
    }

    /// The same, of its resource.
    pub fn add_resource(&mut self, resource: &ResourceView, now: Time) {
        self.name = Some(resource.short_name().into());
        self.instance_type.clone_from(&resource.resource_type);
        self.region.clone_from(&resource.region);
        self.launched_by.clone_from(&resource.created_by);
        if self.closed_at.is_none() {
            self.cost.clone_from(&resource.cost);
            resource.kept.iter().filter(|kept| kept.holds(now)).for_each(|kept| self.keep(kept));
        }
    }

    fn keep(&mut self, Keeping { reason, until }: &Keeping) {
        let (finding, reason, at) = (self.id.clone(), reason.clone(), self.opened_at);
        self.acknowledgement =
            Some(Acknowledgement { finding, at, by: None, reason, until: *until, withdrawn: false, kept: true });
        self.acknowledged = true;
    }

    /// A VM that two claims share is at work all the same.
    pub fn wastes_its_vms(&self) -> bool {
        self.closed_at.is_none() && !self.advisory && !matches!(self.kind, Kind::DoubleClaim | Kind::Ghost)
    }

    /// Whether it is open and no advisory, and nobody has silenced it.
    pub fn needs_attention(&self) -> bool {
        self.closed_at.is_none() && !self.acknowledged && !self.advisory
    }

    pub fn episode(&self) -> Span {
        Span::new(self.opened_at, self.closed_at.unwrap_or(Time::MAX))
    }
}

fn commonest(vms: &[&VmView], field: fn(&VmView) -> &Option<String>) -> Option<String> {
    let mut values: Vec<&String> = vms.iter().filter_map(|vm| field(vm).as_ref()).collect();
    values.sort_unstable();
    values.chunk_by(|one, other| one == other).rev().max_by_key(|alike| alike.len()).map(|alike| alike[0].clone())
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
            Check::Disposable(_) => CheckName::Disposable,
        };
        Self { name, passed: check.passed(), detail: wording::check(check, commands) }
    }
}
