//! A trail's bucket, of one account or of an organisation.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use formats::Parser;
use futures::future::try_join_all;
use ledger::Time;
use serde::Deserialize;
use serde_json::Value;

use super::bucket::{AT_ONCE, Bucket, Location};
use super::session::Login;
use super::{a_day, allow, assuming};
use crate::live::{Connector, Failure, Mode, Part, Poller, Side, Turn, now};

/// An object is dated by the start of its upload, and by S3's clock.
const OVERLAP: Duration = Duration::from_mins(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    url: Location,
    profile: Option<String>,
    role_arn: Option<String>,
    region: Option<String>,
    #[serde(default = "a_day", with = "humantime_serde")]
    history: Duration,
}

impl Connector for Settings {
    fn pollers(&self, _: &Path) -> Vec<Part> {
        let login =
            Login { profile: self.profile.clone(), role_arn: self.role_arn.clone(), region: self.region.clone() };
        let trail = Trail { bucket: Bucket::new(self.url.clone(), login), history: self.history, read: HashSet::new() };
        vec![Part::new("files", Side::History, trail)]
    }

    fn permissions(&self) -> Vec<Value> {
        let bucket = format!("arn:*:s3:::{}", self.url.bucket);
        let own =
            [allow(&["s3:ListBucket"], &bucket), allow(&["s3:GetObject"], &format!("{bucket}/{}*", self.url.prefix))];
        own.into_iter().chain(assuming(&self.role_arn)).collect()
    }
}

/// Keys do not sort by time, so the checkpoint is the time before which every object has been read.
struct Trail {
    bucket: Bucket,
    history: Duration,
    /// The keys of those after it that have.
    read: HashSet<String>,
}

#[async_trait]
impl Poller for Trail {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let (start, timeout) = (now(), turn.timeout);
        let since = Time::parse(&turn.checkpoint).map_or(start - self.history, |reached| reached - OVERLAP);
        let objects = self.bucket.objects(since, timeout).await?;
        let mut keys: Vec<String> = objects.into_iter().map(|it| it.key).filter(|key| key.contains(".json")).collect();
        if keys.is_empty() {
            turn.remark = Some(format!("it has no file since {since}"));
        }
        self.read = keys.extract_if(.., |key| self.read.contains(key)).collect();
        if turn.mode == Mode::Trial {
            keys.truncate(1);
        }
        for keys in keys.chunks(AT_ONCE) {
            let contents = try_join_all(keys.iter().map(|key| self.bucket.fetch(key, timeout))).await?;
            let names: Vec<String> = keys.iter().map(|key| self.bucket.url(key)).collect();
            let are_sound = turn.take(names.into_iter().zip(contents), Parser::AwsRecords, turn.options()).await?;
            // One that was refused is read, and so reported, for as long as the overlap has it.
            self.read.extend(keys.iter().zip(are_sound).filter(|&(_, is_sound)| is_sound).map(|(key, _)| key.clone()));
        }
        turn.checkpoint = start.to_string();
        Ok(())
    }
}
