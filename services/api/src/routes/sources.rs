use axum::Json;
use axum::extract::{Query, State};
use ledger::Time;
use serde::{Deserialize, Serialize};
use store::Batch;
use utoipa::ToSchema;

use super::{Answer, Ledger};
use crate::coverage::coverage;
use crate::{Coverage, Gap, Poller, Source, View};

const RECENT_IMPORTS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sources {
    pub items: Vec<Source>,
    pub pollers: Vec<Poller>,
    /// Among them, the owners that nothing covers.
    pub gaps: Vec<Gap>,
    /// The latest batches, newest first, less those of pollers and webhooks.
    pub imports: Vec<Import>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Import {
    pub batch: String,
    pub recorded_at: Time,
    /// Of its events' sources, the first by name.
    pub source: String,
    pub newest_event_at: Time,
    /// New ones, sightings aside.
    pub events: u64,
    pub duplicates: u64,
    pub retracted: bool,
}

/// Each source's scope, last read, completeness and lag, and what nothing covers.
#[utoipa::path(get, path = "/v1/sources", params(View), responses((status = OK, body = Sources)))]
pub async fn sources(State(service): Ledger, Query(view): Query<View>) -> Answer<Sources> {
    let mut reader = service.read(&view).await?;
    let tallies = reader.snapshot.tallies(&reader.filter).await?;
    let Coverage { sources, pollers, gaps, lag } = coverage(&service, &mut reader, &view, &tallies).await?;
    let import = |Batch { id, recorded_at, source, newest_at, events, duplicates, is_retracted }| Import {
        batch: id,
        recorded_at,
        source,
        newest_event_at: newest_at,
        events,
        duplicates,
        retracted: is_retracted,
    };
    let imports = reader.snapshot.batches(None, RECENT_IMPORTS).await?.into_iter().map(import).collect();
    Ok(Json(Sources { items: sources, pollers, gaps, imports, lag }))
}
