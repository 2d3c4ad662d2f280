//! CloudTrail's LookupEvents, which needs no trail.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Parser};
use ledger::{Span, Time};
use serde_json::{Value, json};
use tokio::time::{Interval, MissedTickBehavior};

use super::Client;
use super::session::Service;
use crate::live::{Document, Failure, Mode, Paging, Poller, Turn, now};

const API: (Service, &str, &str) =
    (Service { name: "cloudtrail", id: "CloudTrail" }, "1.1", "com.amazonaws.cloudtrail.v20131101.CloudTrail_20131101");
/// An account may ask twice a second in each region.
const PACE: Duration = Duration::from_millis(550);
/// A record usually becomes visible within a quarter of an hour, and has been known to take many hours.
const LOOK_BACK: Duration = Duration::from_mins(20);
const SWEEP_BACK: Duration = Duration::from_hours(24);
/// After a sweep, there is none for so many times as long as its further pages took. A quiet account's needs none.
const REST: u32 = 10;
/// After a long pause, the checkpoint moves by this much at a time.
const STRIDE: Duration = Duration::from_hours(25);
const KEPT_FOR: Duration = Duration::from_hours(90 * 24);

pub struct Lookup {
    pub client: Arc<Client>,
    pub history: Duration,
}

#[async_trait]
impl Poller for Lookup {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let (scope, end) = (self.client.scope(turn.timeout).await?, now());
        let mut pace = tokio::time::interval(PACE);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        if turn.mode == Mode::Trial {
            return self.read("RunInstances", Span::new(end - LOOK_BACK, end), &mut pace, turn).await.map(drop);
        }
        // The checkpoint is the scope, how far it has been read, and when the next sweep is due.
        let mut times = turn.checkpoint.strip_prefix(&scope).unwrap_or_default().split_whitespace().map(Time::parse);
        let (reached, mut sweep_at) = (times.next().flatten(), times.next().flatten().unwrap_or(end));
        let is_sweep = sweep_at <= end;
        let look_back = if is_sweep { SWEEP_BACK } else { LOOK_BACK };
        let mut from = reached.map_or(end - self.history, |reached| reached.min(end) - look_back).max(end - KEPT_FOR);
        let mut further_pages = 0;
        turn.rereads = true;
        while from < end {
            let window = Span::new(from, end.min(from + STRIDE));
            // A request can name only one.
            for name in formats::calls_read() {
                further_pages += self.read(name, window, &mut pace, turn).await?;
            }
            from = window.until;
            if is_sweep {
                sweep_at = end + (PACE * further_pages * REST).min(SWEEP_BACK / 4);
            }
            turn.checkpoint = format!("{scope} {from} {sweep_at}");
        }
        Ok(())
    }
}

impl Lookup {
    /// Returns how many pages there were after the first.
    async fn read(&self, name: &str, window: Span, pace: &mut Interval, turn: &mut Turn) -> Result<u32, Failure> {
        let [start, end] = window.bounds().map(|time| time.millis() / 1000);
        let attributes = [json!({"AttributeKey": "EventName", "AttributeValue": name})];
        let mut request = json!({"LookupAttributes": attributes, "StartTime": start, "EndTime": end, "MaxResults": 50});
        let (mut paging, mut further_pages) = (Paging::default(), 0);
        loop {
            pace.tick().await;
            let page = self.client.json(turn.timeout, API, "LookupEvents", &request).await?.json()?;
            if !page.list("Events").is_empty() {
                turn.take(page.list("Events").iter().map(document).collect(), Parser::AwsRecords, turn.options())
                    .await?;
            }
            if !paging.advance(page.text("NextToken"))? {
                return Ok(further_pages);
            }
            further_pages += 1;
            request["NextToken"] = paging.token.as_str().into();
        }
    }
}

fn document(event: &Value) -> Document {
    let name = format!("LookupEvents {}", event.text("EventId"));
    Document::unnamed(name.trim_end(), event.text("CloudTrailEvent").into())
}
