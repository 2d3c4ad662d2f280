//! A ledger within the test's own process, for tests that make too many calls to start a process for each.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use api::{Service, Settings};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Method, Request};
use formats::File;
use ingest::{Input, Report};
use ledger::Time;
use log::{Log, Packed};
use proto::Event;
use serde_json::Value;
use tempfile::TempDir;
use tower::ServiceExt;

pub struct Embedded {
    service: Arc<Service>,
    router: Router,
    log: Log,
    folder: TempDir,
}

impl Embedded {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let service = Arc::new(Service::open(folder.path(), Settings::default()).await.unwrap());
        let log = Log::open(folder.path()).await.unwrap();
        Self { router: api::router(service.clone()), service, log, folder }
    }

    /// Takes import's flags as a query string.
    pub async fn import(&self, content: impl Into<Vec<u8>>, query: &str) -> Report {
        let file = File { name: "input".into(), modified: Time::from_millis(0) };
        let input = Input::Stream { file, content: Box::new(Cursor::new(content.into())) };
        let params = serde_urlencoded::from_str(query).unwrap();
        self.service.import(vec![input], &params, true, Default::default()).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path).await
    }

    pub async fn post(&self, path: &str) -> Value {
        self.call(Method::POST, path).await
    }

    async fn call(&self, method: Method, path: &str) -> Value {
        let request = Request::builder().method(method).uri(path).body(Body::empty()).unwrap();
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let answer = serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap();
        assert!(head.status.is_success(), "{path}: {answer}");
        answer
    }

    /// All of the log.
    pub async fn events(&self) -> Vec<Event> {
        self.log.read(0, i64::MAX, usize::MAX).await.unwrap().into_iter().flat_map(|block| block.events).collect()
    }

    pub async fn copy_to(self, folder: &Path) {
        self.log.close().await;
        self.service.close().await;
        std::fs::create_dir_all(folder).unwrap();
        std::fs::copy(self.folder.path().join("log.sqlite"), folder.join("log.sqlite")).unwrap();
    }

    /// Writes straight to the log, as any producer might.
    pub async fn append(&self, events: Vec<Event>) {
        self.log.append(Packed::new(events).unwrap()).await.unwrap();
    }
}
