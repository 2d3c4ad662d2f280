//! DescribeInstances, with Auto Scaling's word for each instance.

use std::sync::Arc;

use async_trait::async_trait;
use formats::{Lenient, Options, Parser, xml_as_json};

use super::Client;
use super::client::DENIED;
use super::session::Service;
use crate::live::{Failure, Pages, Paging, Poller, Turn};

struct List {
    api: (Service, &'static str),
    action: &'static str,
    params: &'static [(&'static str, &'static str)],
    token: &'static str,
}

const LIFECYCLES: List = List {
    api: (Service { name: "autoscaling", id: "Auto Scaling" }, "2011-01-01"),
    action: "DescribeAutoScalingInstances",
    params: &[("MaxRecords", "50")],
    token: "DescribeAutoScalingInstancesResult.NextToken",
};

const INSTANCES: List = List {
    api: (Service { name: "ec2", id: "EC2" }, "2016-11-15"),
    action: "DescribeInstances",
    // EKS Auto Mode's instances are hidden otherwise, and their NodeClaims would seem to be ghosts.
    params: &[("MaxResults", "500"), ("IncludeManagedResources", "true")],
    token: "nextToken",
};

pub struct Instances(pub Arc<Client>);

#[async_trait]
impl Poller for Instances {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let scope = self.0.scope(turn.timeout).await?;
        let mut listing =
            turn.listing(INSTANCES.action, Parser::Ec2Instances, Options { scope: Some(scope), ..turn.options() });
        match self.read(&LIFECYCLES, &mut listing, turn).await {
            Err(failure) if failure.code == DENIED => turn.complain(failure.of("warm pools cannot be told")),
            outcome => outcome?,
        }
        self.read(&INSTANCES, &mut listing, turn).await?;
        turn.finish(listing).await
    }
}

impl Instances {
    async fn read(&self, list: &List, listing: &mut Pages, turn: &mut Turn) -> Result<(), Failure> {
        let mut paging = Paging::default();
        loop {
            let params = [list.params, &[("NextToken", &paging.token)]].concat();
            let page = self.0.query(turn.timeout, list.api, list.action, &params).await?;
            let has_more = paging.advance(xml_as_json(&page)?.text(list.token))?;
            turn.add(listing, page).await?;
            if !has_more {
                return Ok(());
            }
        }
    }
}
