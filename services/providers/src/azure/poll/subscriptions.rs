//! The source `azure`: which subscriptions there are to read.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Api, Connector, Failure, Optional, PollerSpec, Side, Survey, retry};
use serde::Deserialize;
use text::list;

use super::login::{self, Entra};
use super::machines::Subscription;
use super::resources::ResourcePoller;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AzureSettings {
    /// By their ids. Without any, the login's own is read.
    #[serde(default)]
    subscriptions: Vec<String>,
    /// Every other subscription that the login can see, too.
    #[serde(default)]
    all_subscriptions: bool,
    /// Unless it is false, disks, addresses, interfaces and load balancers are read too.
    resources: Option<bool>,
    endpoint: Option<String>,
}

#[async_trait]
impl Connector for AzureSettings {
    async fn survey(&self, _: &Path, timeout: Duration) -> Survey {
        let name = |id: &String| format!("{id}/vms");
        let named = self.subscriptions.iter().map(|id| PollerSpec::new(name(id), Side::Vms, self.poller(Some(id))));
        let (mut survey, mut read) = (Survey::of(named.collect()), self.subscriptions.clone());
        if self.all_subscriptions {
            let is_named = |id: &String| self.subscriptions.iter().any(|named| named.eq_ignore_ascii_case(id));
            match self.visible_subscriptions(timeout).await {
                Ok(all) => read.extend(all.into_iter().filter(|id| !is_named(id))),
                Err(failure) => survey.problem = Some(failure.of("the subscriptions cannot be listed").to_string()),
            }
            let found = read[self.subscriptions.len()..].iter();
            survey
                .pollers
                .extend(found.map(|id| PollerSpec::new(name(id), Side::Vms, Optional(self.poller(Some(id))))));
        } else if self.subscriptions.is_empty() {
            read.extend(retry(timeout, login::current_subscription).await.ok());
            survey.pollers.push(PollerSpec::new("vms", Side::Vms, self.poller(read.first())));
        }
        for id in read.iter().filter(|_| self.resources != Some(false)) {
            let poller = ResourcePoller { subscription: self.poller(Some(id)), id: id.clone() };
            survey.pollers.push(PollerSpec::new(format!("{id}/resources"), Side::Resources, Optional(poller)));
        }
        let who = retry(timeout, login::principal).await.ok().filter(|_| !read.is_empty());
        survey.summary = who.map(|who| format!("logged in as {who}; reading {}", list(read)));
        survey
    }
}

impl AzureSettings {
    fn poller(&self, id: Option<&String>) -> Subscription {
        let endpoint = self.endpoint.as_deref().unwrap_or("https://management.azure.com");
        let login = Entra { resource: endpoint.into(), subscription: id.cloned() };
        Subscription {
            api: Api::new(endpoint, login, "the role that `vmledger doctor --permissions azure` prints"),
            id: id.cloned(),
        }
    }

    async fn visible_subscriptions(&self, timeout: Duration) -> Result<Vec<String>, Failure> {
        let all = self.poller(None).list("/subscriptions", &[("api-version", "2022-12-01")], timeout).await?;
        let existing = all.iter().filter(|subscription| subscription.text("state") != "Deleted");
        Ok(existing.map(|subscription| subscription.text("subscriptionId").into()).collect())
    }
}
