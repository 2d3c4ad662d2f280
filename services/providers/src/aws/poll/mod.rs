//! Instances, CloudTrail by its API or its bucket, a queue, and two webhooks.

mod api_error;
mod bucket;
mod client;
mod iam;
mod instances;
mod lookup;
mod queue;
mod session;
mod sns;
mod trail;
mod xml;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ingest::live::{Connector, PollerSpec, Sender, Side, Source, SourceType, Webhook};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::environment::{in_home, variable};
pub use bucket::download;
use client::AwsClient;
use iam::{allow, assuming};
use session::AwsLogin;

pub const TYPES: &[SourceType] = &[
    SourceType::polled::<Accounts>("aws"),
    SourceType::polled::<trail::TrailSettings>("aws-trail"),
    SourceType::polled::<queue::QueueSettings>("aws-queue"),
    SourceType::webhook::<EventBridge>("eventbridge", EVENTBRIDGE),
    SourceType::webhook::<sns::SnsSettings>(
        "sns",
        Sender { proves_itself: true, patience: Duration::from_secs(12), ..EVENTBRIDGE },
    ),
];

pub fn has_login() -> bool {
    let variables = [
        "AWS_PROFILE",
        "AWS_ACCESS_KEY_ID",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    ];
    let has_file = [".aws/config", ".aws/credentials"].iter().any(|file| in_home(file).exists());
    has_file || variables.iter().any(|name| variable(name).is_some())
}

const EVENTBRIDGE: Sender = Sender {
    proves_itself: false,
    insists: false,
    patience: Duration::from_secs(4),
    largest_body: 2 << 20,
    speaks_for: &["cloudtrail", "eventbridge", "autoscaling"],
};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct EventBridge {
    #[serde(default)]
    accounts: Vec<String>,
}

impl Connector for EventBridge {
    fn webhook(&self, _: &Path) -> Option<Box<dyn Webhook>> {
        Some(Box::new(self.clone()))
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        self.accounts.is_empty().then(|| (String::new(), "accounts"))
    }
}

impl Webhook for EventBridge {
    fn accounts(&self) -> &[String] {
        &self.accounts
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Accounts {
    profile: Option<String>,
    /// One in each account. Without any, the login's own account is read.
    role_arns: Vec<String>,
    regions: Vec<String>,
    lookup_events: bool,
    #[serde(with = "humantime_serde")]
    history: Duration,
}

impl Default for Accounts {
    fn default() -> Self {
        Self {
            profile: None,
            role_arns: Vec::new(),
            regions: Vec::new(),
            lookup_events: true,
            history: lookup::usual_history(),
        }
    }
}

impl Connector for Accounts {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        let each =
            |given: &[String]| if given.is_empty() { vec![None] } else { given.iter().cloned().map(Some).collect() };
        let mut specs = Vec::new();
        for (role_arn, region) in each(&self.role_arns)
            .iter()
            .flat_map(|role| each(&self.regions).into_iter().map(|region| (role.clone(), region)))
        {
            let account = role_arn.as_deref().and_then(|arn| arn.split(':').nth(4));
            let place: String = account.into_iter().chain(region.as_deref()).map(|name| format!("{name}/")).collect();
            let client = Arc::new(AwsClient::new(AwsLogin { profile: self.profile.clone(), role_arn, region }));
            specs.push(PollerSpec::new(format!("{place}instances"), Side::Vms, instances::Ec2Poller(client.clone())));
            let lookup = lookup::Lookup { client, history: self.history };
            if self.lookup_events {
                specs.push(PollerSpec::new(format!("{place}cloudtrail"), Side::History, lookup));
            }
        }
        specs
    }

    fn permissions(&self) -> Vec<Value> {
        let mut actions = vec!["ec2:DescribeInstances", "autoscaling:DescribeAutoScalingInstances"];
        actions.extend(self.lookup_events.then_some("cloudtrail:LookupEvents"));
        [allow(&actions, "*")].into_iter().chain(assuming(&self.role_arns)).collect()
    }
}

pub fn policy(sources: &[&Source]) -> String {
    let mut statements: Vec<Value> = sources.iter().flat_map(|source| source.permissions()).collect();
    if statements.is_empty() {
        statements = Accounts::default().permissions();
    }
    statements.sort_by_key(Value::to_string);
    statements.dedup();
    format!("{:#}\n", json!({"Version": "2012-10-17", "Statement": statements}))
}
