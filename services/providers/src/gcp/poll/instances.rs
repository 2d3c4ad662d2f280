//! A project's instances in every zone, those of managed groups among them; and its resources.

use async_trait::async_trait;
use formats::{Formats, Options};
use ingest::live::{Api, Failure, PageTokens, PollContext, Poller, Skipped, answer};
use serde::Deserialize;

use super::login::own_project;
use crate::gcp::parse;

pub const PERMISSION: &str = "compute.instances.list";

pub const RESOURCE_PERMISSIONS: [&str; 5] = [
    "compute.disks.list",
    "compute.addresses.list",
    "compute.globalAddresses.list",
    "compute.forwardingRules.list",
    "compute.globalForwardingRules.list",
];

pub struct GcePoller {
    pub api: Api,
    /// `None` until the login has named its own.
    pub project: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GcePage {
    next_page_token: Option<String>,
}

#[async_trait]
impl Poller for GcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        self.list("instances", parse::INSTANCES, context).await
    }
}

/// Its disks, addresses and forwarding rules.
pub struct ResourcePoller(pub GcePoller);

#[async_trait]
impl Poller for ResourcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let mut skipped = Skipped::default();
        for (_, collection, kind) in parse::RESOURCE_KINDS {
            let outcome = self.0.list(collection, parse::RESOURCES, context).await;
            skipped.note(kind.listed_as(), outcome, context);
        }
        skipped.finish(context);
        Ok(())
    }
}

impl GcePoller {
    async fn list(&mut self, collection: &str, formats: Formats, context: &mut PollContext) -> Result<(), Failure> {
        let project = match self.project.clone() {
            Some(project) => project,
            None => own_project(context.timeout).await?,
        };
        let project = self.project.insert(project);
        let mut listing = context.listing(
            collection,
            formats,
            Options { scope: Some(format!("gcp:{project}")), ..context.options() },
        );
        let (path, mut paging) =
            (format!("/compute/v1/projects/{project}/aggregated/{collection}"), PageTokens::default());
        loop {
            // Else one zone that is down would hide all the others.
            let query = [("returnPartialSuccess", "true"), ("pageToken", &paging.token)];
            let page = self.api.get(&path, &query, context.timeout).await?;
            let GcePage { next_page_token } = answer::fields(&page.body)?;
            let has_more = paging.advance(&next_page_token.unwrap_or_default())?;
            context.add(&mut listing, page.body).await?;
            if !has_more {
                return context.finish(listing).await;
            }
        }
    }
}
