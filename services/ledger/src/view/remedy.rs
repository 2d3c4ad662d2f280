//! The commands that would clean up after a finding, and the reasons not to give any.

use proto::Completeness;

use super::{Finding, Kind, Reason};
use crate::fold::{Case, Claim, Cluster, Expectation, Hold};
use crate::listing::Series;
use crate::rules::spare_claims;
use crate::vocabulary::{Act, Disposal, Owner};
use crate::wording::{is_control, known};
use crate::{Inquiry, Known, Span, Subject, Time};

pub struct Remedy {
    /// Each must succeed before the next is run.
    pub commands: Vec<String>,
    /// The oldest of the last reads that they rest on.
    pub last_seen: Option<Time>,
    /// The orchestrator will try again, so it cleans nothing up unless the cause is mended.
    pub only_retries: bool,
    pub region: Option<String>,
}

pub enum Obstacle {
    /// The commands would end a VM that this claim holds, or that has been handed out again.
    Held(Option<String>),
    /// A name could be taken for an option, or cannot be printed as it is.
    UnsafeName,
    /// No command mends it.
    NeedsAPerson,
}

type Commands = Result<Vec<String>, Obstacle>;

pub fn remedy(inquiry: &Inquiry, finding: &Finding, at: Time) -> Known<Result<Remedy, Obstacle>> {
    let ids: Vec<Subject> = finding.claims.iter().map(|claim| claim.id.as_str().into()).collect();
    let claims = Claim::load_all(inquiry, &ids)?;
    let claims: Vec<&Claim> = claims.iter().collect();
    let lives = finding.vms.first().map_or(Ok(Vec::new()), |vm| Case::lives(inquiry, &vm.as_str().into()))?;
    let is_its_life = |case: &&Case| match finding.kind {
        Kind::Ghost => case.holds_at(at).any(|hold| ids.contains(&hold.claim.id)),
        _ => case.vm.alive().contains(at),
    };
    let case = lives.iter().find(is_its_life);

    let mut seen = Vec::new();
    for claim in &claims {
        seen.push(claim.last_seen(inquiry, at.next())?);
    }
    let commands = match (finding.kind, case) {
        (Kind::Orphan, Some(case)) => {
            seen.extend(last_reads(inquiry, case, finding.reason, at)?);
            sparing(&lives, case, &[], at).and_then(|()| end_vm(inquiry, case, at))
        }
        (Kind::NeverJoined, Some(case)) => {
            seen.push(case.vm.last_seen(inquiry, at.next())?);
            let end = || if claims.is_empty() { end_vm(inquiry, case, at) } else { remove(inquiry, &claims) };
            sparing(&lives, case, &claims, at).and_then(|()| end())
        }
        (Kind::Ghost, Some(case)) => {
            let may_end_it = claims.iter().any(|claim| claim.is_owner() && claim.reading().detach.is_none());
            if may_end_it && is_relet(&lives, case) { Err(Obstacle::Held(None)) } else { remove(inquiry, &claims) }
        }
        (Kind::DoubleClaim, Some(case)) => {
            let (kept, spare) = spare_claims(case, &claims, at);
            match spare.iter().all(|claim| claim.reading().detach.is_some()) {
                true => remove(inquiry, &spare),
                false => Err(Obstacle::Held(kept.map(Claim::label))),
            }
        }
        (Kind::StuckProvisioning, _) => remove(inquiry, &claims),
        _ => Err(Obstacle::NeedsAPerson),
    };

    Ok(commands.map(|commands| Remedy {
        commands,
        last_seen: seen.into_iter().min().flatten(),
        only_retries: matches!(finding.kind, Kind::NeverJoined | Kind::StuckProvisioning),
        region: case.and_then(|case| known(&case.vm.place.region)),
    }))
}

