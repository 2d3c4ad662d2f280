//! A stand-in on loopback for a service that has no real peer here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::AppendHeaders;
use axum_server::tls_rustls::RustlsConfig;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::Ledger;

pub struct Fake<S> {
    pub url: String,
    state: Arc<Mutex<S>>,
    runtime: Runtime,
}

pub struct Request {
    /// The fake's own.
    pub origin: String,
    pub path: String,
    pub body: String,
    params: HashMap<String, String>,
    headers: HeaderMap,
}

impl Request {
    /// Of its query, or of its form.
    pub fn param(&self, name: &str) -> &str {
        self.params.get(name).map_or("", String::as_str)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Reply(u16, Vec<(&'static str, String)>, String);

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self(status, Vec::new(), body.to_string())
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.1.push((name, value.to_string()));
        self
    }
}

impl<S: Send + 'static> Fake<S> {
    pub fn start(state: S, answer: fn(&mut S, &Request) -> Reply) -> Self {
        let (fake, listener, router) = Self::bind("http", state, answer);
        fake.runtime.spawn(axum::serve(listener, router).into_future());
        fake
    }

    /// With a certificate that it writes to the ledger's folder.
    pub fn start_with_tls(ledger: &Ledger, state: S, answer: fn(&mut S, &Request) -> Reply) -> Self {
        let (fake, listener, router) = Self::bind("https", state, answer);
        ledger.certify();
        let tls = fake.runtime.block_on(RustlsConfig::from_pem_file(ledger.path("certificate"), ledger.path("key")));
        let (listener, tls) = (listener.into_std().unwrap(), tls.unwrap());
        fake.runtime
            .spawn(async { axum_server::from_tcp_rustls(listener, tls)?.serve(router.into_make_service()).await });
        fake
    }

    fn bind(scheme: &str, state: S, answer: fn(&mut S, &Request) -> Reply) -> (Self, TcpListener, Router) {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, state) = (format!("{scheme}://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(state)));
        let (origin, shared) = (url.clone(), state.clone());
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| async move {
            let params = serde_urlencoded::from_str(uri.query().unwrap_or(&body)).unwrap_or_default();
            let request = Request { origin, path: uri.path().into(), body, params, headers };
            let Reply(status, headers, body) = answer(&mut shared.lock().unwrap(), &request);
            (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body)
        });
        (Self { url, state, runtime }, listener, router)
    }

    pub fn state(&self) -> MutexGuard<'_, S> {
        self.state.lock().unwrap()
    }
}
