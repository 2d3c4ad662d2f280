//! Accepts connections, and closes those that do nothing, so that nobody can keep the others out.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum_server::accept::Accept;
use axum_server::tls_rustls::RustlsAcceptor;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// How long requests may take to finish once the service is told to stop.
pub const LAST_ORDERS: Duration = Duration::from_secs(10);
/// What a connection may hold of its headers, and of a body that has yet to be read.
const BUFFER: usize = 64 * 1024;
/// File descriptors that are kept for the ledger and for its sources.
const SPARE_FILES: u64 = 256;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpLimits {
    /// For a connection's first request to begin, and for each part of a body.
    #[serde(with = "humantime_serde")]
    pub read_timeout: Duration,
    /// From one answer to the next request's headers.
    #[serde(with = "humantime_serde")]
    idle_timeout: Duration,
    connections: usize,
}

impl Default for HttpLimits {
    fn default() -> Self {
        // A load balancer usually keeps an idle connection for a minute, and must be the one to close it.
        Self { read_timeout: Duration::from_secs(30), idle_timeout: Duration::from_secs(75), connections: 1000 }
    }
}

#[derive(Clone)]
pub struct Server {
    pub router: Router,
    pub tls: Option<RustlsAcceptor>,
    pub limits: HttpLimits,
    pub stop: CancellationToken,
}

/// What a connection is doing.
#[derive(Clone, Copy)]
struct Activity {
    requests: usize,
    /// Once it has no request: since when, and for how long it may stay so.
    since: Instant,
    patience: Duration,
}

type Open = HashMap<Id, (AbortHandle, watch::Receiver<Activity>)>;

impl Server {
    /// Returns once it has been told to stop, and its requests have finished.
    pub async fn run(self, listener: TcpListener) {
        let (most, mut tasks, mut open) = (self.most_connections(), JoinSet::new(), Open::new());
        loop {
            let accepted = tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                Some(ended) = tasks.join_next_with_id() => {
                    open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                    continue;
                }
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, _)) if open.len() < most || close_an_idle_one(&mut open) => {
                    let new = Activity { requests: 0, since: Instant::now(), patience: self.limits.read_timeout };
                    let (activity, watched) = watch::channel(new);
                    let task = tasks.spawn(self.clone().attend(stream, activity));
                    open.insert(task.id(), (task, watched));
                }
                Ok(_) => {}
                Err(error) => {
                    tracing::debug!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
        drop(listener);
        drop(tokio::time::timeout(LAST_ORDERS, async { while tasks.join_next().await.is_some() {} }).await);
    }

    /// Many systems allow a process 1,024 open files, unless it asks for more.
    fn most_connections(&self) -> usize {
        let maximum = getrlimit(Resource::Nofile).maximum;
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
            tracing::debug!(%error, "cannot raise the limit of open files");
        }
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        self.limits.connections.min(files.saturating_sub(SPARE_FILES).max(files / 2) as usize)
    }

    async fn attend(self, stream: TcpStream, activity: watch::Sender<Activity>) {
        let idleness = idle_for_too_long(activity.subscribe());
        let serving = async {
            match &self.tls {
                None => self.answer(stream, activity).await,
                Some(tls) => {
                    if let Some(Ok((stream, ()))) = self.stop.run_until_cancelled(tls.accept(stream, ())).await {
                        self.answer(stream, activity).await;
                    }
                }
            }
        };
        tokio::select! { () = serving => {}, () = idleness => {} }
    }

    async fn answer(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        activity: watch::Sender<Activity>,
    ) {
        let (router, idle_timeout) = (self.router.clone(), self.limits.idle_timeout);
        let service = hyper::service::service_fn(move |request| {
            let (busy, router) = (Busy::begin(activity.clone(), idle_timeout), router.clone());
            async move {
                let response: Result<_, Infallible> = router.oneshot(request).await;
                drop(busy);
                response
            }
        });
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().max_buf_size(BUFFER);
        builder.http2().initial_connection_window_size(4 * BUFFER as u32);

        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            drop(connection.await);
        }
    }
}

/// Counts as one of its connection's requests, for as long as it lives.
struct Busy {
    activity: watch::Sender<Activity>,
    idle_timeout: Duration,
}

impl Busy {
    fn begin(activity: watch::Sender<Activity>, idle_timeout: Duration) -> Self {
        activity.send_modify(|current| current.requests += 1);
        Self { activity, idle_timeout }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let (since, patience) = (Instant::now(), self.idle_timeout);
        self.activity.send_modify(|current| *current = Activity { requests: current.requests - 1, since, patience });
    }
}

async fn idle_for_too_long(mut activity: watch::Receiver<Activity>) {
    loop {
        let Activity { requests, since, patience } = *activity.borrow_and_update();
        tokio::select! {
            () = tokio::time::sleep(patience.saturating_sub(since.elapsed())), if requests == 0 => return,
            changed = activity.changed() => if changed.is_err() { return },
        }
    }
}

/// It takes the one that has been idle for longest, so a newcomer has time to ask. False if all are at work.
fn close_an_idle_one(open: &mut Open) -> bool {
    let idle =
        open.iter().map(|(&id, (_, activity))| (id, *activity.borrow())).filter(|(_, activity)| activity.requests == 0);
    let oldest = idle.min_by_key(|(_, activity)| activity.since).and_then(|(id, _)| open.remove(&id));
    oldest.inspect(|(task, _)| task.abort()).is_some()
}
