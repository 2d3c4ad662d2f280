//! The built-in incidents, read by the same import as any file.

use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use api::ProcessRole;
use app::{ImportParams, Location, Service, Settings, When};
use clap::Parser;
use cost::Prices;
use engine::Policy;
use formats::File;
use include_dir::{Dir, include_dir};
use ingest::Input;
use model::Team;
use serde::Deserialize;
use store::{Configured, Duty};

use crate::cli::{Import, Listen};
use crate::client::{Call, Client};
use crate::config::{Config, default_address};
use crate::output::{Printer, tell_lines};
use crate::serve;

static INCIDENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../tests/incidents");

/// The account in which every incident is told.
const ACCOUNT: &str = "011122223333";

/// A line of `demo.json`.
#[derive(Deserialize)]
struct Story {
    incident: String,
    /// Its own account or MAAS site, so that its complete listings end nothing of another story's.
    account: Option<String>,
    site: Option<String>,
    /// A time at which its finding is open.
    until: When,
}

/// `demo.toml`.
#[derive(Deserialize)]
struct Fleet {
    team: Vec<Team>,
    prices: Prices,
}

#[derive(Deserialize)]
struct Incident {
    imports: Vec<IncidentImport>,
}

#[derive(Deserialize)]
struct IncidentImport {
    file: String,
    args: Vec<String>,
}

pub async fn run(config: &Config, listen: Option<&Listen>) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("vmledger-demo-").tempdir()?;
    // The stories are years apart, and nobody will read their sources again.
    let Fleet { team, prices } = toml::from_str(text("demo.toml")?)?;
    let policy = Configured { file: None, policy: Some(Policy { teams: team, ..Policy::default() }) };
    let settings = Settings { stale_after: Duration::MAX, policy, prices, ..Settings::default() };
    let service = Arc::new(Service::open(Location::Embedded(folder.path().into()), settings, Duty::Import).await?);
    for story in serde_json::from_str::<Vec<Story>>(text("demo.json")?)? {
        load(&service, &story).await?;
    }
    let leaks = Client::local(service.clone()).leaks(Call::get(&["leaks"])).await?;
    Printer::new(config.output, When::now().0).print(&leaks)?;

    let Some(listen) = listen else {
        service.close().await;
        return Ok(());
    };
    let listener = match (config.listen(listen), default_address()) {
        (Some(chosen), _) => serve::bind(chosen, &[]).await?,
        (None, usual) => match serve::bind(usual, &[]).await {
            Ok(listener) => listener,
            Err(_) => serve::bind((usual.ip(), 0).into(), &[]).await?,
        },
    };
    let address = listener.local_addr()?;
    let announcement = format!(
        "\nThese incidents are made up. Look at them at http://{address}/ until you press Ctrl-C.\n\
         To explore them from another terminal: export VMLEDGER_SERVER=http://{address}"
    );
    serve::start_logging();
    let post = serve::Post {
        listener,
        tls: None,
        limits: config.http,
        roles: &[ProcessRole::Ingest, ProcessRole::Api],
        tokens: Vec::new(),
        sources: &[],
    };
    serve::until_stopped(service, post, || tell_lines(&announcement)).await
}

async fn load(service: &Service, story: &Story) -> anyhow::Result<()> {
    let incident: Incident = serde_json::from_str(text(&format!("{}/incident.json", story.incident))?)?;
    for IncidentImport { file, args } in incident.imports {
        let params = Import::try_parse_from(["import".into(), file.clone()].into_iter().chain(args))?.params;
        let params = ImportParams::from(params);
        if params.observed_at.is_some_and(|at| at.0 > story.until.0) {
            continue;
        }
        let name = format!("{}/{file}", story.incident);
        let content = Box::new(Cursor::new(text(&name)?.replace(ACCOUNT, story.account.as_deref().unwrap_or(ACCOUNT))));
        let input = Input::Stream { file: File { name: name.clone(), modified: story.until.0 }, content };
        let report = service
            .import(
                vec![input],
                &ImportParams { to: Some(story.until), site: story.site.clone(), ..params },
                true,
                Default::default(),
            )
            .await?;
        ensure!(report.errors.is_empty(), "the built-in {name} was refused");
    }
    Ok(())
}

fn text(path: &str) -> anyhow::Result<&'static str> {
    INCIDENTS.get_file(path).and_then(|file| file.contents_utf8()).with_context(|| format!("{path} is not built in"))
}
