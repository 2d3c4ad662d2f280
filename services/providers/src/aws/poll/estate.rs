//! Asks AWS which regions an account has enabled, and which accounts its organisation has.

use std::time::Duration;

use formats::Lenient;
use ingest::live::{Failure, PageTokens};
use serde::Deserialize;
use serde_json::json;

use super::client::{AwsClient, CallerIdentity};
use super::instances::EC2;
use super::session::{AwsService, FIRST_REGION};
use super::xml;

const ORGANIZATIONS: (AwsService, &str, &str) =
    (AwsService { name: "organizations", id: "Organizations" }, "1.1", "AWSOrganizationsV20161128");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RegionsResponse {
    region_info: RegionList,
}

#[derive(Deserialize)]
struct RegionList {
    item: Vec<RegionItem>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RegionItem {
    region_name: String,
    #[serde(default)]
    opt_in_status: String,
}

pub async fn regions(client: &AwsClient, timeout: Duration) -> Result<Vec<String>, Failure> {
    let RegionsResponse { region_info } = xml::parse(&client.query(timeout, EC2, "DescribeRegions", &[]).await?)?;
    let enabled = region_info.item.into_iter().filter(|region| region.opt_in_status != "not-opted-in");
    // A name becomes a part of a host's, to which signed requests go.
    let is_plain = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    Ok(enabled.map(|region| region.region_name).filter(is_plain).collect())
}

/// Each active account but the login's own, and the ARN of its role of this name.
pub async fn member_roles(client: &AwsClient, role: &str, timeout: Duration) -> Result<Vec<(String, String)>, Failure> {
    let CallerIdentity { account: own, arn } = client.identity(timeout).await?;
    let partition = arn.split(':').nth(1).unwrap_or("aws");
    let client = client.in_region(match partition {
        "aws-cn" => "cn-northwest-1",
        "aws-us-gov" => "us-gov-west-1",
        _ => FIRST_REGION,
    });
    let (mut members, mut paging, mut request) = (Vec::new(), PageTokens::default(), json!({}));
    loop {
        let page = client.json(timeout, ORGANIZATIONS, "ListAccounts", &request).await?.json()?;
        let active =
            page.list("Accounts").iter().filter(|account| account.first_text(&["State", "Status"]) == "ACTIVE");
        let others = active.map(|account| account.text("Id")).filter(|&id| id != own);
        members.extend(others.map(|id| (id.to_owned(), format!("arn:{partition}:iam::{id}:role/{role}"))));
        if !paging.advance(page.text("NextToken"))? {
            return Ok(members);
        }
        request["NextToken"] = paging.token.as_str().into();
    }
}
