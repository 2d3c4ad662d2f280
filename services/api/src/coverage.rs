//! What the ledger has read, and what it could not see. Blind must never look clean.

use std::collections::{BTreeMap, BTreeSet};

use ledger::listing::VMS;
use ledger::view::Standing;
use ledger::{Time, count, lapse, list, validity, view};
use serde::{Deserialize, Serialize};
use store::{Deferred, LastRead, LastTurn, Refusal, Tally};
use utoipa::ToSchema;

use crate::service::Reader;
use crate::{Problem, Service, View};

const MOST_UNREADABLE: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub sources: Vec<Source>,
    pub pollers: Vec<Poller>,
    pub gaps: Vec<Gap>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

/// The listings of one kind of thing in one scope.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Source {
    pub scope: String,
    pub kind: String,
    /// The tagged clusters that the scope has turned out to be.
    pub clusters: Vec<String>,
    pub last_read_at: Time,
    /// Of the last read.
    pub completeness: Completeness,
    pub members: u64,
    pub last_complete_at: Option<Time>,
    /// The age of the last read.
    pub lag_seconds: u64,
    /// Its cluster has ended, so it is not missed.
    pub retired: bool,
}

/// One part of a live source. It is forgotten once its last turn is as old as a stale read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Poller {
    /// Its source's name, a slash, and what it reads.
    pub name: String,
    pub polled_at: Time,
    /// Null if its last turn went well.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Completeness {
    Complete,
    Undeclared,
    Partial,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub kind: GapKind,
    /// The scope, cluster, batch or poller that it is about.
    pub subject: Option<String>,
    pub message: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GapKind {
    /// Nothing has been imported.
    Empty,
    /// The store has yet to fold a part of the log, and should have by now.
    Behind,
    /// The projector has stopped, and needs a person.
    Halted,
    /// The log cannot be reached, so the lag is unknown.
    Unreachable,
    /// A source has refused a delivery, or a message in the log is no event. Retracting the gap's subject dismisses it.
    Unreadable,
    /// A batch has events that are dated in the future, and that do not count until then.
    Future,
    /// A poller's last turn went wrong.
    Failed,
    NeverRead,
    /// The last read failed, or was cut short.
    Partial,
    Stale,
    /// The last read was not declared complete. It can raise suspicion, so this alone is no blindness.
    Undeclared,
}

impl Source {
    /// Whether the cluster has this name in its tags, or at the end of the scope.
    fn is_of(&self, cluster: &str) -> bool {
        let label = self.scope.strip_suffix(cluster).is_some_and(|rest| rest.ends_with([':', '/']));
        label || self.clusters.iter().any(|name| name == cluster)
    }
}

impl Coverage {
    pub fn is_blind(&self) -> bool {
        self.gaps.iter().any(|gap| gap.kind != GapKind::Undeclared)
    }
}

/// As it was at a time, unless the reader looks at an earlier one.
pub(crate) async fn coverage_at(
    service: &Service,
    mut reader: Reader,
    view: &View,
    at: Time,
) -> Result<Coverage, Problem> {
    (reader.filter.at, reader.filter.now) = (at.min(reader.filter.at), at.min(reader.filter.now));
    let tallies = reader.snapshot.tallies(&reader.filter).await?;
    coverage(service, &mut reader, view, &tallies).await
}

