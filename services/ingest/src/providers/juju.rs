//! Juju, through its own command.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options, Parser};
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::{in_home, variable};
use crate::live::{Connector, Failure, Part, Poller, Provider, Side, SourceType, Turn, answer, patiently};

pub const PROVIDER: Provider = Provider {
    types: &[SourceType::polled::<Juju>("juju")],
    has_login: || {
        let shared = variable("XDG_DATA_HOME").map_or_else(|| in_home(".local/share"), PathBuf::from);
        let folder = variable("JUJU_DATA").map_or_else(|| shared.join("juju"), PathBuf::from);
        folder.join("accounts.yaml").exists()
    },
    policy: None,
};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Juju {
    controller: Option<String>,
    site: Option<String>,
}

impl Connector for Juju {
    fn pollers(&self, _: &Path) -> Vec<Part> {
        vec![Part::new("models", Side::Claims, self.clone())]
    }
}

#[async_trait]
impl Poller for Juju {
    async fn poll(&mut self, turn: &mut Turn) -> Result<(), Failure> {
        let controller: Vec<String> = self.controller.iter().map(|name| format!("--controller={name}")).collect();
        let controller: Vec<&str> = controller.iter().map(String::as_str).collect();
        let user = answer::json(&run(&[&["show-user"], &*controller].concat(), turn.timeout).await?)?;
        let mut listing = turn.listing("juju models", Parser::JujuModels, self.options(turn));
        let page = run(&[&["models", "--all"], &*controller].concat(), turn.timeout).await?;
        let models = answer::json(&page)?;
        // Anyone else is shown their own, with no mark of that.
        if user.text("access") != "superuser" {
            turn.warning = Some("the user is no superuser, so a deleted model goes unnoticed".into());
            listing.cut_short();
        }
        let models = models.list("models");
        if !models.is_empty() {
            turn.add(&mut listing, page).await?;
            turn.finish(listing).await?;
        }
        for model in models.iter().filter(|model| model.text("model-type") != "caas") {
            let has_namesake =
                models.iter().filter(|other| other.at("short-name") == model.at("short-name")).count() > 1;
            if let Err(failure) = self.read_status(model, has_namesake, turn).await {
                turn.complain(failure.of(&format!("model {}", model.text("name"))));
            }
        }
        Ok(())
    }
}

impl Juju {
    fn options(&self, turn: &Turn) -> Options {
        Options { site: self.site.clone(), ..turn.options() }
    }

    async fn read_status(&self, model: &Value, has_namesake: bool, turn: &mut Turn) -> Result<(), Failure> {
        let (controller, name) =
            (self.controller.as_deref().unwrap_or(model.text("controller-name")), model.text("name"));
        let site = self.site.as_ref().map(|site| format!("{site}/")).unwrap_or_default();
        let scope = has_namesake.then(|| format!("juju:{site}{controller}/{name}"));
        let mut listing = turn.listing("juju status", Parser::JujuStatus, Options { scope, ..self.options(turn) });
        let page = run(&["status", &format!("--model={controller}:{name}")], turn.timeout).await?;
        turn.add(&mut listing, page).await?;
        turn.finish(listing).await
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
                Err(Failure::lasting(error.map_or_else(|| output.status.to_string(), String::from)))
            }
        }
    };
    patiently(timeout, running).await.map_err(|failure| failure.of(&format!("`juju {}`", arguments[0])))
}

async fn output_of(mut command: Command) -> Result<Output, Failure> {
    let broken = |cause| Failure::lasting(format!("cannot run it: {cause}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(broken)?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.ok_or_else(|| Failure::lasting("cannot read its output"))?;
    let (stdout, stderr) = tokio::try_join!(answer::read(stdout, broken), answer::read(stderr, broken))?;
    Ok(Output { status: child.wait().await.map_err(broken)?, stdout, stderr })
}
