//! The rows and notes of a VM, over all its lives.

use std::collections::{BTreeMap, BTreeSet};

use super::{Facets, Outcome, Rows, VmSpan, finding_spans};
use crate::fold::{Case, Expectation, standings};
use crate::spans::stretches;
use crate::terms::{Kind, Standing};
use crate::wording::known;
use crate::{Inquiry, Known, Note, Span, Subject, Time, Topic, rules};

pub fn assess(inquiry: &Inquiry, id: &Subject) -> Known<Outcome> {
    let parents: Vec<(Span, &str)> = inquiry
        .notes(Topic::Inbox(id.clone()))?
        .iter()
        .filter_map(|note| match note {
            Note::Parent { storm, span } => Some((*span, storm.as_str())),
            _ => None,
        })
        .collect();

    let (mut rows, mut notes) = (Rows::default(), Vec::new());
    // Lives share their findings' ids, so at any time the latest that has a kind speaks for it.
    let mut spoken: BTreeMap<Kind, Vec<Span>> = BTreeMap::new();
    let lives = Case::lives(inquiry, id)?;
    let aliases: BTreeSet<&str> = lives.iter().flat_map(|case| case.vm.aliases()).collect();
    for case in lives.iter().rev() {
        let verdict = rules::on_vm(inquiry, case)?;
        let standings = standings(inquiry, case, &verdict.orphaned)?;
        rows.vms.extend(vm_spans(inquiry, case, &standings, &aliases));
        notes.extend(own_notes(case).chain(rules::launch_notes(inquiry, case, &verdict.findings, &standings)));
        for found in verdict.findings {
            let spoken = spoken.entry(found.kind).or_default();
            let found = found.except(spoken);
            spoken.extend(found.spans());
            let parents = if found.kind.is_waste() { parents.as_slice() } else { &[] };
            rows.findings.extend(finding_spans(&found, parents, |at| facets(inquiry, case, at)));
        }
    }
    Ok((rows, notes))
}

fn own_notes(Case { vm, .. }: &Case) -> impl Iterator<Item = (Topic, Note)> {
    let claim_names = vm.history.steps().filter_map(|(_, it)| it.origin.claim_name.clone()).map(Topic::ClaimName);
    let topics = vm.aliases().into_iter().map(Topic::alias).chain(claim_names);
    let origin = &vm.history.last().origin;
    let registry = origin.cluster.clone().map(Topic::Cluster).zip(origin.registry.clone().map(Note::Registry));
    topics.map(|topic| (topic, Note::Member(vm.id.clone()))).chain(registry)
}

pub fn facets(inquiry: &Inquiry, case: &Case, at: Time) -> Facets {
    Facets {
        provider: known(case.vm.id.prefix()),
        account: known(&case.vm.place.account),
        cluster: case.cluster_name(at),
        team: inquiry.policy.team(&case.vm.at(at).tags),
    }
}

fn vm_spans(inquiry: &Inquiry, case: &Case, standings: &[(Span, Standing)], aliases: &BTreeSet<&str>) -> Vec<VmSpan> {
    let vm = &case.vm;
    let changes = case.changes();
    let changed_at = changes.iter().filter_map(|at| at.finite()).fold(vm.born, Time::max);
    let cuts = changes.into_iter().chain(standings.iter().map(|(span, _)| span.from));
    let mut is_wanted = false;
    let spans = stretches(vm.window.starting(vm.born), cuts, |at| {
        let standing = standings.iter().rfind(|(span, _)| span.from <= at).map(|&(_, standing)| standing);
        let unread = match case.expectation(inquiry.policy, at) {
            Some(Expectation::Controller { owner, .. }) if standing == Some(Standing::Uncovered) => {
                owner.claims.map(|claims| claims.listed_as)
            }
            _ => None,
        };
        let cluster_id = case.cluster(at).filter(|cluster| case.has_title(cluster)).map(String::from);
        // A life's last span goes on after its end.
        let has_record = case.holds_at(at).any(|hold| hold.claim.is_owner());
        is_wanted =
            if vm.alive().contains(at) { standing == Some(Standing::Claimed) && !has_record } else { is_wanted };
        let group = case.group(at).map(|group| group.name.clone());
        Some((facets(inquiry, case, at), standing, group, unread, cluster_id, is_wanted))
    });
    let (ended_at, scope) = (vm.alive().until, (inquiry.vocabulary.scope)(&vm.id, &vm.place));
    let row = |(span, (facets, standing, group, unread, cluster_id, is_wanted))| VmSpan {
        span,
        ended_at,
        facets,
        scope: scope.clone(),
        standing,
        group,
        unread,
        cluster_id,
        is_wanted,
        changed_at,
        aliases: aliases.iter().map(|&alias| alias.into()).collect(),
    };
    spans.into_iter().map(row).collect()
}
