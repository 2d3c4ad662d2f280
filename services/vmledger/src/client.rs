//! Calls the API's routes: in this process, or over HTTP with `--server`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use api::Problem;
use app::{Leaks, Page, Paging, Service};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use reqwest::Url;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::Duty;
use tower::ServiceExt;

use crate::config::Config;
use crate::output::tell;

pub const RUNS_HERE: &str = "this opens the ledger itself; add --server '' to set aside the configured server";

pub enum Client {
    Local { service: Arc<Service>, router: Router },
    Remote { base: Url, http: reqwest::Client },
}

/// A route, with its parameters.
#[derive(Clone)]
pub struct Call {
    method: Method,
    segments: Vec<String>,
    query: Vec<String>,
}

impl Call {
    pub fn get(segments: &[&str]) -> Self {
        Self {
            method: Method::GET,
            segments: segments.iter().map(|&segment| segment.into()).collect(),
            query: Vec::new(),
        }
    }

    pub fn post(route: &str) -> Self {
        Self::get(&[route]).by(Method::POST)
    }

    pub fn by(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn with(mut self, params: &impl Serialize) -> anyhow::Result<Self> {
        self.query.extend(Some(serde_urlencoded::to_string(params)?).filter(|query| !query.is_empty()));
        Ok(self)
    }

    pub fn page(&self, cursor: Option<String>) -> anyhow::Result<Self> {
        self.clone().with(&Paging { limit: Some(Paging::LARGEST), cursor })
    }

    fn url(&self, base: &Url) -> anyhow::Result<Url> {
        let mut url = base.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("--server must be a URL such as http://127.0.0.1:8470"))?
            .pop_if_empty()
            .push("v1")
            .extend(&self.segments);
        url.set_query(Some(&self.query.join("&")));
        Ok(url)
    }
}

impl Client {
    pub async fn connect(config: &Config, duty: Duty) -> anyhow::Result<Self> {
        let Some(server) = &config.server else {
            let service = Service::open(config.location()?, config.settings.clone(), duty).await?;
            return Ok(Self::local(Arc::new(service)));
        };
        let base = if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
        let http = reqwest::Client::builder()
            .default_headers(authorization()?)
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self::Remote { base: base.with_context(|| format!("--server {server} is not a URL"))?, http })
    }

    pub fn local(service: Arc<Service>) -> Self {
        Self::Local { router: api::router(service.clone()), service }
    }

    pub async fn call<T: DeserializeOwned>(&self, call: Call) -> anyhow::Result<T> {
        match self {
            Self::Local { router, .. } => {
                let request =
                    Request::builder().method(&call.method).uri(call.url(&"http://localhost".parse()?)?.as_str());
                let response = router.clone().oneshot(request.body(Body::empty())?).await?;
                decode(response.status(), axum::body::to_bytes(response.into_body(), usize::MAX).await?)
            }
            Self::Remote { base, http } => send(base, http, call, reqwest::Body::default()).await,
        }
    }

    /// The first page's answer, with the items of all the pages.
    pub async fn all<T: DeserializeOwned, I>(&self, call: Call, page: fn(&mut T) -> &mut Page<I>) -> anyhow::Result<T> {
        let mut answer = self.call(call.page(None)?).await?;
        while let Some(cursor) = page(&mut answer).next.take() {
            let mut more = self.call(call.page(Some(cursor))?).await?;
            let (whole, more) = (page(&mut answer), page(&mut more));
            whole.items.append(&mut more.items);
            whole.next = more.next.take();
        }
        Ok(answer)
    }

    pub async fn leaks(&self, call: Call) -> anyhow::Result<Leaks> {
        self.all(call, |leaks: &mut Leaks| &mut leaks.page).await
    }

    pub fn service(&self) -> anyhow::Result<&Service> {
        match self {
            Self::Local { service, .. } => Ok(service),
            Self::Remote { .. } => {
                bail!(RUNS_HERE)
            }
        }
    }

    pub async fn close(&self) {
        if let Self::Local { service, .. } = self {
            if service.store.has_recovered() {
                tell("The store was damaged, so it has been folded anew from the log. Nothing was lost.");
            }
            service.close().await;
        }
    }
}

fn authorization() -> anyhow::Result<HeaderMap> {
    let token = std::env::var("VMLEDGER_TOKEN").unwrap_or_default();
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim())).context("cannot send VMLEDGER_TOKEN")?;
    value.set_sensitive(true);
    Ok((!token.is_empty()).then_some((header::AUTHORIZATION, value)).into_iter().collect())
}

pub async fn send<T: DeserializeOwned>(
    base: &Url,
    http: &reqwest::Client,
    call: Call,
    body: reqwest::Body,
) -> anyhow::Result<T> {
    let failed = |error: reqwest::Error| {
        anyhow!(error.without_url()).context(format!("no answer from {}", base.origin().ascii_serialization()))
    };
    let response = http.request(call.method.clone(), call.url(base)?).body(body).send().await.map_err(failed)?;
    decode(response.status(), response.bytes().await.map_err(failed)?)
}

fn decode<T: DeserializeOwned>(status: StatusCode, body: Bytes) -> anyhow::Result<T> {
    if status.is_success() {
        return serde_json::from_slice(&body).context("the answer is not vmledger's");
    }
    Err(serde_json::from_slice::<Problem>(&body).map_or_else(|_| anyhow!("the server answered {status}"), Into::into))
}
