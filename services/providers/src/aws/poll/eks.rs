//! Asks EKS which clusters exist. One that its instances name, and that EKS does not have, is gone.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use formats::Stamp;
use ingest::live::{Failure, Mode, PageTokens, PollContext, Poller, answer};
use ingest::now;
use model::{ClusterId, Subject};
use proto::{Change, Event, Evidence, Place, Retired};
use serde::Deserialize;
use text::list;

use super::client::AwsClient;
use super::session::AwsService;
use crate::aws::tags::NAMES_GIVEN_BY_EKS;

pub const SOURCE: &str = "eks";
const SERVICE: AwsService = AwsService { name: "eks", id: "EKS" };

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClusterPage {
    clusters: Vec<String>,
    next_token: Option<String>,
}

pub struct Clusters(pub AwsClient);

#[async_trait]
impl Poller for Clusters {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let place = self.0.whereabouts(context.timeout).await?;
        let vms = context.vms_of_unread_clusters(&place.location()).await?;
        let named: BTreeSet<&String> =
            vms.iter().filter_map(|vm| NAMES_GIVEN_BY_EKS.iter().find_map(|&key| vm.tags.get(key))).collect();
        context.is_idle = true;
        if named.is_empty() && context.mode != Mode::Trial {
            return Ok(());
        }

        let at = now();
        let existing = self.existing(context.timeout).await?;
        let gone: Vec<&String> = named.into_iter().filter(|name| !existing.contains(*name)).collect();
        let place = Some(Place { account: place.account, region: place.region, ..Place::default() });
        let stamp = Stamp { source: SOURCE, at: Some(at), place, ..Stamp::default() };
        let evidence = Evidence { file: "ListClusters".into(), text: formats::evidence_text(&existing), record: 0 };
        let end = |name: &&String| Event {
            evidence: Some(evidence.clone()),
            ..stamp.event(Subject::Cluster(ClusterId::new(*name)), Change::Retired(Retired {}))
        };
        context.write(gone.iter().map(end).collect()).await?;
        context.remark = (!gone.is_empty()).then(|| {
            let names = list(gone.into_iter().cloned());
            format!("EKS no longer has {names}. What is left becomes orphans and leftovers at the first listing after the grace period")
        });
        Ok(())
    }
}

impl Clusters {
    async fn existing(&self, timeout: Duration) -> Result<BTreeSet<String>, Failure> {
        let (mut names, mut paging) = (BTreeSet::new(), PageTokens::default());
        loop {
            let path = match serde_urlencoded::to_string([("nextToken", &paging.token)]) {
                Ok(query) if !paging.token.is_empty() => format!("/clusters?{query}"),
                _ => "/clusters".into(),
            };
            let page: ClusterPage = answer::fields(&self.0.get(timeout, SERVICE, "ListClusters", &path).await?.body)?;
            names.extend(page.clusters);
            if !paging.advance(&page.next_token.unwrap_or_default())? {
                return Ok(names);
            }
        }
    }
}
