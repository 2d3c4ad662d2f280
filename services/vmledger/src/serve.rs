use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use api::{Role, Service, Token};
use axum_server::Handle;
use axum_server::tls_rustls::RustlsAcceptor;
use futures::FutureExt;
use futures::future::OptionFuture;
use ingest::live::{self, Source};
use store::Duty;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tracing_subscriber::EnvFilter;

use crate::certificate::Certificate;
use crate::cli::{Listen, Tls};
use crate::config::{Config, default_address};
use crate::output::tell;

/// How long requests may take to finish once the service is told to stop.
const LAST_ORDERS: Duration = Duration::from_secs(10);

/// Where a process serves, and what it does there.
pub struct Post<'a> {
    pub listener: TcpListener,
    pub tls: Option<Certificate>,
    pub roles: &'a [Role],
    pub tokens: Vec<Token>,
    pub sources: &'a [Source],
}

pub async fn run(config: &Config, listen: &Listen, tls: &Tls, roles: &[Role]) -> anyhow::Result<()> {
    start_logging();
    let (roles, tokens) = (config.roles(roles), config.tokens()?);
    let tls = OptionFuture::from(config.tls(tls)?.map(Certificate::load)).await.transpose()?;
    let listener = bind(config.listen(listen).unwrap_or_else(default_address), &tokens).await?;
    let duty = if roles.contains(&Role::Project) { Duty::Projector } else { Duty::None };
    let service = Arc::new(Service::open(config.location()?, config.settings.clone(), duty).await?);
    let announcement =
        format!("Listening on {}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
    until_stopped(service, Post { listener, tls, roles, tokens, sources: &config.settings.sources }, || {
        tell(&announcement)
    })
    .await
}

pub fn start_logging() {
    let usual = || EnvFilter::new("off,vmledger=info");
    let logger =
        tracing_subscriber::fmt().with_env_filter(EnvFilter::try_from_env("VMLEDGER_LOG").unwrap_or_else(|_| usual()));
    logger.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).with_target(false).init();
}

pub async fn bind(address: SocketAddr, tokens: &[Token]) -> anyhow::Result<TcpListener> {
    ensure!(
        address.ip().is_loopback() || !tokens.is_empty(),
        "{address} is not a loopback address, and the service has no tokens to guard another; add a [[token]] to its configuration"
    );
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another port with --listen"))
}

/// Calls `announce` once a signal would stop it cleanly.
pub async fn until_stopped(service: Arc<Service>, post: Post<'_>, announce: impl FnOnce()) -> anyhow::Result<()> {
    let Post { listener, tls, roles, tokens, sources } = post;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    announce();
    let (mut duties, store) = (JoinSet::new(), service.store.clone());
    duties.extend(roles.contains(&Role::Project).then_some(async move { store.follow().await }));
    let polled = sources.iter().filter(|source| roles.contains(&Role::Ingest) && source.inbox().is_none());
    let mut pollers: JoinSet<_> = polled.map(|source| live::follow(source.clone(), service.destination())).collect();

    let (handle, router) = (Handle::new(), api::guarded(api::router(service.clone()), roles, tokens));
    let server = axum_server::from_tcp(listener.into_std()?)?.handle(handle.clone());
    let serving = match tls {
        Some(certificate) => {
            let server = server.acceptor(RustlsAcceptor::new(certificate.config.clone()));
            duties.spawn(certificate.keep_fresh());
            server.serve(router.into_make_service()).boxed()
        }
        None => server.serve(router.into_make_service()).boxed(),
    };
    let stopping = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        handle.graceful_shutdown(Some(LAST_ORDERS));
        std::future::pending().await
    };
    tokio::select! {
        served = serving => served?,
        () = stopping => {}
        Some(Err(failure)) = duties.join_next() => return Err(failure).context("a part of the service has failed"),
        Some(Ok(crash) | Err(crash)) = pollers.join_next() => return Err(crash).context("a poller has crashed"),
    }
    // A step that is under way is rolled back, and a turn starts again from its checkpoint.
    tokio::join!(duties.shutdown(), pollers.shutdown());
    drop(tokio::time::timeout(LAST_ORDERS, service.close()).await);
    Ok(())
}
