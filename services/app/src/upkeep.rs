//! Looks after the store.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Error;
use crate::service::Service;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rebuilt {
    pub events: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verified {
    pub ok: bool,
    /// How many were found equal.
    pub rows: u64,
    /// The first difference in each table that has one.
    pub differences: Vec<String>,
}

impl Service {
    pub async fn rebuild(&self) -> Result<Rebuilt, Error> {
        Ok(Rebuilt { events: self.store.rebuild().await? })
    }

    pub async fn verify(&self) -> Result<Verified, Error> {
        let store::Verification { rows, differences } = self.store.verify().await?;
        Ok(Verified { ok: differences.is_empty(), rows, differences })
    }
}
