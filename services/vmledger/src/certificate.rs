//! The service's TLS certificate, which its issuer may replace at any time.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use axum_server::tls_rustls::RustlsConfig;

const READ_EVERY: Duration = Duration::from_mins(1);

pub struct Certificate {
    pub config: RustlsConfig,
    /// The chain's, and the key's.
    files: [PathBuf; 2],
}

impl Certificate {
    pub async fn load(files: [PathBuf; 2]) -> anyhow::Result<Self> {
        let [chain, key] = &files;
        let unusable = || format!("cannot use {} and {} for TLS", chain.display(), key.display());
        Ok(Self { config: RustlsConfig::from_pem_file(chain, key).await.with_context(unusable)?, files })
    }

    pub async fn keep_fresh(self) -> Infallible {
        loop {
            tokio::time::sleep(READ_EVERY).await;
            if let Err(error) = self.config.reload_from_pem_file(&self.files[0], &self.files[1]).await {
                tracing::warn!(%error, "cannot read the TLS certificate again, so the last one stays in use");
            }
        }
    }
}
