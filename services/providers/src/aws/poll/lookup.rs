//! CloudTrail's LookupEvents, which needs no trail.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Document, Failure, Mode, PageTokens, PollContext, Poller};
use ingest::now;
use model::{Span, Time};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::client::AwsClient;
use super::session::AwsService;
use crate::aws::parse::{self, calls_about_vms};

const API: (AwsService, &str, &str) = (
    AwsService { name: "cloudtrail", id: "CloudTrail" },
    "1.1",
    "com.amazonaws.cloudtrail.v20131101.CloudTrail_20131101",
);
/// An account may ask twice a second in each region.
const PACE: Duration = Duration::from_millis(550);
/// A record usually becomes visible within a quarter of an hour, and has been known to take many hours.
const LOOK_BACK: Duration = Duration::from_mins(20);
const SWEEP_BACK: Duration = Duration::from_hours(24);
/// After a sweep, there is none for so many times as long as its further pages took. A quiet account's needs none.
const REST: u32 = 10;
/// After a long pause, the checkpoint moves by this much at a time.
const STRIDE: Duration = Duration::from_hours(25);
pub const KEPT_FOR: Duration = Duration::from_hours(90 * 24);

/// How far back a first poll reads.
pub fn usual_history() -> Duration {
    Duration::from_hours(24)
}

/// One account's history in one region. Its clones share the account's allowance of calls.
#[derive(Clone)]
pub struct EventHistory {
    pub client: AwsClient,
    next_turn: Arc<Mutex<Instant>>,
}

pub struct Lookup {
    pub events: EventHistory,
    pub history: Duration,
}

#[async_trait]
impl Poller for Lookup {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (scope, end) = (self.events.client.whereabouts(context.timeout).await?.scope, now());
        if context.mode == Mode::Trial {
            return self
                .events
                .read(("EventName", "RunInstances"), Span::new(end - LOOK_BACK, end), context)
                .await
                .map(drop);
        }
        // The checkpoint is the scope, how far it has been read, and when the next sweep is due.
        let mut times = context.checkpoint.strip_prefix(&scope).unwrap_or_default().split_whitespace().map(Time::parse);
        let (reached, mut sweep_at) = (times.next().flatten(), times.next().flatten().unwrap_or(end));
        let is_sweep = sweep_at <= end;
        let look_back = if is_sweep { SWEEP_BACK } else { LOOK_BACK };
        let usual = reached.map_or(end - self.history, |reached| reached.min(end) - look_back);
        let mut from = context.history.map_or(usual, |history| usual.min(end - history)).max(end - KEPT_FOR);
        // Each window takes a call for every name, and somebody is waiting.
        let stride = if context.history.is_some() { KEPT_FOR } else { STRIDE };
        let mut further_pages = 0;
        context.rereads = true;
        while from < end {
            let window = Span::new(from, end.min(from + stride));
            // A request can name only one.
            for name in calls_about_vms() {
                further_pages += self.events.read(("EventName", name), window, context).await?;
            }
            from = window.until;
            if is_sweep {
                sweep_at = end + (PACE * further_pages * REST).min(SWEEP_BACK / 4);
            }
            context.checkpoint = format!("{scope} {from} {sweep_at}");
        }
        Ok(())
    }
}

impl EventHistory {
    pub fn new(client: AwsClient) -> Self {
        Self { client, next_turn: Arc::new(Instant::now().into()) }
    }

    /// Takes the records whose attribute has a value. Returns how many pages there were after the first.
    pub async fn read(
        &self,
        (key, value): (&str, &str),
        window: Span,
        context: &mut PollContext,
    ) -> Result<u32, Failure> {
        let [start, end] = [window.from, window.until].map(|time| time.millis() / 1000);
        let attributes = [json!({"AttributeKey": key, "AttributeValue": value})];
        let mut request = json!({"LookupAttributes": attributes, "StartTime": start, "EndTime": end, "MaxResults": 50});
        let (mut paging, mut further_pages) = (PageTokens::default(), 0);
        loop {
            self.wait_for_turn().await;
            let page = self.client.json(context.timeout, API, "LookupEvents", &request).await?.json()?;
            if !page.list("Events").is_empty() {
                context
                    .take(page.list("Events").iter().map(document).collect(), parse::RECORDS, context.options())
                    .await?;
            }
            if !paging.advance(page.text("NextToken"))? {
                return Ok(further_pages);
            }
            further_pages += 1;
            request["NextToken"] = paging.token.as_str().into();
        }
    }

    async fn wait_for_turn(&self) {
        let mut next_turn = self.next_turn.lock().await;
        tokio::time::sleep_until(*next_turn).await;
        *next_turn = Instant::now() + PACE;
    }
}

fn document(event: &Value) -> Document {
    let name = format!("LookupEvents {}", event.text("EventId"));
    Document::unnamed(name.trim_end(), event.text("CloudTrailEvent").into())
}
