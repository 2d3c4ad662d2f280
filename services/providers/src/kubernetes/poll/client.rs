//! Logs in to an API server, by a kubeconfig or as a Pod, and names what it refuses.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::pin::pin;
use std::time::{Duration, SystemTime};

use formats::Lenient;
use futures::Stream;
use ingest::live::{FORBIDDEN, Failure, answer, retry};
use ingest::now;
use kube::client::AuthError;
use kube::config::{ExecInteractiveMode, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config, Error};
use model::{event, known};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::compat::FuturesAsyncReadCompatExt;

use super::identity::ClusterIdentity;
use super::settings::{KubernetesSettings, has_login};
use crate::environment::variable;

/// Installers give these to every cluster, so they would put two clusters under one label.
const STOCK_CONTEXTS: [&str; 6] =
    ["admin", "default", "kubernetes-admin@kubernetes", "local", "microk8s", "juju-context"];

/// An API server takes no object of over 3 MiB, but its JSON can be longer than what was sent.
const LONGEST_LINE: usize = 16 << 20;

pub struct ApiServer {
    pub settings: KubernetesSettings,
    session: Mutex<Option<ClusterSession>>,
}

/// The current context can change, so a watch keeps to the session in which it listed.
#[derive(Clone)]
pub struct ClusterSession {
    client: Client,
    pub label: String,
    /// A hash of each certificate that the server's is checked against.
    authorities: BTreeSet<String>,
}

impl ApiServer {
    pub fn new(settings: KubernetesSettings) -> Self {
        Self { settings, session: Mutex::default() }
    }

    /// The kubeconfig is read anew after any failure, and once a certificate has expired.
    pub async fn connect(&self, timeout: Duration) -> Result<ClusterSession, Failure> {
        let mut kept = self.session.lock().await;
        let is_valid = |session: &ClusterSession| {
            session.client.valid_until().is_none_or(|end| SystemTime::now() < SystemTime::from(end))
        };
        let session = match kept.take().filter(is_valid) {
            Some(session) => session,
            None => retry(timeout, || self.log_in()).await?,
        };
        Ok(kept.insert(session).clone())
    }

    pub async fn forget_login(&self) {
        self.session.lock().await.take();
    }

    async fn log_in(&self) -> Result<ClusterSession, Failure> {
        let KubernetesSettings { kubeconfig, context, cluster, .. } = &self.settings;
        let has_kubeconfig = kubeconfig.is_some() || context.is_some() || has_login();
        let (mut config, label) = match variable("KUBERNETES_SERVICE_HOST") {
            Some(_) if !has_kubeconfig => {
                let unusable = |error| Failure::permanent(format!("cannot use the Pod's service account: {error}"));
                (Config::incluster().map_err(unusable)?, None)
            }
            _ => self.read_kubeconfig().await.map(|(config, label)| (config, Some(label)))?,
        };
        let label = cluster
            .clone()
            .or(label)
            .ok_or_else(|| Failure::permanent("in a Pod, the source needs `cluster`, its name"))?;
        config.default_retry = false;
        if let Some(plugin) = config.auth_info.exec.as_mut().filter(|_| !std::io::stdin().is_terminal()) {
            plugin.interactive_mode = Some(ExecInteractiveMode::Never);
        }
        let authorities = config.root_cert.iter().flatten().map(|certificate| event::digest(&[certificate])).collect();
        // This runs the kubeconfig's plugin.
        let client = tokio::task::spawn_blocking(|| Client::try_from(config)).await.map_err(ingest::Error::from)?;
        Ok(ClusterSession { client: client.map_err(|error| failure(error, ""))?, label, authorities })
    }

    async fn read_kubeconfig(&self) -> Result<(Config, String), Failure> {
        let unusable =
            |error| Failure::permanent(format!("cannot use the kubeconfig: {}", Failure::quote(&format!("{error}"))));
        let file =
            self.settings.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(unusable)?;
        let context = self.settings.context.clone().or(file.current_context.clone());
        let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)?;
        let label = match context.unwrap_or_default() {
            stock if STOCK_CONTEXTS.contains(&stock.as_str()) => {
                format!(
                    "{}-{}",
                    config.cluster_url.host().unwrap_or_default(),
                    config.cluster_url.port_u16().unwrap_or(443)
                )
            }
            own => own,
        };
        Ok((config, label))
    }
}

