//! An SQS queue. A message is deleted only once the log has it.

use std::path::Path;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::Lenient;
use futures::future::try_join_all;
use ingest::live::{Connector, Document, FORBIDDEN, Failure, Mode, PollContext, Poller, PollerSpec, Side};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::AwsClient;
use super::iam::{allow, assuming};
use super::session::{AwsLogin, AwsService};
use crate::aws::parse;

const API: (AwsService, &str, &str) = (AwsService { name: "sqs", id: "SQS" }, "1.0", "AmazonSQS");
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueueSettings {
    url: String,
    profile: Option<String>,
    role_arn: Option<String>,
    region: Option<String>,
}

impl QueueSettings {
    fn region(&self) -> Option<&str> {
        self.region.as_deref().or_else(|| self.url.strip_prefix("https://sqs.")?.split('.').next())
    }
}

impl Connector for QueueSettings {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        let (profile, role_arn) = (self.profile.clone(), self.role_arn.clone());
        let client = AwsClient::new(AwsLogin { profile, role_arn, region: self.region().map(String::from) });
        vec![PollerSpec::new("messages", Side::Queue, Queue { client, url: self.url.clone() })]
    }

    fn permissions(&self) -> Vec<Value> {
        let account_and_name = self.url.splitn(4, '/').nth(3).unwrap_or_default().replace('/', ":");
        let queue = format!("arn:*:sqs:{}:{account_and_name}", self.region().unwrap_or("*"));
        [allow(&["sqs:ReceiveMessage", "sqs:DeleteMessage"], &queue)]
            .into_iter()
            .chain(assuming(&self.role_arn))
            .collect()
    }
}

struct Queue {
    client: AwsClient,
    url: String,
}

#[async_trait]
impl Poller for Queue {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        if context.mode == Mode::Trial {
            self.receive(json!({"VisibilityTimeout": 0, "WaitTimeSeconds": 0}), context.timeout).await?;
            // The handle is refused only after the permission has been checked.
            return match self.delete("none", context.timeout).await {
                Err(failure) if failure.code == FORBIDDEN || failure.pause.is_some() => Err(failure),
                _ => Ok(()),
            };
        }
        let end = context.end();
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            // Without any wait, SQS asks only some of its servers.
            let wait = if context.mode == Mode::Once { 1 } else { left.min(LONGEST_WAIT).as_secs().max(1) };
            let request = json!({"MaxNumberOfMessages": 10, "WaitTimeSeconds": wait});
            let answer = self.receive(request, context.timeout + LONGEST_WAIT).await?;
            match answer.list("Messages") {
                [] if context.mode == Mode::Once => return Ok(()),
                messages => self.consume(messages, context).await?,
            }
        }
        context.leave_backlog();
        Ok(())
    }
}

impl Queue {
    /// A message that cannot be read stays, for the queue's own dead-letter rule.
    async fn consume(&self, messages: &[Value], context: &mut PollContext) -> Result<(), Failure> {
        let document = |message: &Value| {
            Document::named(format!("message {}", message.text("MessageId")), message.text("Body").into())
        };
        let are_sound =
            context.take(messages.iter().map(document).collect(), parse::RECORDS, context.options()).await?;
        let read = messages.iter().zip(are_sound).filter_map(|(message, is_sound)| is_sound.then_some(message));
        let deletions: Vec<_> =
            read.map(|message| self.delete(message.text("ReceiptHandle"), context.timeout)).collect();
        try_join_all(deletions).await.map(drop)
    }

    async fn delete(&self, handle: &str, timeout: Duration) -> Result<(), Failure> {
        let request = json!({"QueueUrl": self.url, "ReceiptHandle": handle});
        self.client.json(timeout, API, "DeleteMessage", &request).await.map(drop)
    }

    async fn receive(&self, mut request: Value, timeout: Duration) -> Result<Value, Failure> {
        request["QueueUrl"] = self.url.as_str().into();
        self.client.json(timeout, API, "ReceiveMessage", &request).await?.json()
    }
}
