use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use api::{Role, Service, Token};
use store::Duty;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;
use tracing_subscriber::EnvFilter;

use crate::cli::Listen;
use crate::config::{Config, default_address};
use crate::output::tell;

/// How long requests may take to finish once the service is told to stop.
const LAST_ORDERS: Duration = Duration::from_secs(10);

pub async fn run(config: &Config, listen: &Listen, roles: &[Role]) -> anyhow::Result<()> {
    start_logging();
    let (roles, tokens) = (config.roles(roles), config.tokens()?);
    let listener = bind(config.listen(listen).unwrap_or_else(default_address), &tokens).await?;
    let duty = if roles.contains(&Role::Project) { Duty::Projector } else { Duty::None };
    let service = Arc::new(Service::open(config.location()?, config.settings.clone(), duty).await?);
    let announcement = format!("Listening on http://{}", listener.local_addr()?);
    until_stopped(service, listener, roles, tokens, || tell(&announcement)).await
}

pub fn start_logging() {
    let usual = || EnvFilter::new("warn,sqlx=error,vmledger=info");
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
pub async fn until_stopped(
    service: Arc<Service>,
    listener: TcpListener,
    roles: &[Role],
    tokens: Vec<Token>,
    announce: impl FnOnce(),
) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    announce();
    let store = service.store.clone();
    let mut following = AbortOnDropHandle::new(match roles.contains(&Role::Project) {
        true => tokio::spawn(async move { store.follow().await }),
        false => tokio::spawn(std::future::pending()),
    });

    let (stop, stopping) = tokio::sync::oneshot::channel();
    let router = api::guarded(api::router(service.clone()), roles, tokens);
    let serving = axum::serve(listener, router).with_graceful_shutdown(async { drop(stopping.await) });
    let overdue = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        let _ = stop.send(());
        tokio::time::sleep(LAST_ORDERS).await;
    };
    tokio::select! {
        served = serving => served?,
        () = overdue => return Ok(()),
        Err(failure) = &mut following => return Err(failure).context("the projector has failed"),
    }
    // A step that is under way is rolled back, and the next projector folds it again.
    drop(following);
    drop(tokio::time::timeout(LAST_ORDERS, service.close()).await);
    Ok(())
}
