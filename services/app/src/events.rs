use std::collections::{BTreeSet, HashSet};

use explain::describe;
use log::{Frontier, Position, ReadBatch};
use model::{Span, Subject, Time, VmId, event, known};
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use store::VmFilter;
use utoipa::{IntoParams, ToSchema};

use crate::error::Error;
use crate::lookup;
use crate::paging::{Page, Paging, cursor};
use crate::params::{View, When};
use crate::service::{QueryContext, Service};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventParams {
    /// Only the events of this VM, resource or claim, named as for `show`; or of a subject such as scope:kubernetes:prod
    pub subject: Option<String>,
    /// Only this event, as a finding's evidence names it
    pub id: Option<String>,
    /// Only what happened from this time on
    #[param(value_type = Option<String>)]
    pub from: Option<When>,
    /// Only what happened up to this time
    #[param(value_type = Option<String>)]
    pub to: Option<When>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EventPage {
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<LoggedEvent>,
    /// A cursor even on the last page, with which to ask later for what has been added.
    pub resume: String,
}

/// An event, once for each batch that carried it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Logged)]
pub struct LoggedEvent {
    pub id: String,
    pub kind: String,
    pub subject: String,
    /// Null for a sighting, which each listing that has it gives a time.
    pub occurred_at: Option<Time>,
    pub recorded_at: Option<Time>,
    pub source: String,
    pub batch: Option<String>,
    pub actor: Option<String>,
    pub summary: String,
    pub file: Option<String>,
    pub record: Option<u64>,
    /// The part of the source's record that it came from.
    pub evidence: Option<String>,
    /// The `vmledger.v1.Event`, as JSON and less its evidence.
    #[schema(value_type = Object)]
    pub event: Event,
}

impl From<Event> for LoggedEvent {
    fn from(mut event: Event) -> Self {
        let evidence = event.evidence.take().unwrap_or_default();
        Self {
            id: event.id.clone(),
            kind: event::kind(&event).into(),
            subject: event.subject.clone(),
            occurred_at: event.occurred_at.map(Time::from),
            recorded_at: event.recorded_at.map(Time::from),
            source: event.source.clone(),
            batch: known(&event.batch).map(String::from),
            actor: event::principal(&event).map(String::from),
            summary: describe(&event),
            file: known(&evidence.file).map(String::from),
            record: (evidence.record > 0).then_some(evidence.record),
            evidence: known(&evidence.text).map(String::from),
            event,
        }
    }
}

/// The blocks of the log that have been gone through, and how many events of the next.
type Cursor = (Frontier, usize);

const EVENTS_AT_ONCE: usize = 512;

fn was_known(event: &Event, known_at: Option<When>) -> bool {
    known_at.is_none_or(|When(known_at)| event.recorded_at.is_none_or(|at| Time::from(at) <= known_at))
}

impl Service {
    /// The log with its evidence, in order of arrival.
    pub async fn events(&self, params: &EventParams, view: &View, paging: &Paging) -> Result<EventPage, Error> {
        let head = self.log.head().await?;
        let mut reader = self.read(&View { known_at: None, ..view.clone() }).await?;
        let subject = match &params.subject {
            Some(word) => Some(subject(&mut reader, word).await?),
            None => None,
        };
        let window = Span::new(
            params.from.map_or(Time::MIN, |When(from)| from),
            params.to.or(view.at).map_or(Time::MAX, |When(to)| to.next()),
        );
        let is_wanted = |event: &Event| {
            !event::is_part(event)
                && (subject.is_some()
                    || !matches!(&event.change, Some(Change::Polled(poll)) if poll.problem.is_empty()))
                && subject.as_ref().is_none_or(|(subject, _)| *subject == event.subject)
                && params.id.as_ref().is_none_or(|id| *id == event.id)
                && event.occurred_at.map_or(window == Span::ALWAYS, |at| window.contains(at.into()))
                && was_known(event, view.known_at)
        };

        let (from, mut skip): Cursor = paging.after()?.unwrap_or_default();
        let (mut log, mut found) = (self.log.reader(from.into()), Vec::<(Cursor, LoggedEvent)>::new());
        let mut positions =
            subject.as_ref().map(|(_, positions)| positions.iter()).filter(|positions| positions.len() > 0);
        while found.len() <= paging.limit() {
            let mut up_to = head.clone();
            if let Some(positions) = &mut positions {
                let Some(&position) = positions.find(|&&position| !log.checkpoint().next.has_passed(position)) else {
                    break;
                };
                log.skip_to(position);
                up_to = Frontier::past(position);
            }
            let Some(ReadBatch { from, mut blocks, .. }) = log.read(&up_to, EVENTS_AT_ONCE).await? else { break };

            let events = || blocks.iter().flat_map(|block| &block.events).filter(|event| is_wanted(event));
            let admitted =
                if view.is_narrowed() { Some(admitted(&mut reader, events().collect()).await?) } else { None };
            let is_wanted =
                |event: &Event| is_wanted(event) && admitted.as_ref().is_none_or(|vms| vms.contains(&event.subject));
            let mut before = from.next;
            for block in &mut blocks {
                let (skip, length) = (std::mem::take(&mut skip), block.events.len());
                let mut after = before.clone();
                after.pass(block.position);
                if found.len() <= paging.limit() && block.events.iter().any(is_wanted) {
                    self.log.add_evidence(block).await?;
                    let wanted = block.events.drain(..).zip(1..).skip(skip).filter(|(event, _)| is_wanted(event));
                    let cursor = |taken| if taken == length { (after.clone(), 0) } else { (before.clone(), taken) };
                    found.extend(wanted.map(|(event, taken)| (cursor(taken), event.into())));
                }
                before = after;
            }
        }

        let Page { items, next, lag } =
            paging.page(found, if positions.is_some() { reader.lag.events } else { 0 }, |(cursor, _)| cursor.clone());
        // The store knows a subject's positions only as far as it has come.
        let mut end = if positions.is_some() { reader.snapshot.frontier().clone() } else { head };
        end.join(&log.checkpoint().next);
        let resume = next.clone().unwrap_or_else(|| cursor(&(end, 0)));
        Ok(EventPage { page: Page { items: items.into_iter().map(|(_, event)| event).collect(), next, lag }, resume })
    }

    /// One event with its evidence. It is looked for among the listings and this subject's events, and then everywhere.
    pub async fn event(
        &self,
        id: &str,
        subject: Option<Subject>,
        known_at: Option<When>,
    ) -> Result<Option<LoggedEvent>, Error> {
        let mut snapshot = self.store.snapshot().await?;
        let mut positions = snapshot.listed_positions(id).await?;
        if let Some(subject) = &subject {
            positions.extend(snapshot.positions(subject).await?);
        }
        drop(snapshot);
        for position in positions {
            let mut log = self.log.reader(Default::default());
            log.skip_to(position);
            for mut block in log.read(&Frontier::past(position), 1).await?.into_iter().flat_map(|batch| batch.blocks) {
                if let Some(index) = block.events.iter().position(|event| event.id == id && was_known(event, known_at))
                {
                    self.log.add_evidence(&mut block).await?;
                    return Ok(Some(block.events.swap_remove(index).into()));
                }
            }
        }
        let params = EventParams { id: Some(id.into()), ..EventParams::default() };
        let found = self.events(&params, &View { known_at, ..View::default() }, &Paging::default()).await?;
        Ok(found.page.items.into_iter().next())
    }
}

/// The subject that a word names, and the blocks that hold its events if the store knows them.
async fn subject(reader: &mut QueryContext, word: &str) -> Result<(String, BTreeSet<Position>), Error> {
    let found = lookup::find(reader, word).await?;
    let exact_claim = found.claims.iter().map(|claim| &*claim.id).find(|&id| id == word);
    let resources = lookup::resources(reader, word).await?;
    let likeliest = found
        .vms
        .first()
        .map(|vm| &*vm.id)
        .or(resources.first().map(|resource| &*resource.id))
        .or(found.claims.first().map(|claim| &*claim.id));
    let id = exact_claim.or(likeliest).unwrap_or(word);
    let positions = match Subject::parse(id) {
        Some(subject) => reader.snapshot.positions(&subject).await?,
        None => BTreeSet::new(),
    };
    Ok((id.into(), positions))
}

/// The VMs among the events' subjects that the query is narrowed to.
async fn admitted(reader: &mut QueryContext, events: Vec<&Event>) -> Result<HashSet<String>, Error> {
    let ids: BTreeSet<VmId> = events.iter().filter_map(|event| VmId::parse(&event.subject)).collect();
    let mut admitted = HashSet::new();
    for ids in Vec::from_iter(ids).chunks(Paging::LARGEST as usize) {
        let only = VmFilter { ids: Some(ids.to_vec()), ..VmFilter::default() };
        let vms = reader.snapshot.vms(&reader.filter, &only, None, ids.len()).await?;
        admitted.extend(vms.into_iter().map(|vm| String::from(vm.id)));
    }
    Ok(admitted)
}
