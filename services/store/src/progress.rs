//! How far the store has come, and by which policy. It commits together with the rows.

use ledger::Time;
use log::Bookmark;

use crate::database::Transaction;
use crate::encoding::{from_json, to_json};
use crate::sql::Sql;
use crate::{Error, Result};

#[derive(Default)]
pub struct Progress {
    pub bookmark: Bookmark,
    /// `None` until something has been folded.
    pub edition: Option<Edition>,
    /// Why the projector cannot go on.
    pub halted: Option<String>,
    /// The time of the first event that waits for its time. It is not saved.
    pub next_deferred: Option<Time>,
}

/// What the rows were folded with.
#[derive(Clone, PartialEq)]
pub struct Edition {
    pub fold: i64,
    pub policy: String,
}

impl Progress {
    pub async fn load(transaction: &mut Transaction) -> Result<Self> {
        let select = Sql::new("SELECT bookmark, fold, policy, halted, ");
        let select = select.with("(SELECT coalesce(min(at), ", Time::NEVER).text(") FROM deferred) FROM progress");
        let row = select.rows(transaction).await?.pop();
        let row = row.ok_or_else(|| Error::damaged("its progress is missing"))?;
        let fold = row.integer(1)?;
        Ok(Self {
            bookmark: row.nullable_text(0)?.as_deref().map(from_json).transpose()?.unwrap_or_default(),
            edition: row.nullable_text(2)?.map(|policy| Edition { fold, policy }),
            halted: row.nullable_text(3)?,
            next_deferred: row.time(4)?.finite(),
        })
    }

    pub async fn save(self, transaction: &mut Transaction) -> Result<()> {
        let (fold, policy) = self.edition.map_or((0, None), |it| (it.fold, Some(it.policy)));
        let save =
            Sql::new("UPDATE progress").with(" SET bookmark = ", to_json(&self.bookmark)?).with(", fold = ", fold);
        save.with(", policy = ", policy).with(", halted = ", self.halted).rows(transaction).await.map(drop)
    }
}
