//! CloudTrail's LookupEvents, which needs no trail.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Parser};
use ledger::{Span, Time};
use serde_json::json;
use tokio::time::{Interval, MissedTickBehavior};

use super::Client;
use super::session::Service;
use crate::live::{Failure, Mode, Paging, Poller, Turn, now};

const API: (Service, &str, &str) =
    (Service { name: "cloudtrail", id: "CloudTrail" }, "1.1", "com.amazonaws.cloudtrail.v20131101.CloudTrail_20131101");
/// An account may ask twice a second in each region.
const PACE: Duration = Duration::from_millis(550);
/// A record can take a quarter of an hour to become visible.
const LOOK_BACK: Duration = Duration::from_mins(20);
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
            return self.read("RunInstances", Span::new(end - LOOK_BACK, end), &mut pace, turn).await;
        }
        let reached = turn.checkpoint.strip_prefix(&scope).and_then(Time::parse);
        let mut from = reached.map_or(end - self.history, |reached| reached.min(end) - LOOK_BACK).max(end - KEPT_FOR);
        while from < end {
            let window = Span::new(from, end.min(from + STRIDE));
            // A request can name only one.
            for name in formats::calls_read() {
                self.read(name, window, &mut pace, turn).await?;
            }
            from = window.until;
            turn.checkpoint = format!("{scope} {from}");
        }
        Ok(())
    }
}

impl Lookup {
    async fn read(&self, name: &str, window: Span, pace: &mut Interval, turn: &mut Turn) -> Result<(), Failure> {
        let [start, end] = window.bounds().map(|time| time.millis() / 1000);
        let attributes = [json!({"AttributeKey": "EventName", "AttributeValue": name})];
        let mut request = json!({"LookupAttributes": attributes, "StartTime": start, "EndTime": end, "MaxResults": 50});
        let mut paging = Paging::default();
        loop {
            pace.tick().await;
            let reply = self.client.json(turn.timeout, API, "LookupEvents", &request).await?;
            let page = reply.json()?;
            if !page.list("Events").is_empty() {
                turn.take([("LookupEvents".into(), reply.body)], Parser::AwsRecords, turn.options()).await?;
            }
            if !paging.advance(page.text("NextToken"))? {
                return Ok(());
            }
            request["NextToken"] = paging.token.as_str().into();
        }
    }
}
