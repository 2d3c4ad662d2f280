//! The list of VMs. Proxmox leaves out, without a word, those that the token may not see.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options};
use futures::StreamExt;
use ingest::live::{Failure, PollContext, Poller};
use model::listing::{Series, VMS};
use model::{Scope, Subject, VmId};
use reqwest::StatusCode;
use serde_json::Value;

use super::Client;
use crate::proxmox::parse::{self, FIRMWARE};

const CALLS_AT_ONCE: usize = 4;

pub struct Vms(pub(super) Arc<Client>);

#[async_trait]
impl Poller for Vms {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let (scope, timeout) = (self.0.settings.scope(), context.timeout);
        let options = Options { scope: Some(scope.clone()), kinds: vec![VMS.into()], ..self.0.options(context) };
        let mut listing = context.listing("vms", parse::ANSWERS, options);
        let rows = self.0.list("cluster/resources?type=vm", timeout).await?;
        if let Some(problem) = self.blind_spot(&Scope::new(scope), &rows, context).await? {
            context.complain(problem);
            listing.cut_short();
        }
        let rows = futures::stream::iter(rows).map(|row| self.with_firmware(row, timeout)).buffered(CALLS_AT_ONCE);
        let rows = Value::Array(rows.collect().await);
        context.add(&mut listing, rows.to_string().into()).await?;
        context.finish(listing).await
    }
}

impl Vms {
    /// The list of permissions does not show a `NoAccess` on one VM, so each that has left is asked for by its VMID.
    async fn blind_spot(
        &self,
        scope: &Scope,
        rows: &[Value],
        context: &PollContext,
    ) -> Result<Option<String>, Failure> {
        if !self.0.may("VM.Audit", "/vms", context.timeout).await? {
            return Ok(Some("the token lacks VM.Audit on all of /vms, so Proxmox may hide VMs".into()));
        }
        let listed: BTreeSet<String> = rows.iter().map(|row| row.scalar("vmid")).collect();
        let before = context.last_members(&Series::complete(scope, VMS)).await?;
        for vmid in before.keys().filter_map(Subject::vm).map(VmId::last_part).filter(|&vmid| !listed.contains(vmid)) {
            let reply = self.0.ask(&format!("cluster/nextid?vmid={vmid}"), context.timeout).await?;
            match reply.status {
                StatusCode::OK => {}
                StatusCode::BAD_REQUEST => {
                    return Ok(Some(format!("VM {vmid} exists, and Proxmox hides it from the token")));
                }
                _ => return Err(reply.failure("")),
            }
        }
        Ok(None)
    }

    /// Nothing else of its configuration is kept, since that has passwords. A VM that is moving or going has none to read.
    async fn with_firmware(&self, mut row: Value, timeout: Duration) -> Value {
        if parse::is_vm(&row) && row["status"] != "unknown" {
            let path = format!("nodes/{}/qemu/{}/config?current=1", row.scalar("node"), row.scalar("vmid"));
            if let Ok(config) = self.0.ask(&path, timeout).await.and_then(|reply| reply.json()) {
                row[FIRMWARE] = config["data"][FIRMWARE].clone();
            }
        }
        row
    }
}
