//! One project's volumes, floating addresses, ports and load balancers.

use std::sync::Arc;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::{Failure, PageTokens, PollContext, Poller, Skipped};
use model::{ResourceKind, known};

use super::keystone::{CatalogService, KeystoneSession, OpenStackClient};
use crate::openstack::{ids, parse};

struct List {
    kind: ResourceKind,
    /// The types that its service may have in a catalog.
    services: &'static [&'static str],
    /// What some endpoints end with already, and others do not.
    version: &'static str,
    path: &'static str,
    key: &'static str,
}

const LISTS: [List; 4] = [
    List {
        kind: ResourceKind::Disk,
        services: &["block-storage", "volumev3"],
        version: "",
        path: "/volumes/detail",
        key: "volumes",
    },
    List {
        kind: ResourceKind::Address,
        services: &["network"],
        version: "/v2.0",
        path: "/floatingips",
        key: "floatingips",
    },
    List { kind: ResourceKind::Interface, services: &["network"], version: "/v2.0", path: "/ports", key: "ports" },
    List {
        kind: ResourceKind::LoadBalancer,
        services: &["load-balancer"],
        version: "/v2",
        path: "/lbaas/loadbalancers",
        key: "loadbalancers",
    },
];

pub struct ResourcePoller {
    pub client: Arc<OpenStackClient>,
    /// `None` for the login's own.
    pub project: Option<String>,
}

#[async_trait]
impl Poller for ResourcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (session, mut skipped) = (self.client.session(context.timeout).await?, Skipped::default());
        for list in &LISTS {
            let outcome = self.read(list, &session, context).await;
            skipped.note(list.kind.listed_as(), outcome, context);
        }
        skipped.finish(context);
        Ok(())
    }
}

impl ResourcePoller {
    /// A cloud that lacks the service has none.
    async fn read(&self, list: &List, session: &KeystoneSession, context: &mut PollContext) -> Result<(), Failure> {
        let Some((kind, endpoint)) = list.services.iter().find_map(|&kind| Some((kind, session.endpoints.get(kind)?)))
        else {
            return Ok(());
        };
        let project = self.project.as_ref().unwrap_or(&session.project);
        let whose = match (list.kind, &self.project) {
            (ResourceKind::Disk, None) => String::new(),
            (ResourceKind::Disk, Some(_)) => format!("&all_tenants=1&project_id={project}"),
            _ => format!("&project_id={project}"),
        };
        let version = if endpoint.ends_with(list.version) { "" } else { list.version };
        let scope = ids::scope(project, known(&session.region));
        let mut listing =
            context.listing(list.key, parse::CLOUD_RESOURCES, Options { scope: Some(scope), ..context.options() });

        let (mut paging, mut marker) = (PageTokens::default(), Some(String::new()));
        while let Some(after) = marker {
            let path = format!("{version}{}?limit=500{whose}{after}", list.path);
            let reply = self.client.require(CatalogService { kind, microversion: "" }, &path, context.timeout).await?;
            let page = reply.json()?;
            // The link's own address is often one from behind a proxy.
            let has_more = page.list(&format!("{}_links", list.key)).iter().any(|link| link["rel"] == "next");
            let last = page.list(list.key).last().filter(|_| has_more).map_or("", |item| item.text("id"));
            marker = paging.advance(last)?.then(|| format!("&marker={last}"));
            context.add(&mut listing, reply.body).await?;
        }
        context.finish(listing).await
    }
}
