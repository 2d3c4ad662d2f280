//! An alive VM has an owner, and a read of that owner shows no claim on it.

use std::time::Duration;

use proto::Completeness;

use super::finding::{Found, Statement};
use crate::fold::{Basis, Case, Claim, Cluster, Doubt, Expectation, Link, Sight, links};
use crate::listing::Series;
use crate::timeline::{spans_where, stretches};
use crate::view::{Confidence, Ground, Kind, Reason};
use crate::vocabulary::{ClaimKind, Owner};
use crate::wording::lapse;
use crate::{Inquiry, Known, OwnerRule, Span, SubjectKind, Time, Topic, event};

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let mut phases = Vec::new();
    for (span, expectation) in case.unheld(inquiry.policy) {
        match expectation {
            Expectation::Rule(rule) => phases.extend(expired(inquiry, case, span, rule)?),
            Expectation::Controller { owner: Owner { controller, claims: Some(kind), .. }, cluster } => {
                let cluster = Cluster::load(inquiry, cluster)?;
                phases.extend(Unclaimed { inquiry, case, span, controller, kind, cluster }.phases()?);
            }
            Expectation::Controller { .. } => {}
        }
    }
    Ok(Found::new(Kind::Orphan, &case.vm.id, phases))
}

/// A span in which a controller should hold the VM, and does not.
struct Unclaimed<'a, 'w> {
    inquiry: &'a Inquiry<'w>,
    case: &'a Case<'w>,
    span: Span,
    controller: &'static str,
    kind: ClaimKind,
    cluster: Cluster<'w>,
}

/// Evidence, from after the grace period, that nothing holds the VM.
struct Proof {
    since: Time,
    ground: Ground,
    /// Why it is not enough.
    flaw: Option<String>,
}

/// The claim that the VM was launched for.
struct Intended<'w> {
    claim: Claim<'w>,
    links: Vec<Link>,
}

