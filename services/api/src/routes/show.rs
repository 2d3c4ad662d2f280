use axum::Json;
use axum::extract::{Path, Query, State};
use ledger::Subject;
use ledger::view::{self, Ancestor, Claim, Finding, Moment, Vm};
use serde::{Deserialize, Serialize};
use store::{FindingFilter, VmFilter};
use utoipa::ToSchema;

use super::{Answer, Ledger};
use crate::lookup::{self, Matches, find};
use crate::service::Reader;
use crate::{Problem, View};

/// The most VMs, or findings, that one answer lists.
const MOST_LISTED: usize = 1000;

/// All about one VM, finding, claim or group. What does not apply is null or empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Shown {
    pub finding: Option<Finding>,
    pub claim: Option<Claim>,
    pub group: Option<String>,
    /// The VM itself, or that of the finding or the claim.
    pub vm: Option<Vm>,
    pub lineage: Vec<Ancestor>,
    /// Ended ones too.
    pub claims: Vec<Claim>,
    /// Closed ones too. Of a storm, its children.
    pub findings: Vec<Finding>,
    pub timeline: Vec<Moment>,
    /// The VMs of a storm or a group: at most 1000.
    pub vms: Vec<Vm>,
    /// The ids of other VMs that have had the name or address that was asked for.
    pub namesakes: Vec<String>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

/// A VM by its id, name, Node name or address, an alive one first; or a finding, a claim or a group.
#[utoipa::path(get, path = "/v1/vms/{id}", params(("id" = String, Path), View), responses((status = OK, body = Shown)))]
pub async fn show(State(service): Ledger, Path(word): Path<String>, Query(view): Query<View>) -> Answer<Shown> {
    let mut reader = service.read(&view).await?;
    if let Some(shown) = of_finding(&mut reader, &word).await? {
        return Ok(Json(Shown { lag: reader.lag.events, ..shown }));
    }
    let Matches { vms, claims } = find(&mut reader, &word).await?;
    let (mut vms, claim) = (vms.into_iter(), claims.into_iter().next());
    let shown = match (vms.next(), claim) {
        (Some(vm), claim) => {
            let claim = claim.filter(|claim| claim.vm.as_ref() == Some(&vm.id));
            Some(Shown { claim, namesakes: vms.map(|vm| vm.id).collect(), ..of_vm(&mut reader, vm).await? })
        }
        (None, Some(claim)) => {
            Some(Shown { claim: Some(claim.clone()), ..of_subject(&mut reader, &claim.id.into()).await? })
        }
        (None, None) => of_group(&mut reader, &word).await?,
    };
    shown.map(|shown| Json(Shown { lag: reader.lag.events, ..shown })).ok_or_else(|| {
        Problem::not_found(format!(
            "no VM, finding, claim or group is called {word:?}; `vmledger vms --search` finds a part of a name"
        ))
    })
}

/// A finding, by its id or the start of it.
#[utoipa::path(get, path = "/v1/leaks/{id}", params(("id" = String, Path), View), responses((status = OK, body = Shown)))]
pub async fn show_finding(State(service): Ledger, Path(id): Path<String>, Query(view): Query<View>) -> Answer<Shown> {
    let mut reader = service.read(&view).await?;
    let shown = of_finding(&mut reader, &id).await?.map(|shown| Shown { lag: reader.lag.events, ..shown });
    shown.map(Json).ok_or_else(|| lookup::no_finding(&id))
}

async fn of_finding(reader: &mut Reader, id: &str) -> Result<Option<Shown>, Problem> {
    let Some(finding) = lookup::finding(reader, id).await? else { return Ok(None) };
    let ids: Vec<Subject> = finding.vms.iter().take(MOST_LISTED).map(|id| id.as_str().into()).collect();
    let mut vms =
        if ids.is_empty() { Vec::new() } else { vms(reader, VmFilter { ids, ..VmFilter::default() }).await? };
    let shown = if finding.kind == view::Kind::LaunchStorm {
        let children =
            findings(reader, FindingFilter { parent: Some(finding.id.clone()), ..FindingFilter::default() }).await?;
        Shown { findings: children, ..of_many(reader, vms).await? }
    } else if let Some(vm) = vms.pop() {
        of_vm(reader, vm).await?
    } else if let Some(claim) = finding.claims.first() {
        of_subject(reader, &claim.id.as_str().into()).await?
    } else {
        Shown::default()
    };
    Ok(Some(Shown { finding: Some(finding), ..shown }))
}

