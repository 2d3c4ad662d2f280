//! A subscription's disks, addresses, interfaces and load balancers.

use async_trait::async_trait;
use formats::Options;
use ingest::live::{FORBIDDEN, Failure, PollContext, Poller, Skipped};
use model::ResourceKind;
use serde_json::json;

use super::machines::{Subscription, is_granted};
use crate::azure::ids::RESOURCE_TYPES;
use crate::azure::parse;

pub struct ResourcePoller {
    pub subscription: Subscription,
    pub id: String,
}

pub fn actions() -> impl Iterator<Item = String> {
    RESOURCE_TYPES.iter().map(|(_, name)| format!("{name}/read"))
}

#[async_trait]
impl Poller for ResourcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (grants, mut skipped) = (self.subscription.grants(&self.id, context.timeout).await?, Skipped::default());
        for ((kind, name), action) in RESOURCE_TYPES.into_iter().zip(actions()) {
            let outcome =
                match is_granted(&grants, &action) {
                    true => self.read(kind, name, context).await,
                    false => Err(Failure::permanent(format!("the login lacks {action} on the whole subscription"))
                        .coded(FORBIDDEN)),
                };
            skipped.note(kind.listed_as(), outcome, context);
        }
        skipped.finish(context);
        Ok(())
    }
}

impl ResourcePoller {
    async fn read(&self, kind: ResourceKind, name: &str, context: &mut PollContext) -> Result<(), Failure> {
        let options = Options {
            scope: Some(format!("azure:{}", self.id)),
            kinds: vec![kind.listed_as().into()],
            ..context.options()
        };
        let mut listing = context.listing(name, parse::RESOURCES, options);
        let version = if kind == ResourceKind::Disk { "2024-03-02" } else { "2024-05-01" };
        let path = format!("/subscriptions/{}/providers/{name}", self.id);
        let items = self.subscription.list(&path, &[("api-version", version)], context.timeout).await?;
        context.add(&mut listing, json!({"value": items}).to_string().into()).await?;
        context.finish(listing).await
    }
}
