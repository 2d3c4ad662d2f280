//! A cluster's VMs, and its nodes' tasks.

mod tasks;
mod vms;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use formats::Options;
use ingest::live::http::{self, Reply};
use ingest::live::{Connector, Failure, PollContext, PollerSpec, Secret, Side, SourceType, retry};
use reqwest::StatusCode;
use reqwest::header::AUTHORIZATION;
use serde::Deserialize;
use serde_json::Value;

use super::{NAME, SITES};

pub const TYPES: &[SourceType] = &[SourceType::polled::<ProxmoxSettings>(NAME)];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProxmoxSettings {
    url: String,
    #[serde(deserialize_with = "Secret::located")]
    token: Secret,
    ca_file: Option<PathBuf>,
    site: Option<String>,
}

impl ProxmoxSettings {
    fn scope(&self) -> String {
        SITES.scope(self.site.as_deref().unwrap_or_default())
    }
}

impl Connector for ProxmoxSettings {
    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        let client = Arc::new(Client { settings: self.clone(), folder: folder.into(), http: Default::default() });
        vec![
            PollerSpec::new("vms", Side::Vms, vms::Vms(client.clone())),
            PollerSpec::new("tasks", Side::History, tasks::Tasks(client)),
        ]
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        Some((self.scope(), "site"))
    }
}

struct Client {
    settings: ProxmoxSettings,
    folder: PathBuf,
    http: tokio::sync::OnceCell<reqwest::Client>,
}

impl Client {
    fn options(&self, context: &PollContext) -> Options {
        Options { site: self.settings.site.clone(), ..context.options() }
    }

    /// One try, whatever its status.
    async fn ask(&self, path: &str, timeout: Duration) -> Result<Reply, Failure> {
        let ca_file = self.settings.ca_file.as_ref().map(|path| self.folder.join(path));
        let http = self.http.get_or_try_init(|| async { http::client(ca_file.as_deref()) }).await?;
        let url =
            format!("{}/api2/json/{path}", self.settings.url.trim_end_matches('/').trim_end_matches("/api2/json"));
        let token = format!("PVEAPIToken={}", self.settings.token.read(&self.folder)?.trim());
        http::send(http.get(url).header(AUTHORIZATION, token).timeout(timeout)).await
    }

    /// The `data` of a good answer.
    async fn get(&self, path: &str, timeout: Duration) -> Result<Value, Failure> {
        let attempt = || async {
            let reply = self.ask(path, timeout).await?;
            match reply.status {
                StatusCode::OK => reply.json(),
                StatusCode::UNAUTHORIZED => {
                    Err(Failure::permanent("Proxmox does not accept the token; it is like USER@REALM!NAME=SECRET"))
                }
                _ => Err(reply.failure("")),
            }
        };
        let data = retry(timeout, attempt).await?.get_mut("data").map(Value::take);
        data.ok_or_else(|| Failure::permanent("no Proxmox is there; `url` is like https://HOST:8006"))
    }

    async fn list(&self, path: &str, timeout: Duration) -> Result<Vec<Value>, Failure> {
        match self.get(path, timeout).await? {
            Value::Array(records) => Ok(records),
            _ => Err(Failure::permanent(format!("its answer to {path} is no list"))),
        }
    }

    /// Whether the token has a privilege on a path, and so by default on all below it.
    async fn may(&self, privilege: &str, path: &str, timeout: Duration) -> Result<bool, Failure> {
        Ok(self.get(&format!("access/permissions?path={path}"), timeout).await?[path][privilege] == 1)
    }
}