/// When the orphan was last listed, and its owner last read: a claim may have taken it since.
fn last_reads<'w>(
    inquiry: &Inquiry<'w>,
    case: &Case<'w>,
    reason: Option<Reason>,
    at: Time,
) -> Known<Vec<Option<Time>>> {
    let mut reads = vec![case.vm.last_seen(inquiry, at.next())?];
    if let Some(Expectation::Controller { owner: Owner { claims: Some(kind), .. }, cluster }) =
        case.expectation(inquiry.policy, at).filter(|_| reason != Some(Reason::OwnerGone))
    {
        let mut last = None;
        for witness in Cluster::load(inquiry, cluster)?.witnesses(inquiry, kind, &case.vm)? {
            let series = Series::new(witness.scope, kind.listed_as, Completeness::Complete);
            last = last.max(inquiry.last_read(&series, Span::new(Time::DAWN, at.next()))?.map(|read| read.at));
        }
        reads.push(last);
    }
    Ok(reads)
}

/// A plan may be of the past, so whatever is known to hold the VM later counts too.
fn sparing(lives: &[Case], case: &Case, removed: &[&Claim], at: Time) -> Result<(), Obstacle> {
    let is_other = |hold: &&Hold| match removed {
        [] => hold.owns(),
        _ => hold.claim.is_owner() && removed.iter().all(|claim| claim.id != hold.claim.id),
    };
    match case.holds.iter().filter(|hold| hold.span.until > at).find(is_other) {
        Some(hold) => Err(Obstacle::Held(Some(hold.claim.label()))),
        None if is_relet(lives, case) => Err(Obstacle::Held(None)),
        None => Ok(()),
    }
}

fn is_relet(lives: &[Case], case: &Case) -> bool {
    lives.iter().any(|later| later.vm.life > case.vm.life)
}

fn end_vm(inquiry: &Inquiry, case: &Case, at: Time) -> Commands {
    let (vm, origin) = (&case.vm, &case.vm.at(at).origin);
    check_names(vm.id.local().split('/').chain([vm.place.account.as_str(), &vm.place.region]))?;
    let mut commands = Vec::new();
    for node in case.holds_at(at).map(|hold| &hold.claim).filter(|claim| claim.is_node()) {
        commands.push(act(inquiry, Act::Drain, node)?.ok_or(Obstacle::NeedsAPerson)?);
    }
    let group = origin.group.as_ref().filter(|_| origin.held_by.is_some()).map(|group| group.name.as_str());
    check_names(group)?;
    commands.push((vm.provider.end)(&Disposal { vm: &vm.id, place: &vm.place, group }).ok_or(Obstacle::NeedsAPerson)?);
    Ok(commands)
}

/// The layers between an owner and its Node go with the owner.
fn remove(inquiry: &Inquiry, claims: &[&Claim]) -> Commands {
    let owners_first = claims.iter().filter(|claim| claim.is_owner()).chain(claims.iter().filter(|it| it.is_node()));
    let removal = |claim: &&Claim| {
        let usual = act(inquiry, Act::Remove, claim)?;
        claim.reading().detach.clone().or(usual).ok_or(Obstacle::NeedsAPerson)
    };
    owners_first.map(removal).collect::<Commands>().and_then(|commands| match commands.is_empty() {
        true => Err(Obstacle::NeedsAPerson),
        false => Ok(commands),
    })
}

fn act(inquiry: &Inquiry, act: Act, claim: &Claim) -> Result<Option<String>, Obstacle> {
    let (record, scope) = (claim.record(), Subject::from(claim.scopes().first().copied().unwrap_or_default()));
    let parent = record.parent.as_ref().map(|parent| parent.name.as_str());
    check_names([&record.name, &record.namespace, scope.local()].into_iter().chain(parent))?;
    Ok((inquiry.vocabulary.command)(act, record, scope.local()))
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Obstacle> {
    let is_unsafe = |name: &str| name.starts_with('-') || name.contains(is_control);
    if names.into_iter().any(is_unsafe) { Err(Obstacle::UnsafeName) } else { Ok(()) }
}
