use model::Time;
use serde::{Deserialize, Serialize};
use store::BatchRecord;
use utoipa::ToSchema;

use crate::coverage::{Coverage, Gap, PollerStatus, SourceCoverage, coverage};
use crate::error::Error;
use crate::params::View;
use crate::service::Service;

const RECENT_IMPORTS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sources {
    pub items: Vec<SourceCoverage>,
    pub pollers: Vec<PollerStatus>,
    /// Among them, the owners that nothing covers.
    pub gaps: Vec<Gap>,
    /// The latest batches, newest first, less those of pollers and webhooks.
    pub imports: Vec<ImportSummary>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Import)]
pub struct ImportSummary {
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

impl Service {
    /// Each source's scope, last read, completeness and lag, and what nothing covers.
    pub async fn sources(&self, view: &View) -> Result<Sources, Error> {
        let mut reader = self.read(view).await?;
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let Coverage { sources, pollers, gaps, lag } = coverage(self, &mut reader, view, &tallies).await?;
        let import =
            |BatchRecord { id, recorded_at, source, newest_at, events, duplicates, is_retracted }| ImportSummary {
                batch: id,
                recorded_at,
                source,
                newest_event_at: newest_at,
                events,
                duplicates,
                retracted: is_retracted,
            };
        let imports = reader.snapshot.batches(None, RECENT_IMPORTS).await?.into_iter().map(import).collect();
        Ok(Sources { items: sources, pollers, gaps, imports, lag })
    }
}
