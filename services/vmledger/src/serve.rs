use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use api::{ProcessRole, Token};
use app::{Service, Settings};
use axum_server::tls_rustls::RustlsAcceptor;
use futures::future::OptionFuture;
use ingest::live::{self, Source};
use store::Duty;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::certificate::Certificate;
use crate::cli::{Listen, Tls};
use crate::config::{Config, default_address};
use crate::connections::{HttpLimits, LAST_ORDERS, Server};
use crate::output::tell;

/// Where a process serves, and what it does there.
pub struct Post<'a> {
    pub listener: TcpListener,
    pub tls: Option<Certificate>,
    pub limits: HttpLimits,
    pub roles: &'a [ProcessRole],
    pub tokens: Vec<Token>,
    pub sources: &'a [Source],
}

pub async fn run(config: &Config, listen: &Listen, tls: &Tls, roles: &[ProcessRole]) -> anyhow::Result<()> {
    start_logging();
    let (roles, tokens) = (config.roles(roles), config.tokens()?);
    let tls = OptionFuture::from(config.tls(tls)?.map(Certificate::load)).await.transpose()?;
    let listener = bind(config.listen(listen).unwrap_or_else(default_address), &tokens).await?;
    let duty = if roles.contains(&ProcessRole::Project) { Duty::Projector } else { Duty::None };
    let address = listener.local_addr()?;
    let own_url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
    let public_url = config.settings.public_url.clone().or((!address.ip().is_unspecified()).then(|| own_url.clone()));
    let service =
        Arc::new(Service::open(config.location()?, Settings { public_url, ..config.settings.clone() }, duty).await?);
    let announcement = format!("Listening on {own_url}");
    let post = Post { listener, tls, limits: config.http, roles, tokens, sources: &config.settings.sources };
    until_stopped(service, post, || tell(&announcement)).await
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
    let Post { listener, tls, limits, roles, tokens, sources } = post;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    announce();
    let (mut duties, store) = (JoinSet::new(), service.store.clone());
    duties.extend(roles.contains(&ProcessRole::Project).then_some(async move { store.follow().await }));
    duties.extend(roles.contains(&ProcessRole::Project).then(|| service.clone().keep_notifying()));
    let polled = sources.iter().filter(|source| roles.contains(&ProcessRole::Ingest) && source.endpoint().is_none());
    let mut pollers: JoinSet<_> = polled.map(|source| live::follow(source.clone(), service.destination())).collect();

    let server = Server {
        router: api::guarded(service.clone(), roles, tokens, limits.read_timeout),
        tls: tls.as_ref().map(|certificate| RustlsAcceptor::new(certificate.config.clone())),
        limits,
        stop: CancellationToken::new(),
    };
    duties.extend(tls.map(Certificate::keep_fresh));
    let stop = server.stop.clone();
    let stopping = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        () = server.run(listener) => {}
        () = stopping => {}
        Some(Err(failure)) = duties.join_next() => return Err(failure).context("a part of the service has failed"),
        Some(Ok(crash) | Err(crash)) = pollers.join_next() => return Err(crash).context("a poller has crashed"),
    }
    // A step that is under way is rolled back, and a poll starts again from its checkpoint.
    tokio::join!(duties.shutdown(), pollers.shutdown());
    drop(tokio::time::timeout(LAST_ORDERS, service.close()).await);
    Ok(())
}
