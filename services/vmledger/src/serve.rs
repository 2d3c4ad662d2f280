use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use api::Service;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::cli::Listen;
use crate::config::{Config, default_address};
use crate::output::tell;

/// How long requests may take to finish once the service is told to stop.
const LAST_ORDERS: Duration = Duration::from_secs(10);

pub async fn run(config: &Config, listen: &Listen) -> anyhow::Result<()> {
    let listener = bind(config.listen(listen).unwrap_or_else(default_address)).await?;
    let service = Arc::new(Service::open(&config.data_dir()?, config.settings.clone()).await?);
    tell(&format!("Listening on http://{}", listener.local_addr()?));
    until_stopped(service, listener).await
}

pub async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    ensure!(
        address.ip().is_loopback(),
        "{address} is not a loopback address, and the service has no tokens to guard another"
    );
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another port with --listen"))
}

pub async fn until_stopped(service: Arc<Service>, listener: TcpListener) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_env("VMLEDGER_LOG").unwrap_or_else(|_| EnvFilter::new("warn,sqlx=error"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (stop, stopping) = tokio::sync::oneshot::channel();
    let router = api::router(service.clone()).layer(axum::middleware::from_fn(api::loopback_only));
    let serving = axum::serve(listener, router).with_graceful_shutdown(async { drop(stopping.await) });
    let overdue = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        let _ = stop.send(());
        tokio::time::sleep(LAST_ORDERS).await;
    };
    tokio::select! {
        served = serving => served?,
        () = overdue => return Ok(()),
        () = service.follow() => {}
    }
    service.close().await;
    Ok(())
}
