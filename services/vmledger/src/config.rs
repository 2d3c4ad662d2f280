//! A setting comes from its flag, else from the environment, else from the configuration file.

use std::collections::{BTreeMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use api::{ProcessRole, Token, TokenScope};
use app::{Location, Settings};
use cost::Prices;
use engine::{GracePolicy, Policy, UserRule};
use etcetera::BaseStrategy;
use formats::Limits;
use ingest::live::{Secret, Source};
use log::kafka::{self, TopicSettings};
use model::{KeepRule, OwnerRule, Team};
use providers::ConfiguredSource;
use serde::Deserialize;
use store::Configured;

use crate::cli::{Global, Listen, Tls};
use crate::connections::HttpLimits;
use crate::output::OutputFormat;

/// Anything shorter could be guessed.
const SHORTEST_TOKEN: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    #[serde(alias = "data-dir")]
    data_dir: Option<PathBuf>,
    server: Option<String>,
    kafka: Option<String>,
    #[serde(alias = "database-url")]
    database_url: Option<Property>,
    output: Option<OutputFormat>,
    listen: Option<SocketAddr>,
    #[serde(alias = "tls-cert")]
    tls_cert: Option<PathBuf>,
    #[serde(alias = "tls-key")]
    tls_key: Option<PathBuf>,
    role: Vec<ProcessRole>,
    #[serde(with = "humantime_serde", alias = "stale-after")]
    stale_after: Option<Duration>,
    topic: TopicSettings,
    kafka_properties: BTreeMap<String, Property>,
    source: Vec<ConfiguredSource>,
    token: Vec<TokenEntry>,
    limits: Limits,
    http: HttpLimits,
    grace: Option<GracePolicy>,
    team: Vec<Team>,
    #[serde(alias = "team-tag")]
    team_tag: Option<String>,
    owner: Vec<OwnerRule>,
    keep: Vec<KeepRule>,
    rule: Vec<UserRule>,
    prices: Prices,
    notify: Vec<notify::Destination>,
    #[serde(alias = "public-url")]
    public_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a value, or where a secret is; a name with dots in it needs quotes")]
enum Property {
    Text(String),
    Number(i64),
    Switch(bool),
    Secret(Secret),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenEntry {
    name: String,
    scopes: Vec<TokenScope>,
    source: Option<String>,
    env: Option<String>,
    file: Option<PathBuf>,
}

pub struct Config {
    pub server: Option<String>,
    pub output: OutputFormat,
    pub settings: Settings,
    pub http: HttpLimits,
    global: Global,
    file: ConfigFile,
    /// Where the file's relative paths start, wherever the command runs.
    folder: PathBuf,
}

impl Config {
    pub fn load(global: Global) -> anyhow::Result<Self> {
        let path = global.config.clone().or_else(usual_file);
        let file = match &path {
            Some(path) => read(path).with_context(|| format!("cannot use the configuration in {}", path.display()))?,
            None => ConfigFile::default(),
        };
        let policy = file.policy();
        if let Some(rule) = file.owner.iter().find(|rule| rule.fits_everything()).map(|rule| &rule.name) {
            bail!("the owner rule {rule:?} has an empty entry in `match`, which would take in every VM");
        }
        if let Some(reason) = file.keep.iter().find(|rule| rule.fits_everything()).map(|rule| &rule.reason) {
            bail!("the [[keep]] for {reason:?} has an empty entry in `match`, which would keep every VM");
        }
        let mut names = HashSet::new();
        if let Some(rule) = file.rule.iter().find(|rule| rule.name.trim().is_empty() || !names.insert(&rule.name)) {
            bail!("the [[rule]] {:?} needs a `name` of its own", rule.name);
        }
        if file.limits.nesting > Limits::DEEPEST_NESTING {
            bail!("`nesting` under [limits] can be at most {}", Limits::DEEPEST_NESTING);
        }
        let absolute = path.as_ref().map(std::path::absolute).transpose()?;
        let policy = Configured { file: absolute.map(|path| path.display().to_string()), policy };
        let folder = path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).to_owned();
        let sources: Vec<Source> =
            file.source.iter().map(|ConfiguredSource(source)| source.clone().within(&folder)).collect();
        Source::check_distinct(&sources)?;
        let mut notify = file.notify.clone();
        notify::Destination::prepare(&mut notify, &folder).map_err(anyhow::Error::msg)?;
        let stale_after = file.stale_after.unwrap_or(Settings::default().stale_after);
        Ok(Self {
            server: global.server.clone().or(file.server.clone()).filter(|url| !url.is_empty()),
            output: global.output.or(file.output).unwrap_or(OutputFormat::Table),
            settings: Settings {
                policy,
                stale_after,
                limits: file.limits,
                sources,
                prices: file.prices.clone(),
                notify,
                public_url: file.public_url.clone(),
            },
            http: file.http,
            folder,
            global,
            file,
        })
    }

    pub fn location(&self) -> anyhow::Result<Location> {
        let (Global { data_dir, kafka, database_url, topic, .. }, file) = (&self.global, &self.file);
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        if let Some(folder) = data_dir {
            ensure!(given(kafka).is_none(), "--data-dir and --kafka each choose a ledger; give one of them");
            return Ok(Location::Embedded(folder.clone()));
        }
        let in_file = || file.database_url.as_ref().map(|url| self.value("database_url", url)).transpose();
        match (given(kafka).or(given(&file.kafka)), given(database_url).map_or_else(in_file, |url| Ok(Some(url)))?) {
            (Some(brokers), Some(database_url)) => {
                let mut kafka =
                    kafka::KafkaSettings { brokers, topic: file.topic.clone(), properties: BTreeMap::new() };
                kafka.topic.name = given(topic).unwrap_or(kafka.topic.name);
                for (name, property) in &file.kafka_properties {
                    kafka.properties.insert(name.clone(), self.value(name, property)?);
                }
                Ok(Location::Cluster { kafka, database_url })
            }
            (None, None) => Ok(Location::Embedded(match &file.data_dir {
                Some(folder) => self.folder.join(folder),
                None => usual_data_dir()?,
            })),
            _ => bail!("cluster mode needs both --kafka and --database-url"),
        }
    }

    /// The address that the user chose, if any.
    pub fn listen(&self, flag: &Listen) -> Option<SocketAddr> {
        flag.listen.or(self.file.listen)
    }

    /// The files of the certificate and its key, if the service is to speak TLS.
    pub fn tls(&self, flags: &Tls) -> anyhow::Result<Option<[PathBuf; 2]>> {
        let chosen = |flag: &Option<PathBuf>, key: &Option<PathBuf>| {
            flag.clone().or_else(|| Some(self.folder.join(key.as_ref()?)))
        };
        match (chosen(&flags.tls_cert, &self.file.tls_cert), chosen(&flags.tls_key, &self.file.tls_key)) {
            (Some(certificate), Some(key)) => Ok(Some([certificate, key])),
            (None, None) => Ok(None),
            _ => bail!("TLS needs both --tls-cert and --tls-key"),
        }
    }

    pub fn roles<'a>(&'a self, flag: &'a [ProcessRole]) -> &'a [ProcessRole] {
        let chosen = [flag, &self.file.role].into_iter().find(|roles| !roles.is_empty());
        chosen.unwrap_or(&[ProcessRole::Ingest, ProcessRole::Project, ProcessRole::Api])
    }

    pub fn tokens(&self) -> anyhow::Result<Vec<Token>> {
        let mut secrets = HashSet::new();
        let mut token = |TokenEntry { name, scopes, source, env, file }: &TokenEntry| {
            let secret = Secret { env: env.clone(), file: file.clone() }.read(&self.folder)?;
            ensure!(secret.trim().len() >= SHORTEST_TOKEN, "it must have at least {SHORTEST_TOKEN} characters");
            ensure!(secrets.insert(secret.trim().to_owned()), "another token has the same secret");
            ensure!(
                source.is_none() || scopes == &[TokenScope::Ingest],
                "with a `source`, its only scope must be `ingest`"
            );
            Ok(Token::new(name.clone(), scopes.clone(), source.clone(), secret.trim()))
        };
        self.file
            .token
            .iter()
            .map(|entry| token(entry).with_context(|| format!("cannot use the token {:?}", entry.name)))
            .collect()
    }

    fn value(&self, name: &str, property: &Property) -> anyhow::Result<String> {
        let is_secret = ["password", "secret", "key.pem"].iter().any(|ending| name.ends_with(ending));
        Ok(match property {
            Property::Secret(secret) => secret.read(&self.folder).with_context(|| format!("cannot use `{name}`"))?,
            _ if is_secret => bail!(r#"`{name}` is a secret; give it as {{ env = "NAME" }} or {{ file = "PATH" }}"#),
            Property::Text(text) => text.clone(),
            Property::Number(number) => number.to_string(),
            Property::Switch(switch) => switch.to_string(),
        })
    }
}

impl ConfigFile {
    fn policy(&self) -> Option<Policy> {
        let required_holders: Vec<_> =
            self.source.iter().filter_map(|ConfiguredSource(source)| source.required_holder()).collect();
        let is_stated = self.grace.is_some()
            || !required_holders.is_empty()
            || !self.team.is_empty()
            || self.team_tag.is_some()
            || !self.owner.is_empty()
            || !self.keep.is_empty()
            || !self.rule.is_empty();
        is_stated.then(|| Policy {
            grace: self.grace.clone().unwrap_or_default(),
            teams: self.team.clone(),
            team_tag: self.team_tag.clone().unwrap_or(Policy::default().team_tag),
            owners: self.owner.clone(),
            keep: self.keep.clone(),
            rules: self.rule.clone(),
            required_holders,
        })
    }
}

/// The one in the user's configuration folder, if there is one.
fn usual_file() -> Option<PathBuf> {
    let path = etcetera::choose_base_strategy().ok()?.config_dir().join("vmledger/vmledger.toml");
    // A link that leads nowhere is an error, and not a reason to go on without it.
    path.symlink_metadata().is_ok().then_some(path)
}

pub fn default_address() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 8470).into()
}

fn usual_data_dir() -> anyhow::Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("you have no home folder; give --data-dir")?;
    Ok(folders.data_dir().join("vmledger"))
}

fn read(path: &Path) -> anyhow::Result<ConfigFile> {
    let text = std::fs::read_to_string(path)?;
    toml::from_str(&text).map_err(|error: toml::de::Error| {
        let line =
            error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        anyhow::anyhow!("line {line}: {}", error.message())
    })
}
