//! How lately each thing that a remedy rests on was read: what is there, and what is absent.

use proto::Completeness;

use crate::fold::{Case, Claim, Cluster, Expectation};
use crate::listing::Series;
use crate::view::{Finding, Kind, Reason};
use crate::vocabulary::{ClaimKind, Owner};
use crate::{Inquiry, Known, Span, Time};

#[derive(Default)]
pub struct LastReads {
    /// `None` for what has never been read.
    pub times: Vec<Option<Time>>,
    pub lacks_nodes: bool,
    /// The kinds of claim that were seen to lack the VM, each with the scope in which it was last read.
    pub unheld_in: Vec<(ClaimKind, String)>,
}

impl LastReads {
    /// Takes the time and scope of the last read that had no claim of a kind on the VM.
    fn lacked(&mut self, kind: ClaimKind, read: Option<(Time, String)>) {
        let (at, scope) = read.unzip();
        self.times.push(at);
        self.unheld_in.extend(scope.map(|scope| (kind, scope)));
    }
}

pub fn last<'w>(
    inquiry: &Inquiry<'w>,
    finding: &Finding,
    case: Option<&Case<'w>>,
    claims: &[Claim<'w>],
    at: Time,
) -> Known<LastReads> {
    let mut reads = LastReads::default();
    for claim in claims {
        reads.times.push(claim.last_seen(inquiry, at.next())?);
    }
    let Some(case) = case.filter(|_| finding.kind.is_waste()) else { return Ok(reads) };
    reads.times.push(case.vm.last_seen(inquiry, at.next())?);

    let last_of = |all: Vec<Series>| -> Known<Option<(Time, String)>> {
        let mut latest = None;
        for series in all {
            let read = inquiry.last_read(&series, Span::new(Time::DAWN, at.next()))?;
            latest = latest.max(read.map(|read| (read.at, series.scope)));
        }
        Ok(latest)
    };
    let last_listing = |cluster: &str, kind: ClaimKind| {
        let witnesses = Cluster::load(inquiry, cluster)?.witnesses(inquiry, kind, &case.vm)?;
        let scopes = witnesses.iter().map(|it| it.scope).chain(claims.iter().flat_map(Claim::scopes));
        last_of(scopes.map(|scope| Series::new(scope, kind.listed_as, Completeness::Complete)).collect())
    };
    match (finding.kind, finding.reason, case.expectation(inquiry.policy, at)) {
        (Kind::NeverJoined, ..) => {
            reads.lacked(ClaimKind::NODE, last_listing(case.cluster(at).unwrap_or_default(), ClaimKind::NODE)?)
        }
        // A stated end needs no second look. One that was inferred from a list does.
        (_, Some(Reason::OwnerGone), Some(Expectation::Controller { cluster, .. })) => {
            let lists = case.unlistings(inquiry, cluster)?.into_iter().map(|(series, _)| series);
            let listed = last_of(lists.filter(Series::is_complete).collect())?.map(|(at, _)| at);
            reads.times.extend(Cluster::load(inquiry, cluster)?.end_for(&case.vm).is_none().then_some(listed));
        }
        (.., Some(Expectation::Controller { owner: Owner { claims: Some(kind), makes_nodes, .. }, cluster })) => {
            reads.lacked(kind, last_listing(cluster, kind)?);
            let nodes = if makes_nodes { last_listing(cluster, ClaimKind::NODE)? } else { None };
            let has_node = case.holds.iter().any(|hold| hold.claim.is_node() && hold.span.until > at);
            reads.lacks_nodes = makes_nodes && nodes.is_none() && !has_node;
            match nodes {
                Some((read_at, _)) if has_node => reads.times.push(Some(read_at)),
                Some(read) => reads.lacked(ClaimKind::NODE, Some(read)),
                None => {}
            }
        }
        _ => {}
    }
    Ok(reads)
}