pub(crate) async fn coverage(
    service: &Service,
    reader: &mut Reader,
    view: &View,
    tallies: &[Tally],
) -> Result<Coverage, Problem> {
    let mut sources = sources(reader).await?;
    let mut gaps = unread(reader, &sources, tallies).await?;
    if view.is_narrowed() {
        let clusters: BTreeSet<&String> =
            tallies.iter().filter_map(|it| it.cluster.as_ref()).chain(&reader.filter.clusters).collect();
        sources.retain(|source| {
            tallies.iter().any(|tally| tally.scope.as_ref() == Some(&source.scope))
                || clusters.iter().any(|cluster| source.is_of(cluster))
        });
    }

    for Source { scope, kind, last_read_at, completeness, .. } in sources.iter().filter(|source| !source.retired) {
        let age = reader.filter.now.since(*last_read_at);
        let mut add = |kind, message| gaps.insert(Gap { kind, subject: Some(scope.clone()), message });
        if age > service.stale_after {
            add(GapKind::Stale, format!("{scope} was last read {} ago", lapse(age)));
        }
        match completeness {
            Completeness::Partial => add(GapKind::Partial, format!("the last read of {kind} in {scope} was partial")),
            Completeness::Undeclared => add(GapKind::Undeclared, format!("{scope} was not declared complete")),
            Completeness::Complete => false,
        };
    }

    let lag = reader.lag.events;
    let pollers = pollers(service, reader).await?;
    let troubles =
        [troubles(reader).await?, refusals(reader).await?, deferred(reader).await?, failures(&pollers)].concat();
    let general = match reader.snapshot.is_empty().await? {
        true if troubles.is_empty() && lag == 0 => Some((GapKind::Empty, "the ledger is empty".into())),
        _ if sources.iter().all(|source| source.kind != VMS)
            && gaps.iter().all(|gap| gap.kind != GapKind::NeverRead) =>
        {
            Some((GapKind::NeverRead, "no provider's listing of these VMs has been read".into()))
        }
        _ => None,
    };
    gaps.extend(general.map(|(kind, message)| Gap { kind, subject: None, message }));
    gaps.extend(troubles);
    Ok(Coverage { sources, pollers, gaps: gaps.into_iter().collect(), lag })
}

async fn pollers(service: &Service, reader: &mut Reader) -> Result<Vec<Poller>, Problem> {
    let mut turns = reader.snapshot.last_turns(None).await?;
    turns.retain(|turn| turn.at <= reader.filter.at && reader.filter.now.since(turn.at) <= service.stale_after);
    let poller =
        |LastTurn { poller, at, problem, .. }| Poller { name: poller, polled_at: at, problem: ledger::known(&problem) };
    Ok(turns.into_iter().map(poller).collect())
}

/// A login that fails is one gap, however many pollers share it.
fn failures(pollers: &[Poller]) -> Vec<Gap> {
    let mut by_problem: BTreeMap<&String, Vec<String>> = BTreeMap::new();
    for (name, problem) in pollers.iter().filter_map(|poller| Some((&poller.name, poller.problem.as_ref()?))) {
        by_problem.entry(problem).or_default().push(name.clone());
    }
    let gap = |(problem, names): (&String, Vec<String>)| Gap {
        kind: GapKind::Failed,
        subject: names.first().cloned(),
        message: format!("{} failed: {problem}", list(names)),
    };
    by_problem.into_iter().map(gap).collect()
}

/// What the log has, or may have, and the store lacks.
async fn troubles(Reader { snapshot, lag, .. }: &mut Reader) -> Result<Vec<Gap>, Problem> {
    let gap = |kind, message| Gap { kind, subject: None, message };
    let behind = format!("the answer does not reflect the latest {} of the log", count(lag.events as usize, "event"));
    let stopped = lag.halted.as_ref().map(|cause| gap(GapKind::Halted, format!("the projector has stopped: {cause}")));
    let unreachable =
        lag.log_problem.as_ref().map(|cause| gap(GapKind::Unreachable, format!("the log may have more: {cause}")));
    let unreadable = snapshot.unreadable(MOST_UNREADABLE).await?.into_iter().map(|(batch, problem)| Gap {
        kind: GapKind::Unreadable,
        message: format!("{problem}. To dismiss it: vmledger retract {batch}"),
        subject: Some(batch),
    });
    let behind = lag.is_overdue.then(|| gap(GapKind::Behind, behind));
    Ok(behind.into_iter().chain(stopped.or(unreachable)).chain(unreadable).collect())
}

async fn refusals(Reader { snapshot, filter, .. }: &mut Reader) -> Result<Vec<Gap>, Problem> {
    let mut refusals = snapshot.open_refusals(None, MOST_UNREADABLE).await?;
    refusals.retain(|refusal| refusal.at <= filter.at);
    let gap = |Refusal { id, at, source, delivery, cause, .. }| Gap {
        kind: GapKind::Unreadable,
        message: format!(
            "{source} refused {delivery} at {}: {cause}. To dismiss it: vmledger retract {id}",
            at.format("%FT%TZ")
        ),
        subject: Some(id),
    };
    Ok(refusals.into_iter().map(gap).collect())
}

