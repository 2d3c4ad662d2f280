//! A subscription's VMs, and the members of its uniform scale sets, which that list leaves out.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::{Api, Failure, PageTokens, Pages, PollContext, Poller, retry};
use model::listing::VMS;
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::login::current_subscription;
use crate::azure::parse;

pub const ACTIONS: [&str; 3] = [
    "Microsoft.Compute/virtualMachines/read",
    "Microsoft.Compute/virtualMachineScaleSets/read",
    "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read",
];

const COMPUTE: (&str, &str) = ("api-version", "2024-07-01");

pub struct Subscription {
    pub api: Api,
    /// `None` until the login has named its own.
    pub id: Option<String>,
}

#[async_trait]
impl Poller for Subscription {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let id = match self.id.clone() {
            Some(id) => id,
            None => self.id.insert(retry(context.timeout, current_subscription).await?).clone(),
        };
        let (providers, is_shown_all) =
            (format!("/subscriptions/{id}/providers"), self.is_shown_all(&id, context.timeout).await?);
        let begin = |context: &mut PollContext, name, scope| {
            let mut listing = context.listing(
                name,
                parse::VMS,
                Options { scope: Some(scope), kinds: vec![VMS.into()], ..context.options() },
            );
            if !is_shown_all {
                context.complain(
                    "the login may read only some of the subscription's resource groups, so Azure hides the others",
                );
                listing.cut_short();
            }
            listing
        };

        let mut listing = begin(context, "virtualMachines", format!("azure:{id}"));
        let vms = self.vms(&format!("{providers}/Microsoft.Compute/virtualMachines"), context.timeout).await?;
        add(context, &mut listing, &vms).await?;
        context.finish(listing).await?;

        let mut listing = begin(context, "virtualMachineScaleSets", format!("azure:{id}/scale-sets"));
        add(context, &mut listing, &[]).await?;
        let sets = self
            .list(&format!("{providers}/Microsoft.Compute/virtualMachineScaleSets"), &[COMPUTE], context.timeout)
            .await?;
        for set in sets.iter().filter(|set| set.text("properties.orchestrationMode") != "Flexible") {
            let members = format!("{}/virtualMachines", set.text("id"));
            match self.list(&members, &[COMPUTE, ("$expand", "instanceView")], context.timeout).await {
                // It has been deleted since it was listed.
                Err(failure) if failure.code == "404" => {}
                members => add(context, &mut listing, &members?).await?,
            }
        }
        context.finish(listing).await
    }
}

async fn add(context: &mut PollContext, listing: &mut Pages, machines: &[Value]) -> Result<(), Failure> {
    context.add(listing, json!({"value": machines}).to_string().into()).await
}

impl Subscription {
    pub async fn list(&self, path: &str, query: &[(&str, &str)], timeout: Duration) -> Result<Vec<Value>, Failure> {
        let (mut page, mut items, mut paging) =
            (self.api.get(path, query, timeout).await?.json()?, Vec::new(), PageTokens::default());
        loop {
            items.append(
                page.get_mut("value")
                    .and_then(Value::as_array_mut)
                    .ok_or_else(|| Failure::permanent("its answer is no list"))?,
            );
            if !paging.advance(page.text("nextLink"))? {
                return Ok(items);
            }
            page = self.api.get(&paging.token, &[], timeout).await?.json()?;
        }
    }

    /// One list has their tags, and another whether they run.
    async fn vms(&self, path: &str, timeout: Duration) -> Result<Vec<Value>, Failure> {
        let mut vms = self.list(path, &[COMPUTE], timeout).await?;
        let statuses = self.list(path, &[COMPUTE, ("statusOnly", "true")], timeout).await?;
        let views: HashMap<_, _> = statuses
            .iter()
            .map(|status| (status.text("id").to_lowercase(), status.at("properties.instanceView")))
            .collect();
        for vm in &mut vms {
            let view = views.get(&vm.text("id").to_lowercase());
            if let (Some(&view), Some(properties)) = (view, vm.get_mut("properties").and_then(Value::as_object_mut)) {
                properties.insert("instanceView".into(), view.clone());
            }
        }
        Ok(vms)
    }

    /// A list has only what its caller may read, with no mark of that.
    async fn is_shown_all(&self, id: &str, timeout: Duration) -> Result<bool, Failure> {
        let grants = self.grants(id, timeout).await?;
        Ok(ACTIONS.iter().all(|action| is_granted(&grants, action)))
    }

    /// What the login may do in the whole of it.
    pub async fn grants(&self, id: &str, timeout: Duration) -> Result<Vec<Value>, Failure> {
        let path = format!("/subscriptions/{id}/providers/Microsoft.Authorization/permissions");
        self.list(&path, &[("api-version", "2022-04-01")], timeout).await
    }
}

pub fn is_granted(grants: &[Value], action: &str) -> bool {
    let names = |patterns: &[Value]| {
        patterns.iter().any(|pattern| WildMatch::new_case_insensitive(pattern.text("")).matches(action))
    };
    grants.iter().any(|grant| names(grant.list("actions")) && !names(grant.list("notActions")))
}