impl<'w> Unclaimed<'_, 'w> {
    fn phases(&self) -> Known<Vec<(Span, Statement)>> {
        let vm = &self.case.vm;
        let owned = spans_where(Span::new(vm.born, self.span.from), self.case.changes(), |at| self.case.is_owned(at));
        let released_at = owned.last().map(|span| span.until);
        let since = released_at.unwrap_or(vm.born);
        let grace = self.inquiry.policy.grace(Kind::Orphan, &vm.at(self.span.from).tags);

        let proofs = self.proofs(since, grace)?;
        let Some(first) = proofs.first() else { return Ok(Vec::new()) };
        let seen_alive = vm.seen_alive(self.inquiry, self.span.starting(since + grace))?;
        let intended = self.intended()?;
        let retirement = self.cluster.end_for(vm).map(|(event, _)| Sight::of_event(event));

        let cuts = proofs.iter().map(|proof| proof.ground.at);
        let cuts = cuts.chain([&seen_alive, &retirement].into_iter().flatten().map(|sight| sight.at));
        let cuts = cuts.chain(intended.iter().flat_map(Intended::changes)).chain(self.case.changes());
        Ok(stretches(self.span.starting(first.ground.at), cuts, |at| {
            let proof = proofs.iter().find(|proof| proof.ground.at <= at && proof.flaw.is_none()).unwrap_or(first);
            let seen_alive = seen_alive.as_ref().filter(|sight| sight.at <= at);
            let retirement = retirement.as_ref().filter(|sight| sight.at <= at);
            let rival = intended.iter().find_map(|it| Some((&it.claim, it.other_vm(self.case, at)?)));
            let (reason, story) = self.reason(at, retirement, rival, released_at);

            let unseen = || {
                format!(
                    "import a listing of its provider's VMs from after {}, to show that it is still there",
                    since + grace
                )
            };
            let undecided = || "the claim has no VM's id yet, and may still take this one; read it again".to_owned();
            let is_undecided = reason == Reason::Duplicate && rival.is_some_and(|(_, link)| link.basis != Basis::Id);
            let flaw = proof
                .flaw
                .clone()
                .or_else(|| seen_alive.is_none().then(unseen))
                .or_else(|| is_undecided.then(undecided));

            let grounds = [
                vm.launch.map(|launch| Sight::of_event(launch).shows("Launched")),
                self.last_owner(at)
                    .and_then(|it| Some(it.end.as_ref()?.evidence.shows(&format!("{} ended", it.label())))),
                retirement.map(|sight| sight.shows(&format!("Cluster {} ended", self.cluster.name))),
                Some(proof.ground.clone()),
                seen_alive.map(|sight| sight.shows("Still alive")),
            ];
            Some(Statement {
                since: first.since,
                confidence: Confidence::when(flaw.is_none()),
                reason: Some(reason),
                vms: vec![vm.id.clone()],
                claims: Vec::new(),
                summary: format!("{} {story}.", vm.label(at)),
                next_step: flaw
                    .map_or_else(|| clean_up(self.case, at), |flaw| format!("Do not delete it yet: {flaw}.")),
                grounds: grounds.into_iter().flatten().collect(),
            })
        }))
    }

    /// The first proof of each sort, in order of time.
    fn proofs(&self, since: Time, grace: Duration) -> Known<Vec<Proof>> {
        let (vm, ClaimKind { name, listed_as, .. }) = (&self.case.vm, self.kind);
        let explain = |doubt: Doubt| format!("{}; read the cluster that it is in", doubt.explain());
        let mut proofs = Vec::new();

        for (scope, doubt) in self.cluster.witnesses(self.inquiry, self.kind, vm)? {
            for completeness in [Completeness::Complete, Completeness::Undeclared] {
                let series = Series::new(scope, listed_as, completeness);
                let Some(read) = self.inquiry.first_read(&series, self.span.starting(since + grace))? else { continue };
                let undeclared =
                    || format!("import all of the cluster's {name}s with --complete, to show that none holds it");
                let flaw = doubt.map(explain).or_else(|| (!series.is_complete()).then(undeclared));
                proofs.push(Proof {
                    since,
                    ground: Sight::of_read(&series, read).shows(&format!("No {name} holds it")),
                    flaw,
                });
            }
        }
        // A deleted cluster can never be read again, so a read of the VM stands in.
        if let Some((retirement, doubt)) = self.cluster.end_for(vm) {
            let since = since.max(event::time(retirement));
            let sight = vm.seen_alive(self.inquiry, self.span.starting(since + grace))?;
            proofs.extend(sight.map(|sight| Proof {
                since,
                ground: sight.shows("Still alive"),
                flaw: doubt.map(explain),
            }));
        }
        proofs.sort_by_key(|proof| proof.ground.at);
        Ok(proofs)
    }

    fn intended(&self) -> Known<Vec<Intended<'w>>> {
        let Some(name) = &self.case.vm.at(self.span.from).origin.claim_name else { return Ok(Vec::new()) };
        let ids = self.inquiry.members(Topic::ClaimName(name.clone()))?.filter(|id| id.kind() == SubjectKind::Claim);
        let mut claims = Claim::load_all(self.inquiry, ids)?;
        claims.retain(|claim| claim.reading().cluster.as_ref().is_none_or(|cluster| *cluster == self.cluster.name));
        claims.into_iter().map(|claim| Ok(Intended { links: links(self.inquiry, &claim)?, claim })).collect()
    }

    fn last_owner(&self, at: Time) -> Option<&Claim<'w>> {
        self.case.holds_by(at).find(|hold| hold.owns()).map(|hold| &hold.claim)
    }

    fn reason(
        &self,
        at: Time,
        retirement: Option<&Sight>,
        rival: Option<(&Claim, &Link)>,
        released_at: Option<Time>,
    ) -> (Reason, String) {
        let (cluster, kind) = (&self.cluster.name, self.kind.name);
        if let Some(retirement) = retirement {
            (Reason::OwnerGone, format!("has outlived cluster {cluster}, which ended at {}", retirement.at))
        } else if let Some((claim, link)) = rival {
            (Reason::Duplicate, format!("was launched for {}, which holds {} instead", claim.label(), link.vm))
        } else if let Some(released_at) = released_at {
            let holder = self.last_owner(at).map_or_else(|| "its group".into(), Claim::label);
            (Reason::Released, format!("is still there, though {holder} let go of it by {released_at}"))
        } else {
            let group =
                self.case.group(at).map(|group| format!(" for {} {}", group.kind, group.name)).unwrap_or_default();
            (
                Reason::NeverClaimed,
                format!("was launched by {}{group}, and no {kind} of cluster {cluster} holds it", self.controller),
            )
        }
    }
}

