use std::collections::BTreeSet;

use engine::link::LinkedVm;
use engine::load::Loader;
use engine::rules::Kind;
use explain::{
    Ancestor, Bar, ClaimView, Finding, Moment, ResourceHistory, ResourceView, VmView, bars, claims_of, resources_of_vm,
    timeline,
};
use model::{FindingId, Subject, VmId};
use serde::{Deserialize, Serialize};
use store::{FindingFilter, VmFilter};
use utoipa::ToSchema;

use crate::error::Error;
use crate::lookup::{self, Matches, find, lineage_at};
use crate::params::{View, When};
use crate::service::{QueryContext, Service};

/// The most VMs, or findings, that one answer lists.
const MOST_LISTED: usize = 1000;

/// All about one VM, resource, finding, cause, claim or group. What does not apply is null or empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Shown {
    pub finding: Option<Finding>,
    pub cause: Option<String>,
    pub claim: Option<ClaimView>,
    pub group: Option<String>,
    /// The VM itself, or that of the finding or the claim.
    pub vm: Option<VmView>,
    /// The resource itself, or that of the finding.
    pub resource: Option<ResourceView>,
    pub lineage: Vec<Ancestor>,
    /// Ended ones too.
    pub claims: Vec<ClaimView>,
    /// Closed ones too. Of a storm, its children. Of a cause, all that are open.
    pub findings: Vec<Finding>,
    pub timeline: Vec<Moment>,
    /// The VMs of a storm, a cause or a group: at most 1000.
    pub vms: Vec<VmView>,
    /// Those of a cause; or those that are attached to a VM, or that it has left behind.
    pub resources: Vec<ResourceView>,
    /// The ids of other VMs or resources that have had the name or address that was asked for.
    pub namesakes: Vec<String>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

impl Service {
    /// A VM by its id, name, Node name or address, an alive one first; or a resource, a finding, a claim or a group.
    pub async fn show(&self, word: &str, view: &View) -> Result<Shown, Error> {
        if let Some(shown) = self.show_if_any(word, view).await? {
            return Ok(shown);
        }
        let later = if view.is_of_the_past() { self.show_if_any(word, &View::default()).await? } else { None };
        Err(Error::not_found(match later {
            Some(later) => too_early(word, &later, view),
            None => format!(
                "no VM, resource, finding, claim or group is called {word:?}; `vmledger vms --search` finds a part of a name"
            ),
        }))
    }

    async fn show_if_any(&self, word: &str, view: &View) -> Result<Option<Shown>, Error> {
        let mut reader = self.read(view).await?;
        if let Some(shown) = of_finding(&mut reader, word).await? {
            return Ok(Some(Shown { lag: reader.lag.events, ..shown }));
        }
        if let Some(shown) = of_cause(&mut reader, word).await? {
            return Ok(Some(Shown { lag: reader.lag.events, ..shown }));
        }
        let Matches { vms, claims } = find(&mut reader, word).await?;
        let (mut vms, claim) = (vms.into_iter(), claims.into_iter().next());
        let mut resources = lookup::resources(&mut reader, word).await?.into_iter();
        let shown = match (vms.next(), resources.next(), claim) {
            (Some(vm), _, claim) => {
                let claim = claim.filter(|claim| claim.vm.as_ref() == Some(&vm.id));
                Some(Shown { claim, namesakes: vms.map(|vm| vm.id.into()).collect(), ..of_vm(&mut reader, vm).await? })
            }
            (None, Some(resource), _) => Some(Shown {
                namesakes: resources.map(|own| own.id.into()).collect(),
                ..of_resource(&mut reader, resource).await?
            }),
            (None, None, Some(claim)) => {
                Some(Shown { claim: Some(claim.clone()), ..of_subject(&mut reader, &claim.id.into()).await? })
            }
            (None, None, None) => of_group(&mut reader, word).await?,
        };
        Ok(shown.map(|shown| Shown { lag: reader.lag.events, ..shown }))
    }

    /// A VM's states, claims and taints over time.
    pub async fn bars(&self, vm: VmId, view: &View) -> Result<Vec<Bar>, Error> {
        let mut reader = self.read(view).await?;
        Ok(reader.snapshot.load(|loader| async move { bars(&LinkedVm::load_all(&loader, &vm).await) }).await?)
    }

    /// A finding, by its id or the start of it.
    pub async fn show_finding(&self, id: &str, view: &View) -> Result<Shown, Error> {
        let mut reader = self.read(view).await?;
        if let Some(shown) = of_finding(&mut reader, id).await? {
            return Ok(Shown { lag: reader.lag.events, ..shown });
        }
        drop(reader);
        let later = of_finding(&mut self.read(&View::default()).await?, id).await?;
        Err(later.map_or_else(|| lookup::no_finding(id), |later| Error::not_found(too_early(id, &later, view))))
    }
}

