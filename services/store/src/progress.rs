//! How far the store has come, and by which policy. It commits together with the rows.

use log::Checkpoint;
use model::Time;

use crate::database::{Row, Transaction};
use crate::encoding::{from_json, to_json};
use crate::sql::Sql;
use crate::{Error, Result};

pub struct Progress {
    pub checkpoint: Checkpoint,
    /// `None` until something has been folded.
    pub version: Option<ProjectionVersion>,
    /// Why the projector cannot go on.
    pub halted: Option<String>,
    /// From this time on, all that has been folded was known.
    pub last_recorded_at: Time,
    /// Whether the tables that only the SQL views read are kept up to date.
    pub has_views: bool,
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
    pub async fn load(transaction: &Transaction) -> Result<Self> {
        let select = Sql::new("SELECT checkpoint, fold, policy, halted, last_recorded_at, has_views, ");
        let select = select.with("(SELECT coalesce(min(at), ", Time::MAX);
        let select = select.text(") FROM deferred WHERE is_waiting = 1) AS next_deferred FROM progress");
        select.one(transaction, Self::of).await?.ok_or_else(|| Error::damaged("its progress is missing"))
    }

    fn of(row: &Row) -> Result<Self> {
        let fold = row.integer("fold")?;
        Ok(Self {
            checkpoint: row.nullable_text("checkpoint")?.as_deref().map(from_json).transpose()?.unwrap_or_default(),
            version: row.nullable_text("policy")?.map(|policy| ProjectionVersion { fold, policy }),
            halted: row.nullable_text("halted")?,
            last_recorded_at: row.time("last_recorded_at")?,
            has_views: row.flag("has_views")?,
            next_deferred: row.time("next_deferred")?.finite(),
        })
    }

    /// That of empty tables, which are yet to be folded with this version.
    pub fn restarted(self, version: ProjectionVersion) -> Self {
        let (checkpoint, version) = (Checkpoint::default(), Some(version));
        Self { checkpoint, version, halted: None, last_recorded_at: Time::MIN, next_deferred: None, ..self }
    }

    pub async fn save(self, transaction: &Transaction) -> Result<()> {
        let (fold, policy) = self.version.map_or((0, None), |version| (version.fold, Some(version.policy)));
        let save = Sql::new("UPDATE progress").with(" SET checkpoint = ", to_json(&self.checkpoint)?);
        let save = save.with(", fold = ", fold).with(", policy = ", policy).with(", halted = ", self.halted);
        save.with(", last_recorded_at = ", self.last_recorded_at)
            .with(", has_views = ", self.has_views)
            .run(transaction)
            .await
    }
}
