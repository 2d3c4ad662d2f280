//! The source `aws`: which accounts and regions there are to read.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use ingest::live::{Connector, FORBIDDEN, Failure, Survey};
use serde::Deserialize;
use serde_json::Value;
use text::{count, list};

use super::client::{AwsClient, CallerIdentity};
use super::iam::{allow, assuming};
use super::lookup::usual_history;
use super::region::Region;
use super::session::AwsLogin;
use super::{estate, resources};

const ACCOUNTS_AT_ONCE: usize = 8;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accounts {
    profile: Option<String>,
    /// One in each account. Without any, the login's own account is read.
    role_arns: Vec<String>,
    /// The name of a role that each other account of the login's organisation has.
    organization_role: Option<String>,
    /// Those of the organisation that are left unread.
    except_accounts: Vec<String>,
    /// Without any, every one that is enabled.
    regions: Vec<String>,
    lookup_events: bool,
    resources: bool,
    #[serde(with = "humantime_serde")]
    history: Duration,
}

impl Default for Accounts {
    fn default() -> Self {
        Self {
            profile: None,
            role_arns: Vec::new(),
            organization_role: None,
            except_accounts: Vec::new(),
            regions: Vec::new(),
            lookup_events: true,
            resources: true,
            history: usual_history(),
        }
    }
}

/// What was found of one account.
struct Account {
    /// `None` for the login's own.
    role_arn: Option<String>,
    client: AwsClient,
    /// The login's region, and who it is there.
    login: Result<(String, CallerIdentity), Failure>,
    /// Those that are enabled. `None` if they were not asked for.
    regions: Option<Result<Vec<String>, Failure>>,
}

#[async_trait]
impl Connector for Accounts {
    async fn survey(&self, _: &Path, timeout: Duration) -> Survey {
        let mut survey = Survey::of(Vec::new());
        let roles = self.roles(timeout, &mut survey).await;
        let accounts = stream::iter(roles).map(|role| self.look_at(role, timeout)).buffered(ACCOUNTS_AT_ONCE);
        let accounts: Vec<Account> = accounts.collect().await;
        let regions: BTreeSet<String> =
            accounts.iter().flat_map(|account| self.add_pollers(account, &mut survey)).collect();
        survey.skipped.dedup();

        let identities: Vec<&CallerIdentity> =
            accounts.iter().filter_map(|account| Some(&account.login.as_ref().ok()?.1)).collect();
        survey.is_provisional = identities.len() < accounts.len();
        survey.summary = identities.first().map(|first| {
            let accounts = if identities.len() == 1 {
                format!("account {}", first.account)
            } else {
                count(identities.len(), "account")
            };
            let regions = if regions.len() > 4 { count(regions.len(), "region") } else { list(regions) };
            format!("logged in as {}; reading {accounts} in {regions}", first.arn)
        });
        survey
    }

    fn permissions(&self) -> Vec<Value> {
        let mut actions = vec!["ec2:DescribeInstances", "autoscaling:DescribeAutoScalingInstances", "eks:ListClusters"];
        actions.extend(resources::PERMISSIONS.into_iter().filter(|_| self.resources));
        actions.extend(self.regions.is_empty().then_some("ec2:DescribeRegions"));
        actions.extend(self.lookup_events.then_some("cloudtrail:LookupEvents"));
        actions.extend(self.organization_role.as_ref().map(|_| "organizations:ListAccounts"));
        let in_each_account = self.organization_role.as_ref().map(|role| format!("arn:*:iam::*:role/{role}"));
        [allow(&actions, "*")].into_iter().chain(assuming(self.role_arns.iter().chain(&in_each_account))).collect()
    }
}

impl Accounts {
    fn client(&self, role_arn: Option<String>) -> AwsClient {
        AwsClient::new(AwsLogin { profile: self.profile.clone(), role_arn, region: self.regions.first().cloned() })
    }

    /// `None` stands for the login's own account.
    async fn roles(&self, timeout: Duration, survey: &mut Survey) -> Vec<Option<String>> {
        let named = self.role_arns.iter().cloned().map(Some);
        let Some(role) = &self.organization_role else {
            return if self.role_arns.is_empty() { vec![None] } else { named.collect() };
        };
        let members = estate::member_roles(&self.client(None), role, timeout).await.unwrap_or_else(|failure| {
            survey.problem = Some(failure.of("the organisation's accounts cannot be listed").to_string());
            Vec::new()
        });
        let is_other = |account: &String| !self.role_arns.iter().any(|named| account_of(named) == account);
        let (left, read): (Vec<_>, Vec<_>) = members
            .into_iter()
            .filter(|(account, _)| is_other(account))
            .partition(|(account, _)| self.except_accounts.contains(account));
        if !left.is_empty() {
            survey.skipped.push(format!(
                "skipped {}, as `except_accounts` says",
                list(left.into_iter().map(|(account, _)| account))
            ));
        }
        [None].into_iter().chain(named).chain(read.into_iter().map(|(_, role)| Some(role))).collect()
    }

    async fn look_at(&self, role_arn: Option<String>, timeout: Duration) -> Account {
        let client = self.client(role_arn.clone());
        let login = async { Ok((client.region().await?, client.identity(timeout).await?)) }.await;
        let regions =
            if login.is_ok() && self.regions.is_empty() { Some(estate::regions(&client, timeout).await) } else { None };
        Account { role_arn, client, login, regions }
    }

    /// Returns the regions that they read.
    fn add_pollers(&self, account: &Account, survey: &mut Survey) -> Vec<String> {
        let start = account.role_arn.as_deref().map(|arn| format!("{}/", account_of(arn))).unwrap_or_default();
        let history = self.lookup_events.then_some(self.history);
        let region = |client, prefix| Region { client, prefix, history, reads_resources: self.resources };
        if !self.regions.is_empty() {
            // Each logs in by itself, since a role is assumed through one region's endpoint, and that region may be mistyped.
            let client = |name: &String| {
                AwsClient::new(AwsLogin {
                    profile: self.profile.clone(),
                    role_arn: account.role_arn.clone(),
                    region: Some(name.clone()),
                })
            };
            survey.pollers.extend(
                self.regions.iter().flat_map(|name| region(client(name), format!("{start}{name}/")).named_pollers()),
            );
            return self.regions.clone();
        }
        survey.pollers.extend(region(account.client.clone(), start.clone()).named_pollers());
        let (Ok((own, _)), Some(enabled)) = (&account.login, &account.regions) else { return Vec::new() };
        match enabled {
            Ok(enabled) => {
                let others = enabled.iter().filter(|&name| name != own);
                survey.pollers.extend(others.flat_map(|name| {
                    region(account.client.in_region(name), format!("{start}{name}/")).found_pollers()
                }));
                return enabled.clone();
            }
            Err(failure) if failure.code == FORBIDDEN => {
                survey.skipped.push(format!("skipped every region but {own}, since {failure}"))
            }
            Err(failure) => {
                survey.problem = Some(format!("the regions cannot be listed, so only {own} is read: {failure}"))
            }
        }
        vec![own.clone()]
    }
}

fn account_of(arn: &str) -> &str {
    arn.split(':').nth(4).unwrap_or_default()
}
