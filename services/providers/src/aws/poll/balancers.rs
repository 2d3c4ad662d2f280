//! Puts together what the load balancers' APIs tell in separate calls, and spells it as the command line would.

use std::time::Duration;

use ingest::live::{Failure, PageTokens};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::AwsClient;
use super::session::AwsService;
use super::xml;

/// As many as DescribeTags takes.
const TAGGED_AT_ONCE: usize = 20;

/// Each has an API of its own, under one name.
pub struct BalancerApi {
    api: (AwsService, &'static str),
    list: &'static str,
    /// What DescribeTags calls its argument.
    tagged: &'static str,
}

pub const CLASSIC: BalancerApi = BalancerApi {
    api: (AwsService { name: "elasticloadbalancing", id: "Elastic Load Balancing" }, "2012-06-01"),
    list: "LoadBalancerDescriptions",
    tagged: "LoadBalancerNames",
};
pub const CURRENT: BalancerApi = BalancerApi {
    api: (AwsService { name: "elasticloadbalancing", id: "Elastic Load Balancing v2" }, "2015-12-01"),
    list: "LoadBalancers",
    tagged: "ResourceArns",
};

#[derive(Deserialize)]
struct Answer<T> {
    #[serde(rename = "DescribeLoadBalancersResult", alias = "DescribeTagsResult")]
    #[serde(alias = "DescribeTargetGroupsResult", alias = "DescribeTargetHealthResult")]
    result: Page<T>,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(rename = "LoadBalancers", alias = "LoadBalancerDescriptions", alias = "TagDescriptions")]
    #[serde(alias = "TargetGroups", alias = "TargetHealthDescriptions")]
    items: Option<Members<T>>,
    #[serde(rename = "NextMarker")]
    next: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Members<T> {
    #[serde(default = "Vec::new")]
    member: Vec<T>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Balancer {
    load_balancer_name: String,
    load_balancer_arn: Option<String>,
    #[serde(rename = "DNSName", default)]
    dns_name: String,
    #[serde(alias = "VPCId")]
    vpc_id: Option<String>,
    r#type: Option<String>,
    created_time: Option<String>,
    instances: Option<Members<Instance>>,
    tags: Option<Members<Tag>>,
    target_health_descriptions: Option<Members<Target>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Instance {
    instance_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagDescription {
    #[serde(alias = "LoadBalancerName")]
    resource_arn: String,
    tags: Option<Members<Tag>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TargetGroup {
    target_group_arn: String,
    load_balancer_arns: Option<Members<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Target {
    target_health: TargetHealth,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct TargetHealth {
    state: String,
}

impl Balancer {
    fn key(&self) -> &str {
        self.load_balancer_arn.as_deref().unwrap_or(&self.load_balancer_name)
    }

    /// Only such a one can be a leftover, so only its targets are worth a call each.
    fn may_be_a_clusters(&self) -> bool {
        let mut keys = self.tags.iter().flat_map(|tags| &tags.member).map(|tag| tag.key.as_str());
        self.load_balancer_arn.is_some()
            && keys.any(|key| ["k8s", "kubernetes", "eks"].iter().any(|word| key.contains(word)))
    }
}

impl BalancerApi {
    /// All of them, with their tags, and with their targets' health where that matters.
    pub async fn describe(&self, client: &AwsClient, timeout: Duration) -> Result<Value, Failure> {
        let mut balancers: Vec<Balancer> = self.list_all(client, "DescribeLoadBalancers", &[], timeout).await?;
        for batch in balancers.chunks_mut(TAGGED_AT_ONCE) {
            self.add_tags(client, batch, timeout).await?;
        }
        if balancers.iter().any(Balancer::may_be_a_clusters) {
            let groups = self.list_all(client, "DescribeTargetGroups", &[], timeout).await?;
            for balancer in balancers.iter_mut().filter(|balancer| balancer.may_be_a_clusters()) {
                balancer.target_health_descriptions =
                    unless_deleted(self.targets(client, balancer.key(), &groups, timeout).await)?;
            }
        }
        Ok(json!({self.list: balancers}))
    }

    /// One that has just been deleted fails its whole batch, whose tags then stay as they were last read.
    async fn add_tags(&self, client: &AwsClient, batch: &mut [Balancer], timeout: Duration) -> Result<(), Failure> {
        let names: Vec<String> = (1..=batch.len()).map(|number| format!("{}.member.{number}", self.tagged)).collect();
        let params: Vec<(&str, &str)> = names.iter().map(String::as_str).zip(batch.iter().map(Balancer::key)).collect();
        let descriptions: Option<Vec<TagDescription>> =
            unless_deleted(self.list_all(client, "DescribeTags", &params, timeout).await)?;
        for TagDescription { resource_arn, tags } in descriptions.into_iter().flatten() {
            if let Some(balancer) = batch.iter_mut().find(|balancer| balancer.key() == resource_arn) {
                balancer.tags = Some(tags.unwrap_or(Members { member: Vec::new() }));
            }
        }
        Ok(())
    }

    async fn targets(
        &self,
        client: &AwsClient,
        arn: &str,
        groups: &[TargetGroup],
        timeout: Duration,
    ) -> Result<Members<Target>, Failure> {
        let is_its =
            |group: &&TargetGroup| group.load_balancer_arns.iter().flat_map(|arns| &arns.member).any(|own| own == arn);
        let mut member = Vec::new();
        for group in groups.iter().filter(is_its) {
            member.extend(
                self.list_all(client, "DescribeTargetHealth", &[("TargetGroupArn", &group.target_group_arn)], timeout)
                    .await?,
            );
        }
        Ok(Members { member })
    }

    async fn list_all<T: DeserializeOwned>(
        &self,
        client: &AwsClient,
        action: &str,
        params: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<Vec<T>, Failure> {
        let (mut all, mut paging) = (Vec::new(), PageTokens::default());
        loop {
            let params = [params, &[("Marker", &paging.token)]].concat();
            let Answer { result: Page { items, next } } =
                xml::parse(&client.query(timeout, self.api, action, &params).await?)?;
            all.extend(items.into_iter().flat_map(|items| items.member));
            if !paging.advance(next.unwrap_or_default().trim())? {
                return Ok(all);
            }
        }
    }
}

fn unless_deleted<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.code.ends_with("NotFound") => Ok(None),
        outcome => outcome.map(Some),
    }
}
