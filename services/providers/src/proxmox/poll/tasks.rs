//! Who made, started, stopped and destroyed each VM. Its checkpoint is when the last whole poll began, in seconds.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::Lenient;
use ingest::live::{Document, Failure, Mode, PollContext, Poller};
use ingest::now;
use serde_json::Value;

use super::Client;
use crate::proxmox::parse;

const HISTORY: Duration = Duration::from_hours(24);
/// Tasks are chosen by their start, and listed only once they have ended.
const OVERLAP: Duration = Duration::from_hours(1);
const PAGE: usize = 500;

pub struct Tasks(pub(super) Arc<Client>);

#[async_trait]
impl Poller for Tasks {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        if !self.0.may("Sys.Audit", "/nodes", context.timeout).await? {
            context.warning = Some("its tasks are left unread: the token lacks Sys.Audit on /nodes".into());
            return Ok(());
        }
        let began = now().millis().unsigned_abs() / 1000;
        let since = match (context.history, context.checkpoint.parse::<u64>()) {
            (None, Ok(reached)) => reached.saturating_sub(OVERLAP.as_secs()),
            (history, _) => began.saturating_sub(history.unwrap_or(HISTORY).as_secs()),
        };
        context.rereads = true;
        let nodes = self.0.list("nodes", context.timeout).await?;
        let is_online = |node: &&Value| node["status"] == "online";
        for node in nodes.iter().filter(is_online) {
            self.read_node(&node.scalar("node"), since, context).await?;
        }
        // A node that is down runs no tasks, so it keeps back only those since the last poll.
        context.checkpoint = began.to_string();
        Ok(())
    }
}

impl Tasks {
    async fn read_node(&self, node: &str, since: u64, context: &mut PollContext) -> Result<(), Failure> {
        for start in (0..).step_by(PAGE) {
            let tasks = self
                .0
                .list(&format!("nodes/{node}/tasks?since={since}&start={start}&limit={PAGE}"), context.timeout)
                .await?;
            let is_last = tasks.len() < PAGE || context.mode == Mode::Trial;
            if !tasks.is_empty() {
                let page = Document::unnamed("tasks", Value::Array(tasks).to_string().into());
                context.take(vec![page], parse::ANSWERS, self.0.options(context)).await?;
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