async fn deferred(Reader { snapshot, filter, .. }: &mut Reader) -> Result<Vec<Gap>, Problem> {
    let gap = |Deferred { batch, events, until }| Gap {
        kind: GapKind::Future,
        message: format!(
            "batch {batch} has {} dated in the future, up to {until}, and none counts before its time; {}. To take it back: \
             vmledger retract {batch}",
            count(events as usize, "event"),
            validity::likely_cause(until.since(filter.now)),
        ),
        subject: Some(batch),
    };
    Ok(snapshot.deferred(None, MOST_UNREADABLE).await?.into_iter().map(gap).collect())
}

async fn sources(reader: &mut Reader) -> Result<Vec<Source>, Problem> {
    let (at, now) = (reader.filter.at, reader.filter.now);
    let reads = reader.snapshot.last_reads(at).await?;
    let by_source: Vec<&[LastRead]> = reads
        .chunk_by(|one, other| (&one.series.scope, &one.series.kind) == (&other.series.scope, &other.series.kind))
        .collect();
    let sources = reader.snapshot.ask_each(&by_source, |inquiry, reads| {
        let Some(last) = reads.last() else { return Ok(None) };
        Ok(Some(Source {
            scope: last.series.scope.clone(),
            kind: last.series.kind.clone(),
            clusters: view::clusters_read_as(inquiry, &last.series.scope)?,
            last_read_at: last.at,
            completeness: match last.series.completeness {
                proto::Completeness::Complete => Completeness::Complete,
                proto::Completeness::Undeclared => Completeness::Undeclared,
                proto::Completeness::Partial | proto::Completeness::Unspecified => Completeness::Partial,
            },
            members: last.members,
            last_complete_at: reads.iter().find(|read| read.series.is_complete()).map(|read| read.at),
            lag_seconds: now.since(last.at).as_secs(),
            retired: view::is_retired(inquiry, &last.series.scope, last.at, at)?,
        }))
    });
    Ok(sources.await?.into_iter().flatten().collect())
}

/// The accounts and clusters that have alive VMs, and that no listing covers.
async fn unread(reader: &mut Reader, sources: &[Source], tallies: &[Tally]) -> Result<BTreeSet<Gap>, Problem> {
    let mut unlisted: BTreeMap<&String, u64> = BTreeMap::new();
    let mut uncovered: BTreeMap<(&String, &String), u64> = BTreeMap::new();
    let mut unseen: BTreeMap<&String, u64> = BTreeMap::new();
    for tally in tallies {
        if let Some(scope) = tally.scope.as_ref().filter(|&scope| sources.iter().all(|source| source.scope != *scope)) {
            *unlisted.entry(scope).or_default() += tally.vms;
        }
        match (&tally.cluster, &tally.unread) {
            (Some(cluster), Some(kind)) => *uncovered.entry((cluster, kind)).or_default() += tally.vms,
            (Some(cluster), None) if matches!(tally.standing, Standing::Claimed | Standing::Unowned) => {
                *unseen.entry(cluster).or_default() += tally.vms;
            }
            _ => {}
        }
    }
    unseen.retain(|&cluster, _| {
        uncovered.keys().all(|key| key.0 != cluster) && !sources.iter().any(|source| source.is_of(cluster))
    });
    let unseen: Vec<_> = unseen.into_iter().collect();
    let are_known =
        reader.snapshot.ask_each(&unseen, |inquiry, (cluster, _)| view::is_accounted_for(inquiry, cluster)).await?;

    let gap = |subject: &String, message| Gap { kind: GapKind::NeverRead, subject: Some(subject.clone()), message };
    let vms = |number: u64| count(number as usize, "VM");
    let unlisted = unlisted
        .into_iter()
        .map(|(scope, number)| gap(scope, format!("{scope} ({}) has never been listed", vms(number))));
    let uncovered = uncovered.into_iter().map(|((cluster, kind), number)| {
        gap(cluster, format!("no read of {kind} vouches for {} of cluster {cluster}", vms(number)))
    });
    let unseen = unseen.into_iter().zip(are_known).filter(|&(_, is_known)| !is_known);
    let unseen = unseen
        .map(|((cluster, number), _)| gap(cluster, format!("cluster {cluster} ({}) has never been read", vms(number))));
    Ok(unlisted.chain(uncovered).chain(unseen).collect())
}
