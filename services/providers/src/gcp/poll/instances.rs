//! A project's instances in every zone, those of managed groups among them.

use async_trait::async_trait;
use formats::Options;
use ingest::live::{Api, Failure, PageTokens, PollContext, Poller, answer};
use serde::Deserialize;

use super::login::own_project;
use crate::gcp::parse;

pub const PERMISSION: &str = "compute.instances.list";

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
        let project = match self.project.clone() {
            Some(project) => project,
            None => own_project(context.timeout).await?,
        };
        let project = self.project.insert(project);
        let mut listing = context.listing(
            "instances",
            parse::INSTANCES,
            Options { scope: Some(format!("gcp:{project}")), ..context.options() },
        );
        let (path, mut paging) =
            (format!("/compute/v1/projects/{project}/aggregated/instances"), PageTokens::default());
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
