use model::Time;
use model::bill::BillId;
use serde::{Deserialize, Serialize};
use store::{BatchRecord, Bill};
use utoipa::ToSchema;

use crate::coverage::{Coverage, Gap, PollerStatus, SourceCoverage, coverage, recent_bills};
use crate::error::Error;
use crate::params::View;
use crate::service::Service;

const RECENT_IMPORTS: usize = 20;
const RECENT_MONTHS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sources {
    pub items: Vec<SourceCoverage>,
    pub pollers: Vec<PollerStatus>,
    /// Among them, the owners that nothing covers.
    pub gaps: Vec<Gap>,
    /// The latest batches, newest first, less those of pollers and webhooks.
    pub imports: Vec<ImportSummary>,
    /// The deliveries that count, of the last three months that have any.
    pub bills: Vec<BillSummary>,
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Bill)]
pub struct BillSummary {
    /// Such as `2026-02`.
    pub month: String,
    /// With its provider, such as `aws:011122223333`.
    pub account: String,
    /// For VMs, disks, addresses, interfaces and load balancers.
    pub amount: f64,
    pub currency: String,
    /// The end of its last row.
    pub until: Option<Time>,
    pub delivered_at: Time,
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
        let bill = |Bill { id: BillId { month, currency, account }, delivered_at, content }| BillSummary {
            month,
            account,
            amount: content.micros as f64 / 1e6,
            currency,
            until: content.until.map(Time::from),
            delivered_at,
        };
        let bills = recent_bills(&mut reader, RECENT_MONTHS).await?.into_iter().map(bill).collect();
        Ok(Sources { items: sources, pollers, gaps, imports, bills, lag })
    }
}
