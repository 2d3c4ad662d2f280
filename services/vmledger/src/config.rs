//! A setting comes from its flag, else from the environment, else from the configuration file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use api::Settings;
use etcetera::BaseStrategy;
use formats::Limits;
use ledger::{Grace, OwnerRule, Policy, Team};
use serde::Deserialize;

use crate::cli::{Global, Listen};
use crate::output::Format;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(alias = "data-dir")]
    data_dir: Option<PathBuf>,
    server: Option<String>,
    output: Option<Format>,
    listen: Option<SocketAddr>,
    #[serde(with = "humantime_serde", alias = "stale-after")]
    stale_after: Option<Duration>,
    limits: Limits,
    grace: Grace,
    team: Vec<Team>,
    owner: Vec<OwnerRule>,
}

pub struct Config {
    pub server: Option<String>,
    pub output: Format,
    pub settings: Settings,
    data_dir: Option<PathBuf>,
    listen: Option<SocketAddr>,
}

impl Config {
    pub fn load(global: Global) -> anyhow::Result<Self> {
        let file = match &global.config {
            Some(path) => read(path).with_context(|| format!("cannot use the configuration in {}", path.display()))?,
            None => File::default(),
        };
        let policy = Policy { grace: file.grace, teams: file.team, owners: file.owner };
        if let Some(rule) = policy.catch_all_rule() {
            bail!("the owner rule {rule:?} has an empty entry in `match`, which would take in every VM");
        }
        if file.limits.nesting > Limits::DEEPEST_NESTING {
            bail!("`nesting` under [limits] can be at most {}", Limits::DEEPEST_NESTING);
        }
        Ok(Self {
            server: global.server.or(file.server).filter(|url| !url.is_empty()),
            output: global.output.or(file.output).unwrap_or(Format::Table),
            settings: Settings {
                policy,
                stale_after: file.stale_after.unwrap_or(Settings::default().stale_after),
                limits: file.limits,
            },
            data_dir: global.data_dir.or(file.data_dir),
            listen: file.listen,
        })
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        match &self.data_dir {
            Some(folder) => Ok(folder.clone()),
            None => Ok(etcetera::choose_base_strategy()
                .context("you have no home folder; give --data-dir")?
                .data_dir()
                .join("vmledger")),
        }
    }

    /// The address that the user chose, if any.
    pub fn listen(&self, flag: &Listen) -> Option<SocketAddr> {
        flag.listen.or(self.listen)
    }
}

pub fn default_address() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 8470).into()
}

/// A relative `data_dir` is beside the file, wherever the command runs.
fn read(path: &Path) -> anyhow::Result<File> {
    let text = std::fs::read_to_string(path)?;
    let file: File = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let line =
            error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        anyhow::anyhow!("line {line}: {}", error.message())
    })?;
    Ok(File { data_dir: file.data_dir.map(|folder| path.parent().unwrap_or(Path::new("")).join(folder)), ..file })
}