impl Intended<'_> {
    fn changes(&self) -> impl Iterator<Item = Time> {
        self.links.iter().flat_map(|link| link.span.bounds()).chain(self.claim.span().bounds())
    }

    fn other_vm(&self, case: &Case, at: Time) -> Option<&Link> {
        self.links.iter().find(|link| link.vm != case.vm.id && link.span.within(self.claim.span()).contains(at))
    }
}

/// A rule's claim ends at `max_age`, or at the date in its keep tag if that is later.
fn expired<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>, span: Span, rule: &OwnerRule) -> Known<Vec<(Span, Statement)>> {
    let (vm, Some(max_age)) = (&case.vm, rule.max_age) else { return Ok(Vec::new()) };
    let keep_tag = |at| Some(vm.at(at).tags.get(rule.keep_tag.as_deref().unwrap_or_default()).copied());

    let mut phases = Vec::new();
    for (span, keep) in stretches(span, vm.history.changes(), keep_tag) {
        let kept_until = keep.and_then(end_of_keeping);
        let since = (vm.born + max_age).max(kept_until.unwrap_or(Time::DAWN));
        let Some(sight) = vm.seen_alive(inquiry, span.starting(since))? else { continue };
        let unreadable = keep.filter(|_| kept_until.is_none());
        let launched = vm.launch.map(|launch| Sight::of_event(launch).shows("Launched"));
        let statement = Statement {
            since,
            confidence: Confidence::when(unreadable.is_none()),
            reason: Some(Reason::Expired),
            vms: vec![vm.id.clone()],
            claims: Vec::new(),
            summary: format!(
                "{} has outlived the {} that the owner rule {} allows.",
                vm.label(sight.at),
                lapse(max_age),
                rule.name
            ),
            next_step: match unreadable {
                Some(value) => {
                    format!("Do not delete it yet: its keep tag says {value:?}, which is no date such as 2030-01-31.")
                }
                None => clean_up(case, sight.at),
            },
            grounds: launched.into_iter().chain([sight.shows("Still alive")]).collect(),
        };
        phases.push((span.starting(sight.at), statement));
    }
    Ok(phases)
}

/// A date alone keeps the VM through that whole day.
fn end_of_keeping(value: &str) -> Option<Time> {
    let rest_of_day = if value.contains(':') { Duration::ZERO } else { Duration::from_hours(24) };
    Some(Time::parse(value)? + rest_of_day)
}

fn clean_up(case: &Case, at: Time) -> String {
    let place = [&case.vm.place.account, &case.vm.place.region].into_iter().filter(|part| !part.is_empty());
    let place = place.map(String::as_str).collect::<Vec<_>>().join(", ");
    let terminate =
        format!("terminate {}{}", case.vm.id.local(), if place.is_empty() { place } else { format!(" ({place})") });
    match case.holds_at(at).find(|hold| hold.claim.is_node()) {
        Some(node) => format!("It runs {}: drain that, then {terminate}.", node.claim.label()),
        None => format!("Check that nothing on it is needed, then {terminate}."),
    }
}
