//! One project's servers.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ledger::listing::{Series, VMS};
use proto::Completeness;

use super::keystone::{Client, Service};
use crate::live::{Failure, Mode, Pages, Paging, Poller, Turn};

/// From this version on, a server has its flavor's name.
const NOVA: Service = Service { kind: "compute", microversion: "2.47" };

pub struct Servers {
    pub client: Arc<Client>,
    pub project: Option<String>,
}

#[async_trait]
impl Poller for Servers {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let session = self.client.session(turn.timeout).await?;
        let scope = format!("openstack:{}/{}", self.project.as_ref().unwrap_or(&session.project), session.region);
        let scope = scope.trim_end_matches('/');
        let mut listing = turn.listing("servers", Options { scope: Some(scope.into()), ..turn.options() });
        let whose = self.project.as_ref().map(|id| format!("&all_tenants=1&tenant_id={id}")).unwrap_or_default();
        let (mut listed, mut paging, mut marker) = (HashSet::new(), Paging::default(), Some(String::new()));
        while let Some(after) = marker {
            let reply =
                self.client.require(NOVA, &format!("/servers/detail?limit=1000{whose}{after}"), turn.timeout).await?;
            let page = reply.json()?;
            listed.extend(page.list("servers").iter().map(|server| server.text("id").to_lowercase()));
            // The link's own address is often one from behind a proxy.
            let has_more = page.list("servers_links").iter().any(|link| link["rel"] == "next");
            let last = page.list("servers").last().filter(|_| has_more).map_or("", |server| server.text("id"));
            marker = paging.advance(last)?.then(|| format!("&marker={last}"));
            turn.add(&mut listing, reply.body).await?;
        }
        if turn.mode != Mode::Trial {
            self.add_the_missing(scope, &listed, &mut listing, turn).await?;
        }
        turn.finish(listing).await
    }
}

impl Servers {
    /// Nova silently leaves out the servers of a cell that is down, so each that has gone is asked for by itself.
    async fn add_the_missing(
        &self,
        scope: &str,
        listed: &HashSet<String>,
        listing: &mut Pages,
        turn: &mut Turn,
    ) -> Result<(), Failure> {
        let before = turn.last_members(&Series::new(scope, VMS, Completeness::Complete)).await?;
        for server in before.keys().filter(|server| !listed.contains(server.local())) {
            let reply = self.client.get(NOVA, &format!("/servers/{}", server.local()), turn.timeout).await?;
            if let Some(reply) = reply
                && reply.json()?.text("server.status") != "DELETED"
            {
                turn.add(listing, reply.body).await?;
            }
        }
        Ok(())
    }
}
