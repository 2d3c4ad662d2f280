use std::collections::{HashMap, HashSet};
use std::fmt;

use proto::Change;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Check, ClaimRef, Confidence, Ground, Kind, Reason};
use crate::{Inquiry, Known, Span, Subject, Time, event};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// A hash of its kind and subject. Episodes share it.
    pub id: String,
    pub kind: Kind,
    /// Why an orphan is one. Null for the other kinds.
    pub reason: Option<Reason>,
    pub confidence: Confidence,
    /// When the condition began.
    pub since: Time,
    /// The first read that showed the condition after its grace period.
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    pub vms: Vec<String>,
    pub claims: Vec<ClaimRef>,
    pub account: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    /// The launch storm that it is a part of.
    pub parent: Option<String>,
    pub acknowledged: bool,
    /// Who silenced it, and why.
    pub acknowledgement: Option<Acknowledgement>,
    pub summary: String,
    pub next_step: String,
    /// It is confirmed only if all of these have passed.
    pub checks: Vec<Check>,
    /// The ids of the events that it rests on.
    pub evidence: Vec<String>,
    /// What each of those events shows.
    pub grounds: Vec<Ground>,
}

/// A person's word on a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    /// The finding itself, or its parent.
    pub finding: String,
    pub at: Time,
    pub by: Option<String>,
    pub reason: String,
    pub until: Option<Time>,
    /// It takes back those before it.
    pub withdrawn: bool,
}

impl Acknowledgement {
    /// `None` for any other kind of event.
    pub fn of(finding: &str, event: &proto::Event) -> Option<Self> {
        let Some(Change::Acknowledged(it)) = &event.change else { return None };
        Some(Self {
            finding: finding.into(),
            at: event::time(event),
            by: event::principal(event).map(String::from),
            reason: it.reason.clone(),
            until: it.until.map(Time::from),
            withdrawn: it.withdrawn,
        })
    }
}

impl fmt::Display for Acknowledgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = self.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
        let until = self.until.map(|until| format!(", until {}", until.format("%F %R UTC"))).unwrap_or_default();
        write!(f, "acknowledged{by} since {}{until}: {}", self.at.format("%F %R UTC"), self.reason)
    }
}

impl Finding {
    /// All that was said of this episode, in order.
    pub fn acknowledgements(&self, inquiry: &Inquiry) -> Known<Vec<Acknowledgement>> {
        let episode = Span::new(self.opened_at, self.closed_at.unwrap_or(Time::NEVER));
        acknowledgements(inquiry, &self.id.as_str().into(), episode)
    }

    /// The last word on this episode that was said by `at`, if it still silences it `now`.
    pub fn silenced_by(&self, inquiry: &Inquiry, at: Time, now: Time) -> Known<Option<Acknowledgement>> {
        let last = self.acknowledgements(inquiry)?.into_iter().rfind(|it| it.at <= at);
        Ok(last.filter(|it| !it.withdrawn && it.until.is_none_or(|until| now < until)))
    }
}

/// The findings as a person counts them, in order of opening: the first of each cause, and the others like it.
///
/// A storm stands for its children. The orphans of one cluster and one reason have one cause.
pub fn causes(findings: &[Finding]) -> Vec<(&Finding, Vec<&Finding>)> {
    let ids: HashSet<&String> = findings.iter().map(|it| &it.id).collect();
    let mut own: Vec<&Finding> =
        findings.iter().filter(|it| it.parent.as_ref().is_none_or(|it| !ids.contains(it))).collect();
    own.sort_by_key(|it| (it.opened_at, &it.cluster));

    let (mut causes, mut places) = (Vec::<(&Finding, Vec<&Finding>)>::new(), HashMap::new());
    for finding in own {
        let Finding { cluster, reason, confidence, closed_at, acknowledged, .. } = finding;
        let likeness = cluster.as_ref().zip(*reason).map(|it| (it, confidence, closed_at.is_some(), acknowledged));
        match likeness.map(|likeness| *places.entry(likeness).or_insert(causes.len())) {
            Some(place) if place < causes.len() => causes[place].1.push(finding),
            _ => causes.push((finding, Vec::new())),
        }
    }
    causes
}

pub(super) fn acknowledgements(inquiry: &Inquiry, finding: &Subject, within: Span) -> Known<Vec<Acknowledgement>> {
    let said = inquiry.dossier(finding)?.events().filter(|event| within.contains(event::time(event)));
    Ok(said.filter_map(|event| Acknowledgement::of(finding.as_str(), event)).collect())
}
