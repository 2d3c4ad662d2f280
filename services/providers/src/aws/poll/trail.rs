//! A trail's bucket, of one account or of an organisation.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::join_all;
use ingest::live::{Connector, Document, Failure, Mode, PollContext, Poller, PollerSpec, Side};
use ingest::{DeliveryName, now};
use model::Time;
use serde::Deserialize;
use serde_json::Value;

use super::bucket::{AT_ONCE, Bucket, S3Location};
use super::lookup::usual_history;
use super::session::AwsLogin;
use crate::aws::parse;

/// An object is dated by the start of its upload, and by S3's clock.
const OVERLAP: Duration = Duration::from_mins(20);
/// How often the older objects that were refused are tried again.
const RETRY_EVERY: Duration = Duration::from_mins(15);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrailSettings {
    url: S3Location,
    profile: Option<String>,
    role_arn: Option<String>,
    region: Option<String>,
    #[serde(default = "usual_history", with = "humantime_serde")]
    history: Duration,
}

impl Connector for TrailSettings {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        let login =
            AwsLogin { profile: self.profile.clone(), role_arn: self.role_arn.clone(), region: self.region.clone() };
        let trail = Trail {
            bucket: Bucket::new(self.url.clone(), login),
            history: self.history,
            read: HashSet::new(),
            retried_at: None,
        };
        vec![PollerSpec::new("files", Side::History, trail)]
    }

    fn permissions(&self) -> Vec<Value> {
        self.url.permissions(&self.role_arn)
    }
}

/// Keys do not sort by time, so the checkpoint is the time before which every object has been read or refused.
struct Trail {
    bucket: Bucket,
    history: Duration,
    /// The keys of those after it that have been read.
    read: HashSet<String>,
    retried_at: Option<Instant>,
}

#[async_trait]
impl Poller for Trail {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (start, timeout) = (now(), context.timeout);
        let since = Time::parse(&context.checkpoint).map_or(start - self.history, |reached| reached - OVERLAP);
        let since = context.history.map_or(since, |history| since.min(start - history));
        context.rereads = context.history.is_some();
        let objects = self.bucket.objects(since, timeout).await?;
        let mut keys: Vec<String> =
            objects.into_iter().map(|object| object.key).filter(|key| key.contains(".json")).collect();
        if keys.is_empty() {
            context.remark = Some(format!("it has no file since {since}"));
        }
        self.read = keys.extract_if(.., |key| self.read.contains(key)).collect();
        if context.mode == Mode::Trial {
            keys.truncate(1);
        }
        self.read_all(&keys, context).await?;
        context.checkpoint = start.to_string();

        if context.mode != Mode::Trial && self.retried_at.is_none_or(|at| at.elapsed() > RETRY_EVERY) {
            self.retried_at = Some(Instant::now());
            let refusals = context.snapshot().await?.open_refusals(Some(&context.name), usize::MAX).await?;
            let (root, tried): (_, HashSet<&String>) = (self.bucket.url(""), keys.iter().collect());
            let older = refusals.iter().filter_map(|refusal| refusal.delivery.strip_prefix(&root)).map(String::from);
            self.read_all(&older.filter(|key| !tried.contains(key)).collect::<Vec<_>>(), context).await?;
        }
        Ok(())
    }
}

impl Trail {
    async fn read_all(&mut self, keys: &[String], context: &mut PollContext) -> Result<(), Failure> {
        for keys in keys.chunks(AT_ONCE) {
            let mut contents = join_all(keys.iter().map(|key| self.bucket.fetch(key, context.timeout))).await;
            // So many at once are no fault of the objects, so the checkpoint waits for S3.
            if contents.iter().filter(|content| content.as_ref().is_err_and(|failure| failure.pause.is_some())).count()
                == AT_ONCE
            {
                return contents.swap_remove(0).map(drop);
            }
            let document = |(key, content): (&String, Result<_, _>)| Document {
                label: DeliveryName::unique(self.bucket.url(key)),
                content: content.map(|file| Box::new(file) as _),
            };
            let documents = keys.iter().zip(contents).map(document).collect();
            let are_done = context.take(documents, parse::RECORDS, context.options()).await?;
            self.read.extend(keys.iter().zip(are_done).filter(|&(_, is_done)| is_done).map(|(key, _)| key.clone()));
        }
        Ok(())
    }
}