/// Of something that the ledger has today, and that the view is too early for.
fn too_early(word: &str, today: &Shown, view: &View) -> String {
    let of_cause = today.findings.iter().filter(|_| today.cause.is_some());
    let opened_at = today.finding.iter().chain(of_cause).map(|finding| finding.opened_at).min();
    match (view.at, opened_at) {
        (Some(When(at)), Some(opened_at)) if at < opened_at => {
            format!("{word} had not opened yet at {at}; it opened at {opened_at}")
        }
        _ => match view.known_at {
            Some(When(known_at)) => format!("the ledger did not know of {word} yet at {known_at}"),
            None => format!("{word} was not there yet at {}", view.now()),
        },
    }
}

async fn of_finding(reader: &mut QueryContext, id: &str) -> Result<Option<Shown>, Error> {
    let Some(finding) = lookup::finding(reader, id).await? else { return Ok(None) };
    let ids = finding.vms.iter().take(MOST_LISTED).cloned().collect();
    let mut vms = vms(reader, VmFilter { ids: Some(ids), ..VmFilter::default() }).await?;
    let resource = match finding.resources.first() {
        Some(own) => lookup::resources(reader, &own.id).await?.pop(),
        None => None,
    };
    let shown = if finding.kind == Kind::LaunchStorm {
        let children =
            findings(reader, FindingFilter { parent: Some(finding.id.clone()), ..FindingFilter::default() }).await?;
        Shown { findings: children, ..of_many(reader, vms).await? }
    } else if let Some(resource) = resource {
        of_resource(reader, resource).await?
    } else if vms.len() > 1 {
        of_many(reader, vms).await?
    } else if let Some(vm) = vms.pop() {
        of_vm(reader, vm).await?
    } else if let Some(claim) = finding.claims.first() {
        of_subject(reader, &claim.id.clone().into()).await?
    } else {
        Shown::default()
    };
    Ok(Some(Shown { finding: Some(finding), ..shown }))
}

async fn of_cause(reader: &mut QueryContext, id: &str) -> Result<Option<Shown>, Error> {
    let findings = lookup::cause(reader, id).await?;
    let Some(cause) = findings.first().map(|finding| finding.cause.to_string()) else { return Ok(None) };
    let ids: BTreeSet<&VmId> = findings.iter().flat_map(|finding| &finding.vms).collect();
    let vms = vms(
        reader,
        VmFilter { ids: Some(ids.into_iter().take(MOST_LISTED).cloned().collect()), ..VmFilter::default() },
    )
    .await?;
    let ids = findings.iter().flat_map(|finding| &finding.resources).take(MOST_LISTED).map(|own| own.id.clone());
    let resources = reader.resources_by_id(ids.collect()).await?;
    Ok(Some(Shown { cause: Some(cause), findings, resources, ..of_many(reader, vms).await? }))
}

async fn of_vm(reader: &mut QueryContext, vm: VmView) -> Result<Shown, Error> {
    let (id, at) = (vm.id.clone(), reader.filter.at);
    let lineage = reader.snapshot.load(|loader| async move { lineage_at(&loader, &id, at).await }).await?;
    let mut shown = of_subject(reader, &vm.id.clone().into()).await?;
    let resources = resources_of(reader, &vm.id).await?;
    if !resources.is_empty() {
        let subjects = resources.iter().map(|own| own.id.clone().into()).collect();
        shown.findings.extend(findings(reader, FindingFilter { subjects, ..FindingFilter::default() }).await?);
    }
    Ok(Shown { vm: Some(vm), lineage, resources, ..shown })
}

/// Those that are attached to it, and those that no other VM has had since.
async fn resources_of(reader: &mut QueryContext, vm: &VmId) -> Result<Vec<ResourceView>, Error> {
    let (vm, at) = (vm.clone(), reader.filter.at);
    let own = |loader: Loader| async move {
        let life = LinkedVm::load_at(&loader, &vm, at).await.life;
        let mut ids = Vec::new();
        for mut resource in resources_of_vm(&loader, &life).await {
            resource.load_vms(&loader).await;
            let is_last = resource.last_attachment(at).is_none_or(|last| last.life.id == vm);
            if is_last || resource.life.at(at).vms().any(|id| id == vm) {
                ids.push(resource.life.id);
            }
        }
        ids
    };
    let ids = reader.snapshot.load(own).await?;
    reader.resources_by_id(ids).await
}

