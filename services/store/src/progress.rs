//! How far the store has come, and by which policy. It commits together with the rows.

use log::Checkpoint;
use model::Time;

use crate::database::Transaction;
use crate::encoding::{from_json, to_json};
use crate::sql::Sql;
use crate::{Error, Result};

#[derive(Default)]
pub struct Progress {
    pub checkpoint: Checkpoint,
    /// `None` until something has been folded.
    pub version: Option<ProjectionVersion>,
    /// Why the projector cannot go on.
    pub halted: Option<String>,
    /// The time of the first event that waits for its time. It is not saved.
    pub next_deferred: Option<Time>,
}

/// What the rows were folded with.
#[derive(Clone, PartialEq)]
pub struct ProjectionVersion {
    pub fold: i64,
    pub policy: String,
}

impl Progress {
    pub async fn load(transaction: &mut Transaction) -> Result<Self> {
        let select = Sql::new("SELECT checkpoint, fold, policy, halted, ");
        let select = select
            .with("(SELECT coalesce(min(at), ", Time::MAX)
            .text(") FROM deferred) AS next_deferred FROM progress");
        let row = select.rows(transaction).await?.pop();
        let row = row.ok_or_else(|| Error::damaged("its progress is missing"))?;
        let fold = row.integer("fold")?;
        Ok(Self {
            checkpoint: row.nullable_text("checkpoint")?.as_deref().map(from_json).transpose()?.unwrap_or_default(),
            version: row.nullable_text("policy")?.map(|policy| ProjectionVersion { fold, policy }),
            halted: row.nullable_text("halted")?,
            next_deferred: row.time("next_deferred")?.finite(),
        })
    }

    pub async fn save(self, transaction: &mut Transaction) -> Result<()> {
        let (fold, policy) = self.version.map_or((0, None), |version| (version.fold, Some(version.policy)));
        let save =
            Sql::new("UPDATE progress").with(" SET checkpoint = ", to_json(&self.checkpoint)?).with(", fold = ", fold);
        save.with(", policy = ", policy).with(", halted = ", self.halted).rows(transaction).await.map(drop)
    }
}
