//! A span in which a controller should hold a VM and does not.

use std::time::Duration;

use crate::fold::{Case, Claim, Cluster, Hold, Version};
use crate::spans::spans_where;
use crate::terms::Kind;
use crate::vocabulary::Owner;
use crate::{Inquiry, Known, Span, Time};

pub struct Unclaimed<'a, 'w> {
    pub inquiry: &'a Inquiry<'w>,
    pub case: &'a Case<'w>,
    pub span: Span,
    pub owner: Owner,
    pub cluster: Cluster<'w>,
    /// When its last owner claim let go of it.
    pub released_at: Option<Time>,
    pub grace: Duration,
}

impl<'a, 'w> Unclaimed<'a, 'w> {
    pub fn new(inquiry: &'a Inquiry<'w>, case: &'a Case<'w>, span: Span, owner: Owner, cluster: &str) -> Known<Self> {
        let owned = spans_where(Span::new(case.vm.born, span.from), case.changes(), |at| case.is_owned(at));
        let now = case.vm.at(span.from);
        Ok(Self {
            inquiry,
            case,
            span,
            owner,
            cluster: Cluster::load(inquiry, cluster)?,
            released_at: owned.last().map(|span| span.until),
            grace: inquiry.policy.grace_or(Kind::Orphan, &now.tags, now.origin.orphan_grace),
        })
    }

    /// When its grace period begins.
    pub fn since(&self) -> Time {
        self.released_at.unwrap_or(self.case.vm.born)
    }

    /// That of the owner claim which let go of it last.
    pub fn last_hold(&self) -> Option<&'a Hold<'w>> {
        let before = self.case.holds_by(self.span.from).filter(|hold| hold.owns());
        before.max_by_key(|hold| (hold.span.until, hold.claim.is_owner()))
    }

    /// Whether the claims that held it were last seen paused, as they are for a move.
    pub fn was_paused(&self) -> bool {
        self.case.holds_by(self.span.from).any(|hold| hold.owns() && last_version(hold).record.paused)
    }

    /// The claim that was seen being deleted while it held the VM, unless that was for a move.
    pub fn deleted_claim(&self) -> Option<&'a Claim<'w>> {
        let hold = self.last_hold().filter(|hold| last_version(hold).dying_since.is_some())?;
        (!self.was_paused()).then_some(&hold.claim)
    }

    /// Such as `cluster prod`.
    pub fn cluster_label(&self) -> String {
        format!("{} {}", self.owner.cluster_kind.to_lowercase(), self.case.title(&self.cluster.name))
    }

    /// What its owner's claims are called.
    pub fn claim_kind(&self) -> &'static str {
        self.owner.claims.map_or("claim", |kind| kind.name)
    }
}

/// The claim as it last was while it held the VM.
fn last_version<'a, 'w>(Hold { claim, span, .. }: &'a Hold<'w>) -> &'a Version<'w> {
    claim.at(if span.until == claim.span().until { span.until } else { span.until.previous() })
}
