//! One project's servers.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::answer::{self, Items};
use ingest::live::http::Reply;
use ingest::live::{Failure, Mode, PageTokens, Pages, PollContext, Poller};
use ingest::now;
use model::listing::{Series, VMS};
use model::{Scope, Subject, VmId, event};
use proto::{Change, Event, Terminated};
use serde::Deserialize;

use super::keystone::{CatalogService, OpenStackClient};
use crate::openstack::parse;

/// From this version on, a server has its flavor's name.
const NOVA: CatalogService = CatalogService { kind: "compute", microversion: "2.47" };

/// Its checkpoint is the ids of the servers that are soft-deleted.
pub struct Servers {
    pub client: Arc<OpenStackClient>,
    pub project: Option<String>,
}

/// What paging needs. An admin is also sent each server's user data, which can be 64 KB.
#[derive(Deserialize)]
struct ServerPage {
    servers: Items<ListedServer>,
    servers_links: Option<Items<PageLink>>,
}

#[derive(Deserialize)]
struct ListedServer {
    id: String,
    tenant_id: Option<String>,
}

#[derive(Deserialize)]
struct PageLink {
    rel: String,
}

struct ServerPages<'a> {
    client: &'a OpenStackClient,
    /// The rest of the query.
    whose: String,
    paging: PageTokens,
    /// `None` after the last page.
    marker: Option<String>,
}

impl<'a> ServerPages<'a> {
    fn new(client: &'a OpenStackClient, whose: String) -> Self {
        Self { client, whose, paging: PageTokens::default(), marker: Some(String::new()) }
    }

    async fn next(&mut self, timeout: Duration) -> Result<Option<(Vec<ListedServer>, Reply)>, Failure> {
        let Some(after) = self.marker.take() else { return Ok(None) };
        let path = format!("/servers/detail?limit=1000{}{after}", self.whose);
        let reply = self.client.require(NOVA, &path, timeout).await?;
        let ServerPage { servers: Items(servers), servers_links } = answer::fields(&reply.body)?;
        // The link's own address is often one from behind a proxy.
        let has_more = servers_links.is_some_and(|links| links.0.iter().any(|link| link.rel == "next"));
        let last = servers.last().filter(|_| has_more).map_or("", |server| &server.id);
        self.marker = self.paging.advance(last)?.then(|| format!("&marker={last}"));
        Ok(Some((servers, reply)))
    }
}

pub async fn projects_with_servers(client: &OpenStackClient, timeout: Duration) -> Result<BTreeSet<String>, Failure> {
    let (mut projects, mut pages) = (BTreeSet::new(), ServerPages::new(client, "&all_tenants=1".into()));
    while let Some((servers, _)) = pages.next(timeout).await? {
        projects.extend(servers.into_iter().filter_map(|server| server.tenant_id));
    }
    Ok(projects)
}

#[async_trait]
impl Poller for Servers {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let session = self.client.session(context.timeout).await?;
        let scope = format!("openstack:{}/{}", self.project.as_ref().unwrap_or(&session.project), session.region);
        let scope = scope.trim_end_matches('/');
        let mut listing =
            context.listing("servers", parse::SERVERS, Options { scope: Some(scope.into()), ..context.options() });
        let whose = self.project.as_ref().map(|id| format!("&all_tenants=1&tenant_id={id}")).unwrap_or_default();
        let (mut listed, mut pages) = (HashSet::new(), ServerPages::new(&self.client, whose));
        while let Some((servers, reply)) = pages.next(context.timeout).await? {
            listed.extend(servers.iter().map(|server| server.id.to_lowercase()));
            context.add(&mut listing, reply.body).await?;
        }
        if context.mode != Mode::Trial {
            self.add_the_missing(scope, &listed, &mut listing, context).await?;
        }
        context.finish(listing).await
    }
}

impl Servers {
    /// Nova leaves out soft-deleted servers, and those of a cell that is down, so each that has gone is asked for by itself.
    async fn add_the_missing(
        &self,
        scope: &str,
        listed: &HashSet<String>,
        listing: &mut Pages,
        context: &mut PollContext,
    ) -> Result<(), Failure> {
        let before = context.last_members(&Series::complete(&Scope::new(scope), VMS)).await?;
        let was_soft_deleted: BTreeSet<String> = context.checkpoint.split_whitespace().map(String::from).collect();
        let known =
            before.keys().filter_map(Subject::vm).map(VmId::local).chain(was_soft_deleted.iter().map(String::as_str));
        let mut soft_deleted = Vec::new();
        for id in known.filter(|&id| !listed.contains(id)).collect::<BTreeSet<_>>() {
            let reply = self.client.get(NOVA, &format!("/servers/{id}"), context.timeout).await?;
            let server = reply.as_ref().map(Reply::json).transpose()?.unwrap_or_default();
            match (reply, server.text("server.status")) {
                (None, _) | (_, "DELETED") if was_soft_deleted.contains(id) => context.write(reclamation(id)).await?,
                (None, _) | (_, "DELETED") => {}
                (Some(reply), status) => {
                    soft_deleted.extend((status == "SOFT_DELETED").then_some(id));
                    context.add(listing, reply.body).await?;
                }
            }
        }
        context.checkpoint = soft_deleted.join(" ");
        Ok(())
    }
}

/// A soft-deleted server is in no list, so only its id shows that it has gone for good.
fn reclamation(id: &str) -> Vec<Event> {
    let Some(server) = VmId::new("openstack", id) else { return Vec::new() };
    let mut event = Event {
        subject: server.into(),
        occurred_at: Some(now().into()),
        change: Some(Change::Terminated(Terminated { reason: "reclaimed".into(), ..Terminated::default() })),
        ..Event::default()
    };
    event::fill_in(&mut event, "nova-servers");
    vec![event]
}
