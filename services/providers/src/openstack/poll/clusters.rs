//! Magnum's clusters, and the Heat stacks that name their servers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::{Failure, PageTokens, PollContext, Poller};
use serde_json::{Value, json};

use super::keystone::{CatalogService, OpenStackClient};
use crate::openstack::parse;

/// The first version that has node groups.
const MAGNUM: CatalogService = CatalogService { kind: "container-infra", microversion: "1.9" };
const HEAT: CatalogService = CatalogService { kind: "orchestration", microversion: "" };

pub struct Clusters(pub Arc<OpenStackClient>);

#[async_trait]
impl Poller for Clusters {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let session = self.0.session(context.timeout).await?;
        let Some(endpoint) = session.endpoints.get(MAGNUM.kind) else {
            context.remark = Some("the cloud has no Magnum".into());
            return Ok(());
        };
        let root = if endpoint.ends_with("/v1") { "/clusters" } else { "/v1/clusters" };
        let scope = format!("magnum:{}/{}", session.project, session.region);
        let mut listing =
            context.listing("clusters", parse::CLUSTERS, Options { scope: Some(scope), ..context.options() });
        let mut stacks = Vec::new();
        for cluster in self.all(root, "clusters", context.timeout).await? {
            let groups =
                self.all(&format!("{root}/{}/nodegroups", cluster.text("uuid")), "nodegroups", context.timeout).await?;
            // An added node group has its own stack, and so is listed as a cluster: that is how its end shows.
            let added = groups.into_iter().filter(|group| group.at("stack_id") != cluster.at("stack_id"));
            stacks.extend(added.map(|group| {
                let name = format!("{}/{}", cluster.text("name"), group.text("name"));
                let nodes = &group["node_count"];
                json!({"uuid": group["uuid"], "name": name, "stack_id": group["stack_id"], "node_count": nodes})
            }));
            stacks.push(cluster);
        }
        context.add(&mut listing, json!({"clusters": stacks}).to_string().into()).await?;
        context.finish(listing).await?;

        // The Cluster API drivers put a name in that field, and make no stack.
        for stack in stacks.iter().filter(|stack| stack.text("stack_id").parse::<uuid::Uuid>().is_ok()) {
            if let Err(failure) = self.read_stack(stack.text("stack_id"), context).await {
                context.complain(failure.of(&format!("cluster {}", stack.text("name"))));
            }
        }
        Ok(())
    }
}

impl Clusters {
    /// The items of every page. A cluster that is deleted meanwhile fails the poll, which then ends nothing.
    async fn all(&self, path: &str, key: &str, timeout: Duration) -> Result<Vec<Value>, Failure> {
        let (mut items, mut paging, mut marker) = (Vec::new(), PageTokens::default(), Some(String::new()));
        while let Some(after) = marker {
            let page = self.0.require(MAGNUM, &format!("{path}{after}"), timeout).await?.json()?;
            let listed =
                page[key].as_array().ok_or_else(|| Failure::permanent(format!("Magnum's answer has no `{key}`")))?;
            let last = listed.last().filter(|_| page.has("next")).map_or("", |item| item.text("uuid"));
            marker = paging.advance(last)?.then(|| format!("?marker={last}"));
            items.extend_from_slice(listed);
        }
        Ok(items)
    }

    async fn read_stack(&self, id: &str, context: &mut PollContext) -> Result<(), Failure> {
        // The resources' path has the stack's name too, which this redirect tells.
        let Some(redirect) = self.0.get(HEAT, &format!("/stacks/{id}"), context.timeout).await? else { return Ok(()) };
        let named = redirect.header("location").and_then(|url| url.split_once("/stacks/"));
        let (_, named) = named.ok_or_else(|| Failure::permanent("Heat does not say where the stack is"))?;
        let mut listing = context.listing(
            "resources",
            parse::RESOURCES,
            Options { scope: Some(format!("heat:{id}")), ..context.options() },
        );
        let path = format!("/stacks/{named}/resources?nested_depth=2");
        let Some(reply) = self.0.get(HEAT, &path, context.timeout).await? else { return Ok(()) };
        context.add(&mut listing, reply.body).await?;
        context.finish(listing).await
    }
}
