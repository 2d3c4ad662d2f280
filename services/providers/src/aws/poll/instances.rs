//! DescribeInstances, with Auto Scaling's word for each instance.

use async_trait::async_trait;
use formats::Options;
use ingest::live::{FORBIDDEN, Failure, Mode, PageTokens, Pages, PollContext, Poller};
use serde::Deserialize;

use super::client::AwsClient;
use super::session::AwsService;
use super::xml;
use crate::aws::parse;

pub const EC2: (AwsService, &str) = (AwsService { name: "ec2", id: "EC2" }, "2016-11-15");

/// One of the calls that EC2 and Auto Scaling page alike.
pub struct List {
    pub api: (AwsService, &'static str),
    pub action: &'static str,
    pub params: &'static [(&'static str, &'static str)],
}

const LIFECYCLES: List = List {
    api: (AwsService { name: "autoscaling", id: "Auto Scaling" }, "2011-01-01"),
    action: "DescribeAutoScalingInstances",
    params: &[("MaxRecords", "50")],
};

const INSTANCES: List = List {
    api: EC2,
    action: "DescribeInstances",
    // EKS Auto Mode's instances are hidden otherwise, and their NodeClaims would seem to be ghosts.
    params: &[("MaxResults", "500"), ("IncludeManagedResources", "true")],
};

/// What paging needs of either list.
#[derive(Deserialize)]
struct Ec2Page {
    #[serde(rename = "nextToken", alias = "NextToken")]
    next_token: Option<String>,
    #[serde(rename = "DescribeAutoScalingInstancesResult")]
    result: Option<Box<Ec2Page>>,
}

impl Ec2Page {
    fn token(self) -> String {
        self.next_token.or_else(|| self.result?.next_token).unwrap_or_default().trim().into()
    }
}

pub struct Ec2Poller(pub AwsClient);

#[async_trait]
impl Poller for Ec2Poller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let scope = self.0.whereabouts(context.timeout).await?.scope;
        let mut listing =
            context.listing(INSTANCES.action, parse::INSTANCES, Options { scope: Some(scope), ..context.options() });
        let refusal = match LIFECYCLES.read(&self.0, &mut listing, context).await {
            Err(failure) if failure.code == FORBIDDEN => Some(failure),
            outcome => outcome.map(|()| None)?,
        };
        INSTANCES.read(&self.0, &mut listing, context).await?;
        if let Some(failure) = refusal.filter(|_| context.records() > 0 || context.mode == Mode::Trial) {
            context.complain(failure.of("warm pools cannot be told"));
        }
        context.finish(listing).await
    }
}

impl List {
    pub async fn read(
        &self,
        client: &AwsClient,
        listing: &mut Pages,
        context: &mut PollContext,
    ) -> Result<(), Failure> {
        let mut paging = PageTokens::default();
        loop {
            let params = [self.params, &[("NextToken", &paging.token)]].concat();
            let page = client.query(context.timeout, self.api, self.action, &params).await?;
            let has_more = paging.advance(&xml::parse::<Ec2Page>(&page)?.token())?;
            context.add(listing, page).await?;
            if !has_more {
                return Ok(());
            }
        }
    }
}
