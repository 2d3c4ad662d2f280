//! Instances, resources, EKS's clusters, CloudTrail by its API or its bucket, a queue, and two webhooks.

mod accounts;
mod api_error;
mod balancers;
mod bucket;
mod client;
mod eks;
mod estate;
mod iam;
mod instances;
mod launches;
mod lookup;
mod queue;
mod region;
mod resources;
mod session;
mod sns;
mod trail;
mod xml;

use std::path::Path;
use std::time::Duration;

use ingest::live::{Connector, Sender, Source, SourceType, Webhook};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::environment::{in_home, variable};
use accounts::Accounts;
pub use bucket::{Bucket, S3Location, download};
pub use eks::SOURCE as EKS;
pub use session::AwsLogin;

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

pub fn policy(sources: &[&Source]) -> String {
    let mut statements: Vec<Value> = sources.iter().flat_map(|source| source.permissions()).collect();
    if statements.is_empty() {
        statements = Accounts::default().permissions();
    }
    statements.sort_by_key(Value::to_string);
    statements.dedup();
    format!("{:#}\n", json!({"Version": "2012-10-17", "Statement": statements}))
}
