//! The built-in incidents, read by the same import as any file.

mod story;

use std::sync::Arc;
use std::time::Duration;

use api::ProcessRole;
use app::{Location, Service, Settings, When};
use cost::Prices;
use engine::Policy;
use model::Team;
use serde::Deserialize;
use store::{Configured, Duty};

use crate::cli::Listen;
use crate::client::{Call, Client};
use crate::config::{Config, default_address};
use crate::output::{Printer, tell_lines};
use crate::serve;
use story::{Story, text};

/// Well within the age at which `plan` withholds its commands.
const READ_AGAIN_EVERY: Duration = Duration::from_mins(4);

/// `demo.toml`.
#[derive(Deserialize)]
struct Fleet {
    team: Vec<Team>,
    prices: Prices,
}

pub async fn run(config: &Config, listen: Option<&Listen>, original_dates: bool) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("vmledger-demo-").tempdir()?;
    let Fleet { team, prices } = toml::from_str(text("demo.toml")?)?;
    let policy = Configured { file: None, policy: Some(Policy { teams: team, ..Policy::default() }) };
    // A source is read again only if nothing in it has changed since its story ended.
    let settings = Settings { stale_after: Duration::MAX, policy, prices, ..Settings::default() };
    let service = Arc::new(Service::open(Location::Embedded(folder.path().into()), settings, Duty::Import).await?);
    let stories = Story::all(original_dates)?;
    for story in &stories {
        story.tell(&service).await?;
    }
    let recent = if original_dates { &[] } else { &stories[..] };
    read_again(&service, recent).await?;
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
    tokio::select! {
        outcome = serve::until_stopped(service.clone(), post, || tell_lines(&announcement)) => outcome,
        outcome = keep_reading(&service, recent) => outcome,
    }
}

async fn keep_reading(service: &Service, stories: &[Story]) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(READ_AGAIN_EVERY).await;
        read_again(service, stories).await?;
    }
}

async fn read_again(service: &Service, stories: &[Story]) -> anyhow::Result<()> {
    for story in stories {
        story.read_again(service).await?;
    }
    Ok(())
}