async fn of_vm(reader: &mut Reader, vm: Vm) -> Result<Shown, Problem> {
    let (id, at) = (Subject::from(vm.id.as_str()), reader.filter.at);
    let lineage = reader.snapshot.ask(|inquiry| view::lineage(inquiry, &id, at)).await?;
    Ok(Shown { vm: Some(vm), lineage, ..of_subject(reader, &id).await? })
}

/// The claims, findings and timeline of a VM or a claim.
async fn of_subject(reader: &mut Reader, subject: &Subject) -> Result<Shown, Problem> {
    let at = reader.filter.at;
    let (claims, mut timeline) = reader
        .snapshot
        .ask(|inquiry| Ok((view::claims_on(inquiry, subject, at)?, view::timeline(inquiry, subject, at)?)))
        .await?;

    let held = claims.iter().flat_map(|claim| [Some(&claim.id), claim.vm.as_ref()]).flatten();
    let subjects = held.map(|id| id.as_str().into()).chain([subject.clone()]).collect();
    let findings = with_parents(reader, subjects).await?;
    for Finding { id, kind, opened_at, closed_at, .. } in &findings {
        timeline.push(Moment::new(*opened_at, "opened", id, format!("{kind} {id} opened")));
        timeline.extend(closed_at.map(|at| Moment::new(at, "closed", id, format!("{kind} {id} closed"))));
    }
    timeline.sort_by_key(|moment| moment.at);
    Ok(Shown { claims, findings, timeline, ..Shown::default() })
}

async fn of_group(reader: &mut Reader, name: &str) -> Result<Option<Shown>, Problem> {
    let members = |alive| VmFilter { group: Some(name.into()), alive, ..VmFilter::default() };
    let mut found = vms(reader, members(false)).await?;
    if found.len() == MOST_LISTED {
        found = vms(reader, members(true)).await?;
    }
    if found.is_empty() {
        return Ok(None);
    }
    let findings = with_parents(reader, found.iter().map(|vm| vm.id.as_str().into()).collect()).await?;
    Ok(Some(Shown { group: Some(name.into()), findings, ..of_many(reader, found).await? }))
}

/// The VMs in order of launch, under the lineage that they share.
async fn of_many(reader: &mut Reader, mut vms: Vec<Vm>) -> Result<Shown, Problem> {
    let at = reader.filter.at;
    vms.sort_by_key(|vm| vm.launched_at);
    let lineages =
        reader.snapshot.ask_each(&vms, |inquiry, vm| view::lineage(inquiry, &vm.id.as_str().into(), at)).await?;
    let is_shared = |link: &Ancestor| {
        lineages.iter().all(|lineage| lineage.iter().any(|it| (&it.kind, &it.name) == (&link.kind, &link.name)))
    };
    let lineage = lineages.last().into_iter().flatten().filter(|link| is_shared(link)).cloned().collect();
    Ok(Shown { lineage, vms, ..Shown::default() })
}

async fn with_parents(reader: &mut Reader, subjects: Vec<Subject>) -> Result<Vec<Finding>, Problem> {
    let mut found = findings(reader, FindingFilter { subjects, ..FindingFilter::default() }).await?;
    let parents: std::collections::BTreeSet<String> =
        found.iter().filter_map(|finding| finding.parent.clone()).collect();
    for id in parents {
        found.extend(findings(reader, FindingFilter { id_prefix: Some(id), ..FindingFilter::default() }).await?.pop());
    }
    Ok(found)
}

async fn findings(reader: &mut Reader, only: FindingFilter) -> Result<Vec<Finding>, Problem> {
    Ok(reader
        .snapshot
        .findings(&reader.filter.widened(), &FindingFilter { closed: true, ..only }, None, MOST_LISTED)
        .await?)
}

async fn vms(reader: &mut Reader, only: VmFilter) -> Result<Vec<Vm>, Problem> {
    Ok(reader.snapshot.vms(&reader.filter, &only, None, MOST_LISTED).await?)
}
