//! A region's volumes, addresses, interfaces and load balancers.

use async_trait::async_trait;
use formats::Options;
use ingest::live::{Failure, Pages, PollContext, Poller, Skipped};

use super::balancers;
use super::client::AwsClient;
use super::instances::{EC2, List};
use crate::aws::parse;

pub const PERMISSIONS: [&str; 7] = [
    "ec2:DescribeVolumes",
    "ec2:DescribeAddresses",
    "ec2:DescribeNetworkInterfaces",
    "elasticloadbalancing:DescribeLoadBalancers",
    "elasticloadbalancing:DescribeTags",
    "elasticloadbalancing:DescribeTargetGroups",
    "elasticloadbalancing:DescribeTargetHealth",
];

/// A large list of interfaces fails unless it is paged, and addresses cannot be.
const PAGED: &[(&str, &str)] = &[("MaxResults", "500")];
const EC2_LISTS: [(&str, List); 3] = [
    ("disks", List { api: EC2, action: "DescribeVolumes", params: PAGED }),
    ("addresses", List { api: EC2, action: "DescribeAddresses", params: &[] }),
    ("interfaces", List { api: EC2, action: "DescribeNetworkInterfaces", params: PAGED }),
];

pub struct ResourcePoller(pub AwsClient);

#[async_trait]
impl Poller for ResourcePoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (scope, mut skipped) = (self.0.whereabouts(context.timeout).await?.scope, Skipped::default());
        for (kind, list) in &EC2_LISTS {
            let outcome = self.read_from_ec2(list, &scope, context).await;
            skipped.note(kind, outcome, context);
        }
        let outcome = self.read_balancers(&scope, context).await;
        skipped.note("load balancers", outcome, context);
        skipped.finish(context);
        Ok(())
    }
}

impl ResourcePoller {
    async fn read_from_ec2(&self, list: &List, scope: &str, context: &mut PollContext) -> Result<(), Failure> {
        let mut listing = begin(list.action, scope, context);
        list.read(&self.0, &mut listing, context).await?;
        context.finish(listing).await
    }

    async fn read_balancers(&self, scope: &str, context: &mut PollContext) -> Result<(), Failure> {
        for api in [balancers::CLASSIC, balancers::CURRENT] {
            let mut listing = begin("DescribeLoadBalancers", scope, context);
            let page = api.describe(&self.0, context.timeout).await?;
            context.add(&mut listing, page.to_string().into()).await?;
            context.finish(listing).await?;
        }
        Ok(())
    }
}

fn begin(action: &str, scope: &str, context: &PollContext) -> Pages {
    context.listing(action, parse::RESOURCES, Options { scope: Some(scope.into()), ..context.options() })
}
