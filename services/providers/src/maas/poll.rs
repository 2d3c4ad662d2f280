//! The machines, and the event log.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::{Lenient, Options, UtcOffset};
use ingest::live::http::{self, Reply};
use ingest::live::{
    Connector, Document, Failure, Mode, PollContext, Poller, PollerSpec, Secret, Side, SourceType, retry,
};
use ingest::now;
use model::listing::VMS;
use reqwest::header::AUTHORIZATION;
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ids::SITES;
use super::parse;

pub const TYPES: &[SourceType] = &[SourceType::polled::<MaasSettings>("maas")];

/// How many ids a first poll goes back.
const HISTORY: u64 = 10_000;
/// An event can become visible after one with a higher id.
const OVERLAP: u64 = 100;
const FIRST_WITH_UTC: [u32; 2] = [3, 6];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct MaasSettings {
    url: String,
    #[serde(deserialize_with = "Secret::located")]
    api_key: Secret,
    ca_file: Option<PathBuf>,
    site: Option<String>,
    utc_offset: Option<UtcOffset>,
}

impl Connector for MaasSettings {
    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        let maas = Arc::new(MaasClient { settings: self.clone(), folder: folder.into(), http: Default::default() });
        vec![
            PollerSpec::new("machines", Side::Vms, Machines(maas.clone())),
            PollerSpec::new("events", Side::History, EventPoller(maas)),
        ]
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        Some((self.scope(), "site"))
    }
}

impl MaasSettings {
    fn scope(&self) -> String {
        SITES.scope(self.site.as_deref().unwrap_or_default())
    }
}

struct MaasClient {
    settings: MaasSettings,
    folder: PathBuf,
    http: tokio::sync::OnceCell<reqwest::Client>,
}

impl MaasClient {
    fn options(&self, context: &PollContext) -> Options {
        Options { site: self.settings.site.clone(), utc_offset: self.settings.utc_offset, ..context.options() }
    }

    async fn get(&self, path: &str, timeout: Duration) -> Result<Reply, Failure> {
        retry(timeout, || async { Reply::of(self.request(path).await?).await }).await
    }

    /// Returns once the headers of a good answer have come.
    async fn request(&self, path: &str) -> Result<Response, Failure> {
        let ca_file = self.settings.ca_file.as_ref().map(|path| self.folder.join(path));
        let http = self.http.get_or_try_init(|| async { http::client(ca_file.as_deref()) }).await?;
        let url = format!("{}/api/2.0/{path}", self.settings.url.trim_end_matches('/').trim_end_matches("/api/2.0"));
        let response = http::begin(http.get(&url).header(AUTHORIZATION, self.authorization()?)).await?;
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(Failure::permanent("MAAS does not accept the API key"))
            }
            StatusCode::NOT_FOUND => Err(Failure::permanent("no MAAS is there; `url` is like http://HOST:5240/MAAS")),
            // Its errors can quote the key.
            _ => Err(Reply::of(response).await?.failure("")),
        }
    }

    /// Whether its events' times are known to be in UTC. Up to 3.5 they are in the zone of its region controller.
    async fn uses_utc(&self, timeout: Duration) -> Result<bool, Failure> {
        let answer = self.get("version/", timeout).await?.json()?;
        let numbers =
            answer.text("version").split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse::<u32>().ok());
        Ok(numbers.ge(FIRST_WITH_UTC))
    }

    /// Each attempt needs its own nonce.
    fn authorization(&self) -> Result<String, Failure> {
        let key = self.settings.api_key.read(&self.folder)?;
        let [consumer, token, secret] = key.trim().split(':').collect::<Vec<_>>()[..] else {
            return Err(Failure::permanent("the API key must have three parts, joined by colons"));
        };
        let (nonce, time) = (uuid::Uuid::new_v4().simple(), now().millis() / 1000);
        Ok(format!(
            r#"OAuth oauth_version="1.0", oauth_signature_method="PLAINTEXT", oauth_consumer_key="{consumer}", oauth_token="{token}", oauth_signature="%26{secret}", oauth_nonce="{nonce}", oauth_timestamp="{time}""#
        ))
    }
}

struct Machines(Arc<MaasClient>);

#[async_trait]
impl Poller for Machines {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let user = self.0.get("users/?op=whoami", context.timeout).await?.json()?;
        let scope = self.0.settings.scope();
        let options = Options { scope: Some(scope), kinds: vec![VMS.into()], ..self.0.options(context) };
        let mut listing = context.listing("machines", parse::NODES, options);
        if user["is_superuser"] != true {
            context.complain("the API key is not an admin's, so MAAS hides other users' machines");
            listing.cut_short();
        }
        // This list has no pages, and so no bound on its size.
        let download = || async { http::download(self.0.request("machines/").await?).await };
        context.add_stream(&mut listing, retry(context.timeout, download).await?).await?;
        // A machine that is made a controller moves to one of these lists, so this order cannot miss it.
        for path in ["rackcontrollers/", "regioncontrollers/"] {
            let controllers = self.0.get(path, context.timeout).await?;
            if controllers.json()? != json!([]) {
                context.add(&mut listing, controllers.body).await?;
            }
        }
        let has_hosted_machines = listing.has_claims();
        context.finish(listing).await?;
        if has_hosted_machines && user["is_superuser"] == true { self.read_power(context).await } else { Ok(()) }
    }
}

impl Machines {
    async fn read_power(&self, context: &mut PollContext) -> Result<(), Failure> {
        let mut listing = context.listing("power-parameters", parse::POWER, self.0.options(context));
        let reply = self.0.get("machines/?op=power_parameters", context.timeout).await?;
        context.add(&mut listing, reply.body).await?;
        context.finish(listing).await
    }
}

/// Its checkpoint is the highest id that has been read.
struct EventPoller(Arc<MaasClient>);

#[async_trait]
impl Poller for EventPoller {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        // A release that is dated hours wrong would end the machine's next life.
        if self.0.settings.utc_offset.is_none() && !self.0.uses_utc(context.timeout).await? {
            context.warning =
                Some("its events are left unread: up to MAAS 3.5 their times are local, so give `utc_offset`".into());
            return Ok(());
        }
        let query = |rest: String| format!("events/?op=query&level=DEBUG&{rest}");
        let highest = |page: Value| page.list("events").iter().filter_map(|event| event.number("id")).max();
        let newest = highest(self.0.get(&query("limit=1".into()), context.timeout).await?.json()?);
        let Some(newest) = newest.filter(|_| context.mode != Mode::Trial) else { return Ok(()) };
        let mut after = match context.checkpoint.parse::<u64>() {
            Ok(reached) if reached <= newest => reached.saturating_sub(OVERLAP),
            // The newest events go with their machines, and a MAAS that is installed anew counts from 1 again.
            _ => newest.saturating_sub(HISTORY),
        };
        while after < newest {
            let reply = self.0.get(&query(format!("limit=1000&after={after}")), context.timeout).await?;
            let Some(last) = highest(reply.json()?).filter(|&last| last > after) else { break };
            context.take(vec![Document::unnamed("events", reply.body)], parse::EVENTS, self.0.options(context)).await?;
            (after, context.checkpoint) = (last, last.to_string());
        }
        Ok(())
    }
}
