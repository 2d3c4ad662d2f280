//! How the fleet differs between two times.

use engine::link::{Claim, LinkedVm};
use engine::load::Loader;
use model::{Span, Subject, Time, event};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::finding::Finding;
use crate::timeline::{of_claim, tag_differences};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = Change)]
pub struct FleetChange {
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
pub async fn changes(loader: &Loader, subject: &Subject, from: Time, to: Time) -> Vec<FleetChange> {
    let mut changes = match subject {
        Subject::Vm(id) => {
            LinkedVm::load_all(loader, id).await.iter().flat_map(|vm| life_changes(vm, from, to)).collect()
        }
        Subject::Claim(id) => match Claim::load(loader, id).await {
            Some(claim) => taint_changes(loader, &claim).await,
            None => Vec::new(),
        },
        _ => Vec::new(),
    };
    changes.retain(|change| from < change.at && change.at <= to);
    changes
}

pub fn finding_changes(finding: &Finding, from: Time, to: Time) -> impl Iterator<Item = FleetChange> {
    let times = [(Some(finding.opened_at), ChangeKind::Opened), (finding.closed_at, ChangeKind::Closed)];
    times.into_iter().filter_map(move |(at, change)| {
        Some(FleetChange {
            at: at.filter(|&at| Span::new(from.next(), to.next()).contains(at))?,
            change,
            subject: finding.id.to_string(),
            name: Some(finding.kind.to_string()),
            cluster: finding.cluster.clone(),
            detail: finding.summary.clone(),
            by: None,
        })
    })
}

fn life_changes(vm: &LinkedVm, from: Time, to: Time) -> Vec<FleetChange> {
    let life = &vm.life;
    if !life.was_held() {
        return Vec::new();
    }
    let change = |at, change, detail: &str, by: Option<&str>| FleetChange {
        at,
        change,
        subject: life.id.to_string(),
        name: life.at(to).name().map(String::from),
        cluster: vm.cluster_name(to).map(String::from),
        detail: detail.into(),
        by: by.map(String::from),
    };
    let birth = if life.launched_at.is_some() || life.number > 0 { ChangeKind::Launched } else { ChangeKind::Appeared };
    let instance_type = life.at(to).instance_type.as_deref().unwrap_or_default();
    let mut changes = vec![change(life.born, birth, instance_type, life.launched_by())];
    changes.extend(life.end.iter().map(|end| change(end.at, ChangeKind::Ended, "", end.by.as_deref())));

    // A provider takes the tags off a VM that it has taken back.
    let steps: Vec<_> = life.versions.steps().filter(|&(at, _)| at <= to && at < life.alive().until).collect();
    let last_retagging = steps.array_windows().rfind(|[(_, before), (_, after)]| before.tags != after.tags);
    if let Some(&[_, (at, last)]) = last_retagging
        && life.born <= from
    {
        let differences = tag_differences(&life.at(from).tags, &last.tags);
        let by = life.statements.iter().filter(|said| said.at == at).find_map(|said| event::principal(&said.event));
        if !differences.is_empty() {
            changes.push(change(at, ChangeKind::Retagged, &differences.join(", "), by));
        }
    }
    changes
}

async fn taint_changes(loader: &Loader, claim: &Claim) -> Vec<FleetChange> {
    let changes = of_claim(loader, claim).await.into_iter().filter_map(|moment| {
        let change =
            [ChangeKind::Tainted, ChangeKind::Untainted].into_iter().find(|kind| kind.to_string() == moment.kind)?;
        Some(FleetChange {
            at: moment.at,
            change,
            subject: moment.subject,
            name: Some(claim.record().name.clone()),
            cluster: claim.linked.cluster_name.clone(),
            detail: moment.text.rsplit(' ').next()?.into(),
            by: moment.by,
        })
    });
    changes.collect()
}
