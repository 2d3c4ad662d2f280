//! A ledger within the test's own process, for tests that make too many calls to start a process for each.

use std::convert::Infallible;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use app::{Location, Service, Settings};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Method, Request};
use formats::File;
use ingest::{Input, Report};
use log::Checkpoint;
use model::Time;
use proto::Event;
use serde_json::Value;
use store::Duty;
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

pub struct Embedded {
    service: Arc<Service>,
    router: Router,
    folder: Option<TempDir>,
    _following: Option<AbortOnDropHandle<Infallible>>,
}

impl Embedded {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::Embedded(folder.path().into());
        let service = Arc::new(Service::open(location, Settings::default(), Duty::Import).await.unwrap());
        Self { router: api::router(service.clone()), service, folder: Some(folder), _following: None }
    }

    /// With a projector, as `serve` has.
    pub async fn serving(location: Location) -> Self {
        let service = Arc::new(Service::open(location, Settings::default(), Duty::Projector).await.unwrap());
        let store = service.store.clone();
        let following = AbortOnDropHandle::new(tokio::spawn(async move { store.follow().await }));
        Self { router: api::router(service.clone()), service, folder: None, _following: Some(following) }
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
        let (head, mut reader) =
            (self.service.log.head().await.unwrap(), self.service.log.reader(Checkpoint::default()));
        let all = reader.read(&head, usize::MAX).await.unwrap();
        all.into_iter().flat_map(|all| all.blocks).flat_map(|block| block.events).collect()
    }

    pub async fn copy_to(self, folder: &Path) {
        self.service.close().await;
        std::fs::create_dir_all(folder).unwrap();
        std::fs::copy(self.folder.unwrap().path().join("log.sqlite"), folder.join("log.sqlite")).unwrap();
    }

    /// Writes straight to the log, as any producer might.
    pub async fn append(&self, events: Vec<Event>) {
        self.service.log.append(events.into_iter().collect()).await.unwrap();
    }
}
