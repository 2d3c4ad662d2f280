//! How the fleet differs between two times.

use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use super::Finding;
use super::timeline::of_claim;
use super::timeline::tag_differences;
use crate::fold::{Case, Claim};
use crate::{Inquiry, Known, Subject, SubjectKind, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub at: Time,
    pub change: ChangeKind,
    /// A VM, a claim or a finding.
    pub subject: String,
    pub name: Option<String>,
    pub cluster: Option<String>,
    /// The instance type, the tags or taint that changed, or the finding's summary.
    pub detail: String,
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeKind {
    Launched,
    /// First seen, and launched nobody knows when.
    Appeared,
    Ended,
    Retagged,
    Tainted,
    Untainted,
    Opened,
    Closed,
}

/// Of a VM or a claim, after `from` and up to `to`.
pub fn changes(inquiry: &Inquiry, subject: &Subject, from: Time, to: Time) -> Known<Vec<Change>> {
    let mut changes = match subject.kind() {
        SubjectKind::Claim => taint_changes(inquiry, subject)?,
        _ => Case::lives(inquiry, subject)?.iter().flat_map(|case| life_changes(case, from, to)).collect(),
    };
    changes.retain(|change| from < change.at && change.at <= to);
    Ok(changes)
}

pub fn finding_changes(finding: &Finding, from: Time, to: Time) -> impl Iterator<Item = Change> {
    let times = [(Some(finding.opened_at), ChangeKind::Opened), (finding.closed_at, ChangeKind::Closed)];
    times.into_iter().filter_map(move |(at, change)| {
        Some(Change {
            at: at.filter(|&at| from < at && at <= to)?,
            change,
            subject: finding.id.clone(),
            name: Some(finding.kind.to_string()),
            cluster: finding.cluster.clone(),
            detail: finding.summary.clone(),
            by: None,
        })
    })
}

fn life_changes(case: &Case, from: Time, to: Time) -> Vec<Change> {
    let vm = &case.vm;
    if !vm.was_held() {
        return Vec::new();
    }
    let change = |at, change, detail: &str, by: Option<&str>| Change {
        at,
        change,
        subject: vm.id.to_string(),
        name: vm.at(to).name().map(String::from),
        cluster: case.cluster_name(to),
        detail: detail.into(),
        by: by.map(String::from),
    };
    let is_launch = vm.launched_at.is_some() || vm.life > 0;
    let birth = if is_launch { ChangeKind::Launched } else { ChangeKind::Appeared };
    let mut changes = vec![change(vm.born, birth, vm.at(to).instance_type, vm.launched_by())];
    changes.extend(vm.end.iter().map(|end| change(end.at, ChangeKind::Ended, "", end.by.as_deref())));

    // A provider takes the tags off a VM that it has taken back.
    let steps = || vm.history.steps().filter(|&(at, _)| at <= to && at < vm.alive().until);
    let retaggings = steps().zip(steps().skip(1)).filter(|((_, before), (_, after))| before.tags != after.tags);
    if let Some((_, (at, last))) = retaggings.last().filter(|_| vm.born <= from) {
        let detail = tag_differences(&vm.at(from).tags, &last.tags).join(", ");
        let by = vm.moments.iter().filter(|(time, _)| *time == at).find_map(|(_, it)| crate::event::principal(it));
        changes.extend((!detail.is_empty()).then(|| change(at, ChangeKind::Retagged, &detail, by)));
    }
    changes
}

fn taint_changes(inquiry: &Inquiry, id: &Subject) -> Known<Vec<Change>> {
    let Some(claim) = Claim::load(inquiry, id)? else { return Ok(Vec::new()) };
    let cluster = claim.cluster_name(inquiry)?;
    let changes = of_claim(inquiry, &claim)?.into_iter().filter_map(|moment| {
        let change =
            [ChangeKind::Tainted, ChangeKind::Untainted].into_iter().find(|it| it.to_string() == moment.kind)?;
        Some(Change {
            at: moment.at,
            change,
            subject: moment.subject,
            name: Some(claim.record().name.clone()),
            cluster: cluster.clone(),
            detail: moment.text.rsplit(' ').next()?.into(),
            by: moment.by,
        })
    });
    Ok(changes.collect())
}