impl ClusterSession {
    pub async fn identify(&self, timeout: Duration) -> Result<ClusterIdentity, Failure> {
        let uid = match self.get("/api/v1/namespaces/kube-system", "get namespaces", timeout).await {
            Err(failure) if failure.code == FORBIDDEN => None,
            namespace => namespace?.and_then(|namespace| known(namespace.text("metadata.uid")).map(String::from)),
        };
        Ok(ClusterIdentity { uid, authorities: self.authorities.clone(), seen_at: now() })
    }

    /// `None` if the server has no such thing, or no longer. `what` is the permission that it takes.
    pub async fn get(&self, path: &str, what: &str, timeout: Duration) -> Result<Option<Value>, Failure> {
        self.get_text(path, what, timeout).await?.map(|text| answer::json(&text)).transpose()
    }

    pub async fn get_text(&self, path: &str, what: &str, timeout: Duration) -> Result<Option<Vec<u8>>, Failure> {
        let fetch = || async {
            let Some(body) = found(self.client.request_stream(request(path)?).await, what)? else { return Ok(None) };
            let broken = |cause| Failure::transient(format!("the API server's answer has broken off: {cause}"));
            answer::read(pin!(body.compat()), broken).await.map(Some)
        };
        retry(timeout, fetch).await
    }

    /// The lines of a watch.
    pub async fn lines(
        &self,
        path: &str,
        what: &str,
        timeout: Duration,
    ) -> Result<Option<impl Stream<Item = Result<String, LinesCodecError>> + use<>>, Failure> {
        let open = || async { found(self.client.request_stream(request(path)?).await, what) };
        let body = retry(timeout, open).await?;
        Ok(body.map(|body| FramedRead::new(body.compat(), LinesCodec::new_with_max_length(LONGEST_LINE))))
    }
}

fn request(path: &str) -> Result<http::Request<Vec<u8>>, Failure> {
    http::Request::get(path).body(Vec::new()).map_err(|error| Failure::permanent(error.to_string()))
}

fn found<T>(answer: kube::Result<T>, what: &str) -> Result<Option<T>, Failure> {
    match answer {
        Err(Error::Api(status)) if matches!(status.code, 404 | 410) => Ok(None),
        answer => answer.map(Some).map_err(|error| failure(error, what)),
    }
}

fn failure(error: Error, what: &str) -> Failure {
    let error = match error {
        Error::Service(cause) => cause.downcast::<AuthError>().map_or_else(Error::Service, |cause| Error::Auth(*cause)),
        other => other,
    };
    match error {
        Error::Api(status) => {
            let said = format!("the API server answered {}: {}", status.code, Failure::quote(&status.message));
            match status.code {
                401 => Failure::permanent("the API server does not accept the login; log in again"),
                403 => Failure::permanent(format!(
                    "the login may not {what}; `vmledger doctor --permissions kubernetes` prints a role"
                ))
                .coded(FORBIDDEN),
                429 | 500.. => Failure::transient(said),
                _ => Failure::permanent(said),
            }
        }
        // Their own messages show what the plugin printed, which may be a token.
        Error::Auth(AuthError::AuthExecRun { out, .. }) => Failure::permanent(format!(
            "the kubeconfig's plugin has failed: {}",
            Failure::quote(&String::from_utf8_lossy(&out.stderr))
        )),
        Error::Auth(AuthError::AuthExecParse(_) | AuthError::AuthExec(_)) => {
            Failure::permanent("the kubeconfig's plugin gave no credentials")
        }
        Error::Auth(cause) => Failure::permanent(format!("cannot log in: {}", Failure::quote(&cause.to_string()))),
        // Theirs show the proxy's password.
        Error::ProxyProtocolUnsupported { .. } | Error::ProxyProtocolDisabled { .. } => {
            Failure::permanent("the proxy's URL must begin with http:// or socks5://")
        }
        other => Failure::transient(format!("no answer from the API server: {}", Failure::root_of(&other))),
    }
}
