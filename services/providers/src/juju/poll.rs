//! Juju, through its own command.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options};
use ingest::live::{Connector, Failure, PollContext, Poller, PollerSpec, Side, SourceType, answer, retry};
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::parse;
use crate::environment::{in_home, variable};

pub const TYPES: &[SourceType] = &[SourceType::polled::<JujuSettings>("juju")];

pub fn has_login() -> bool {
    let shared = variable("XDG_DATA_HOME").map_or_else(|| in_home(".local/share"), PathBuf::from);
    let folder = variable("JUJU_DATA").map_or_else(|| shared.join("juju"), PathBuf::from);
    folder.join("accounts.yaml").exists()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct JujuSettings {
    controller: Option<String>,
    site: Option<String>,
}

impl Connector for JujuSettings {
    fn pollers(&self, _: &Path) -> Vec<PollerSpec> {
        vec![PollerSpec::new("models", Side::Claims, self.clone())]
    }
}

#[async_trait]
impl Poller for JujuSettings {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let controller: Vec<String> = self.controller.iter().map(|name| format!("--controller={name}")).collect();
        let controller: Vec<&str> = controller.iter().map(String::as_str).collect();
        let user = answer::json(&run(&[&["show-user"], &*controller].concat(), context.timeout).await?)?;
        let mut listing = context.listing("juju models", parse::MODELS, self.options(context));
        let page = run(&[&["models", "--all"], &*controller].concat(), context.timeout).await?;
        let models = answer::json(&page)?;
        // Anyone else is shown their own, with no sign of that.
        if user.text("access") != "superuser" {
            context.warning = Some("the user is no superuser, so a deleted model goes unnoticed".into());
            listing.cut_short();
        }
        let models = models.list("models");
        if !models.is_empty() {
            context.add(&mut listing, page).await?;
            context.finish(listing).await?;
        }
        for model in models.iter().filter(|model| model.text("model-type") != "caas") {
            let has_namesake =
                models.iter().filter(|other| other.at("short-name") == model.at("short-name")).count() > 1;
            if let Err(failure) = self.read_status(model, has_namesake, context).await {
                context.complain(failure.of(&format!("model {}", model.text("name"))));
            }
        }
        Ok(())
    }
}

impl JujuSettings {
    fn options(&self, context: &PollContext) -> Options {
        Options { site: self.site.clone(), ..context.options() }
    }

    async fn read_status(&self, model: &Value, has_namesake: bool, context: &mut PollContext) -> Result<(), Failure> {
        let (controller, name) =
            (self.controller.as_deref().unwrap_or(model.text("controller-name")), model.text("name"));
        let site = self.site.as_ref().map(|site| format!("{site}/")).unwrap_or_default();
        let scope = has_namesake.then(|| format!("juju:{site}{controller}/{name}"));
        let mut listing = context.listing("juju status", parse::STATUS, Options { scope, ..self.options(context) });
        let page = run(&["status", &format!("--model={controller}:{name}")], context.timeout).await?;
        context.add(&mut listing, page).await?;
        context.finish(listing).await
    }
}

async fn run(arguments: &[&str], timeout: Duration) -> Result<Vec<u8>, Failure> {
    let running = || async {
        let mut command = Command::new("juju");
        command.args(arguments).arg("--format=json").stdin(Stdio::null()).kill_on_drop(true);
        let output = output_of(command).await?;
        // It can print an error, then a part of the answer, and still succeed.
        let said = String::from_utf8_lossy(&output.stderr);
        let is_harmless =
            |line: &str| line.is_empty() || line.ends_with("is empty.") || line.to_uppercase().starts_with("WARNING");
        match said.lines().map(str::trim).rfind(|line| !is_harmless(line)) {
            None if output.status.success() => Ok(output.stdout),
            complaint => {
                let error = said.lines().find(|line| line.starts_with("ERROR")).or(complaint).map(Failure::quote);
                Err(Failure::permanent(error.map_or_else(|| output.status.to_string(), String::from)))
            }
        }
    };
    retry(timeout, running).await.map_err(|failure| failure.of(&format!("`juju {}`", arguments[0])))
}

async fn output_of(mut command: Command) -> Result<Output, Failure> {
    let broken = |cause| Failure::permanent(format!("cannot run it: {cause}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(broken)?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.ok_or_else(|| Failure::permanent("cannot read its output"))?;
    let (stdout, stderr) = tokio::try_join!(answer::read(stdout, broken), answer::read(stderr, broken))?;
    Ok(Output { status: child.wait().await.map_err(broken)?, stdout, stderr })
}
