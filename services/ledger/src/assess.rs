//! Works out all that follows for one subject: the rows that queries read, and the notes that other subjects read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::fold::{Basis, Case, Claim, Cluster, Link, Vm, Voucher, links, standings};
use crate::rules::{self, Found};
use crate::timeline::stretches;
use crate::view::{self, Finding, Standing};
use crate::vocabulary::{Pointer, Role};
use crate::wording::known;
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

/// A VM for a while. Its last span goes on after its end.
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
}

#[derive(Serialize)]
pub struct ClaimSpan {
    pub span: Span,
    pub facets: Facets,
    pub claim: view::Claim,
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
        SubjectKind::Vm => assess_vm(&inquiry, subject)?,
        SubjectKind::Claim => assess_claim(&inquiry, subject)?,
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

fn assess_vm(inquiry: &Inquiry, id: &Subject) -> Known<Outcome> {
    let case = Case::load(inquiry, id)?;
    let verdict = rules::on_vm(inquiry, &case)?;
    let standings = standings(inquiry, &case, &verdict.orphaned)?;
    let vm = &case.vm;

    let parents: Vec<(Span, &str)> = inquiry
        .notes(Topic::Inbox(id.clone()))?
        .iter()
        .filter_map(|note| match note {
            Note::Parent { storm, span } => Some((*span, storm.as_str())),
            _ => None,
        })
        .collect();
    let findings = verdict.findings.iter().flat_map(|found| {
        finding_spans(found, if found.kind.is_waste() { &parents } else { &[] }, |at| vm_facets(inquiry, &case, at))
    });
    let rows = Rows { vms: vm_spans(inquiry, &case, &standings), findings: findings.collect(), claims: Vec::new() };

    let claim_names = vm.history.steps().filter_map(|(_, it)| it.origin.claim_name.clone()).map(Topic::ClaimName);
    let topics = vm.aliases().into_iter().map(Topic::alias).chain(claim_names);
    let mut notes: Vec<_> = topics.map(|topic| (topic, Note::Member(id.clone()))).collect();
    notes.extend(rules::launch_notes(&case, &verdict.findings, &standings));
    Ok((rows, notes))
}

fn vm_facets(inquiry: &Inquiry, case: &Case, at: Time) -> Facets {
    Facets {
        provider: known(case.vm.id.prefix()),
        account: known(&case.vm.place.account),
        cluster: case.cluster_name(at),
        team: inquiry.policy.team(&case.vm.at(at).tags),
    }
}

fn vm_spans(inquiry: &Inquiry, case: &Case, standings: &[(Span, Standing)]) -> Vec<VmSpan> {
    let vm = &case.vm;
    let cuts = case.changes().into_iter().chain(standings.iter().map(|(span, _)| span.from));
    let spans = stretches(Span::onward(vm.born), cuts, |at| {
        let standing = standings.iter().rfind(|(span, _)| span.from <= at).map(|&(_, standing)| standing);
        let owner = vm.at(at).origin.owner.filter(|_| standing == Some(Standing::Uncovered));
        let unread = owner.and_then(|owner| owner.claims).map(|claims| claims.listed_as);
        Some((vm_facets(inquiry, case, at), standing, case.group(at).map(|group| group.name.clone()), unread))
    });
    let (ended_at, scope) = (vm.alive().until, (inquiry.vocabulary.scope)(&vm.id, &vm.place));
    let row = |(span, (facets, standing, group, unread))| VmSpan {
        span,
        ended_at,
        facets,
        scope: scope.clone(),
        standing,
        group,
        unread,
    };
    spans.into_iter().map(row).collect()
}

fn assess_claim(inquiry: &Inquiry, id: &Subject) -> Known<Outcome> {
    let Some(claim) = Claim::load(inquiry, id)? else { return Ok(Outcome::default()) };
    let links = links(inquiry, &claim)?;
    let vms: Vec<Vm> = links.iter().map(|link| Vm::load(inquiry, &link.vm, || Ok(None))).collect::<Known<_>>()?;
    let held: Vec<(&Link, &Vm)> = links.iter().zip(&vms).collect();

    let mut notes = claim_notes(&claim, &held);
    for cluster in claim.clusters(inquiry)? {
        notes.extend(outlived(inquiry, &claim, &cluster)?);
    }
    if !claim.is_holder() {
        return Ok((Rows::default(), notes));
    }

    let cluster = claim.cluster_name(inquiry)?;
    let facets = |at| {
        let vm = held.iter().find(|(link, _)| link.span.contains(at)).map(|&(_, vm)| vm);
        let tagged = vm.and_then(|vm| vm.at(at).origin.cluster.clone());
        Facets {
            provider: vm.and_then(|vm| known(vm.id.prefix())),
            account: vm.and_then(|vm| known(&vm.place.account)),
            cluster: claim.reading().cluster.clone().or(tagged).or_else(|| cluster.clone()),
            team: vm
                .and_then(|vm| inquiry.policy.team(&vm.at(at).tags))
                .or_else(|| inquiry.policy.team(&claim.labels())),
        }
    };
    let of_vms = held.iter().flat_map(|(link, vm)| vm.history.changes().chain(link.span.bounds()));
    let of_taints = claim.history.steps().flat_map(|(_, version)| &version.taints).map(|stain| stain.since);
    let claims = stretches(claim.span(), claim.history.changes().chain(of_taints).chain(of_vms), |at| {
        let (facets, vm) = (facets(at), links.iter().find(|link| link.span.contains(at)).map(|link| &link.vm));
        Some((view::Claim::of(&claim, at, vm, facets.cluster.clone()), facets))
    });
    let rows = Rows {
        claims: claims.into_iter().map(|(span, (claim, facets))| ClaimSpan { span, facets, claim }).collect(),
        findings: rules::on_claim(inquiry, &claim, &links)?
            .iter()
            .flat_map(|it| finding_spans(it, &[], facets))
            .collect(),
        vms: Vec::new(),
    };
    Ok((rows, notes))
}

fn claim_notes(claim: &Claim, held: &[(&Link, &Vm)]) -> Vec<(Topic, Note)> {
    let (name, reading) = (&claim.record().name, claim.reading());
    let in_scopes = |topic: fn(String) -> Topic| claim.scopes().into_iter().map(|scope| topic(scope.into())).collect();
    let mut topics: Vec<Topic> = match reading.role {
        Role::Owner(_) => vec![Topic::ClaimName(name.clone())],
        Role::Group => vec![Topic::Group(name.clone())],
        Role::Workload { .. } => in_scopes(Topic::Waiting),
        Role::Node if held.is_empty() && reading.vm == Pointer::Unset => in_scopes(Topic::Unplaced),
        Role::Node | Role::Layer => Vec::new(),
    };
    topics.extend(claim.is_holder().then(|| Topic::alias(name)));
    let mut notes: Vec<_> = topics.into_iter().map(|topic| (topic, Note::Member(claim.id.clone()))).collect();
    notes.extend(
        held.iter().map(|&(link, _)| {
            (Topic::Inbox(link.vm.clone()), Note::Held { claim: claim.id.clone(), link: link.clone() })
        }),
    );

    // A link by the claim's name could be to a namesake's VM, so it says nothing of where the cluster is.
    let vm = held.iter().find(|(link, _)| link.basis != Basis::ClaimName).map(|&(_, vm)| vm);
    let tagged = || vm?.history.steps().find_map(|(_, snapshot)| snapshot.origin.cluster.clone());
    let Some(cluster) = reading.cluster.clone().or_else(tagged) else { return notes };
    for scope in claim.scopes() {
        let voucher = Voucher {
            scope: scope.into(),
            only: reading.managed_from_afar.then(|| reading.listed_as.clone()),
            stated: reading.cluster.is_some(),
            site: vm.map(|vm| [&vm.place.account, &vm.place.region, &vm.place.network].map(String::clone)),
        };
        notes.push((Topic::Cluster(cluster.clone()), Note::Voucher(voucher)));
        if !reading.managed_from_afar {
            notes.push((Topic::Scope(scope.into()), Note::Identity { cluster: cluster.clone() }));
        }
    }
    notes
}

/// Withdraws each stated end of the claim's cluster that the claim has been seen to outlive.
fn outlived(inquiry: &Inquiry, claim: &Claim, cluster: &Cluster) -> Known<Vec<(Topic, Note)>> {
    let mut notes = Vec::new();
    for retirement in &cluster.retirements {
        if claim.scopes().iter().any(|scope| cluster.concerns(retirement, scope))
            && claim.outlives(inquiry, retirement)?
        {
            notes.push((Topic::Cluster(cluster.name.clone()), Note::Outlived { retirement: retirement.id.clone() }));
        }
    }
    Ok(notes)
}

fn assess_group(inquiry: &Inquiry, group: &Subject) -> Known<Outcome> {
    let (found, notes) = rules::launch_storm(inquiry, group)?;
    let Some(vm) = found.phases.first().and_then(|(_, statement)| statement.vms.first()) else {
        return Ok(Outcome::default());
    };
    let case = Case::load(inquiry, vm)?;
    let findings = finding_spans(&found, &[], |at| vm_facets(inquiry, &case, at));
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
                    confidence: statement.confidence,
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
                    summary: statement.summary.clone(),
                    next_step: statement.next_step.clone(),
                    evidence,
                    grounds,
                };
                rows.push(FindingSpan { span, closed_at: episode.until, facets, finding });
            }
        }
    }
    rows
}
