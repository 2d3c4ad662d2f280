//! A token from Keystone, and the catalog that comes with it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use formats::Lenient;
use ingest::live::{Failure, http, retry};
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::cloud::CloudConfig;

pub struct KeystoneLogin {
    /// Keystone's own, up to its version.
    pub url: String,
    pub token: String,
    pub answer: Value,
    pub http: reqwest::Client,
    cloud: CloudConfig,
}

struct Endpoint<'a> {
    service: &'a str,
    region: &'a str,
    url: &'a str,
}

impl KeystoneLogin {
    pub async fn new(cloud: CloudConfig, timeout: Duration) -> Result<Self, Failure> {
        let url = format!("{}/v3", cloud.require("auth_url")?.trim_end_matches('/').trim_end_matches("/v3"));
        let http = http::client(cloud.get("cacert").map(AsRef::as_ref))?;
        let request = json!({"auth": cloud.credentials()?});
        let reply = retry(timeout, || async {
            match http::send(http.post(format!("{url}/auth/tokens")).json(&request)).await? {
                reply if reply.status.is_success() => Ok(reply),
                reply if reply.status == StatusCode::UNAUTHORIZED => {
                    Err(Failure::permanent("Keystone does not accept the login"))
                }
                // Its errors can quote the request.
                reply => Err(reply.failure("").of("Keystone")),
            }
        });
        let reply = reply.await?;
        let token = reply.header("x-subject-token").unwrap_or_default().into();
        Ok(Self { url, token, answer: reply.json()?, http, cloud })
    }

    /// Those that have a Nova.
    pub fn regions(&self) -> BTreeSet<&str> {
        self.catalog().filter(|endpoint| endpoint.service == "compute").map(|endpoint| endpoint.region).collect()
    }

    /// The region that is named, else the login's, else the only one; and its endpoints by type.
    pub fn endpoints(&self, named: Option<&str>) -> Result<(String, BTreeMap<String, String>), Failure> {
        let (regions, interface) = (self.regions(), self.interface());
        let only = regions.first().copied().filter(|_| regions.len() == 1);
        let chosen = named.or(self.cloud.get("region_name")).or(only);
        let Some(region) = chosen.filter(|region| regions.contains(region)) else {
            return Err(Failure::permanent(format!(
                "set `all_regions`, or set `region` to one that has a {interface} endpoint for Nova: {regions:?}"
            )));
        };
        let own = self.catalog().filter(|endpoint| endpoint.region == region);
        let own = own.map(|endpoint| (endpoint.service.into(), endpoint.url.trim_end_matches('/').into()));
        Ok((region.into(), own.collect()))
    }

    fn interface(&self) -> &str {
        self.cloud.get("interface").unwrap_or("public").trim_end_matches("URL")
    }

    fn catalog(&self) -> impl Iterator<Item = Endpoint<'_>> {
        self.answer.list("token.catalog").iter().flat_map(|service| {
            let own = service.list("endpoints").iter().filter(|entry| entry.text("interface") == self.interface());
            own.map(|entry| Endpoint {
                service: service.text("type"),
                region: entry.first_text(&["region_id", "region"]),
                url: entry.text("url"),
            })
        })
    }
}