async fn of_resource(reader: &mut QueryContext, resource: ResourceView) -> Result<Shown, Error> {
    let (id, at) = (resource.id.clone(), reader.filter.at);
    let history = reader.snapshot.load(|loader| async move { ResourceHistory::load(&loader, &id, at).await }).await?;
    let ResourceHistory { lineage, claims, timeline } = history.unwrap_or_default();
    let findings = with_parents(reader, vec![resource.id.clone().into()]).await?;
    let timeline = with_episodes(timeline, &findings);
    Ok(Shown { resource: Some(resource), lineage, claims, findings, timeline, ..Shown::default() })
}

/// The claims, findings and timeline of a VM or a claim.
async fn of_subject(reader: &mut QueryContext, subject: &Subject) -> Result<Shown, Error> {
    let at = reader.filter.at;
    let own = subject.clone();
    let history =
        |loader: Loader| async move { (claims_of(&loader, &own, at).await, timeline(&loader, &own, at).await) };
    let (claims, timeline) = reader.snapshot.load(history).await?;

    let mut subjects = vec![subject.clone()];
    subjects.extend(claims.iter().map(|claim| Subject::Claim(claim.id.clone())));
    subjects.extend(claims.iter().filter_map(|claim| claim.vm.clone()).map(Subject::Vm));
    let findings = with_parents(reader, subjects).await?;
    Ok(Shown { claims, timeline: with_episodes(timeline, &findings), findings, ..Shown::default() })
}

fn with_episodes(mut timeline: Vec<Moment>, findings: &[Finding]) -> Vec<Moment> {
    for Finding { id, kind, opened_at, closed_at, .. } in findings {
        timeline.push(Moment::new(*opened_at, "opened", id, format!("{kind} {id} opened")));
        timeline.extend(closed_at.map(|at| Moment::new(at, "closed", id, format!("{kind} {id} closed"))));
    }
    timeline.sort_by_key(|moment| moment.at);
    timeline
}

async fn of_group(reader: &mut QueryContext, name: &str) -> Result<Option<Shown>, Error> {
    let members = |alive| VmFilter { group: Some(name.into()), alive, ..VmFilter::default() };
    let mut found = vms(reader, members(false)).await?;
    if found.len() == MOST_LISTED {
        found = vms(reader, members(true)).await?;
    }
    if found.is_empty() {
        return Ok(None);
    }
    let findings = with_parents(reader, found.iter().map(|vm| vm.id.clone().into()).collect()).await?;
    Ok(Some(Shown { group: Some(name.into()), findings, ..of_many(reader, found).await? }))
}

/// The VMs in order of launch, under the lineage that they share.
async fn of_many(reader: &mut QueryContext, mut vms: Vec<VmView>) -> Result<Shown, Error> {
    let at = reader.filter.at;
    vms.sort_by_key(|vm| vm.launched_at);
    let ids = vms.iter().map(|vm| vm.id.clone()).collect();
    let lineages =
        reader.snapshot.load_each(ids, |loader, id: VmId| async move { lineage_at(&loader, &id, at).await }).await?;
    let is_shared = |link: &Ancestor| {
        lineages.iter().all(|lineage| lineage.iter().any(|own| (&own.kind, &own.name) == (&link.kind, &link.name)))
    };
    let lineage = lineages.last().into_iter().flatten().filter(|link| is_shared(link)).cloned().collect();
    Ok(Shown { lineage, vms, ..Shown::default() })
}

async fn with_parents(reader: &mut QueryContext, subjects: Vec<Subject>) -> Result<Vec<Finding>, Error> {
    let mut found = findings(reader, FindingFilter { subjects, ..FindingFilter::default() }).await?;
    let parents: BTreeSet<FindingId> = found.iter().filter_map(|finding| finding.parent.clone()).collect();
    for id in parents {
        found.extend(
            findings(reader, FindingFilter { id_prefix: Some(id.into()), ..FindingFilter::default() }).await?.pop(),
        );
    }
    Ok(found)
}

async fn findings(reader: &mut QueryContext, only: FindingFilter) -> Result<Vec<Finding>, Error> {
    let only = FindingFilter { closed: true, ..only };
    let mut findings = reader.snapshot.findings(&reader.filter.widened(), &only, None, MOST_LISTED).await?;
    reader.appraise(&mut findings).await.map(|_| findings)
}

async fn vms(reader: &mut QueryContext, only: VmFilter) -> Result<Vec<VmView>, Error> {
    reader.vms(&only, None, MOST_LISTED).await
}
