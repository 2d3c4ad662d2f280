use model::Time;

use crate::sql::Sql;

/// The time that a query is about, and what it is narrowed to.
#[derive(Clone)]
pub struct Filter {
    pub at: Time,
    /// By which an acknowledgement has expired or not. It is `at`, if the query names a time.
    pub now: Time,
    pub provider: Option<String>,
    pub account: Option<String>,
    /// Any of these, unless there are none.
    pub clusters: Vec<String>,
    pub team: Option<String>,
}

impl Filter {
    /// Everything, as it is now.
    pub fn present(now: Time) -> Self {
        Self { at: Time::LATEST, now, provider: None, account: None, clusters: Vec::new(), team: None }
    }

    /// About the same time, and narrowed to nothing.
    pub fn widened(&self) -> Self {
        Self { provider: None, account: None, clusters: Vec::new(), team: None, ..*self }
    }

    /// The spans that had begun by the time.
    pub(super) fn begun(&self, select: Sql) -> Sql {
        self.narrow(select.with(" WHERE since <= ", self.at))
    }

    pub(super) fn narrow(&self, sql: Sql) -> Sql {
        let sql = sql.with_some(" AND provider = ", self.provider.clone());
        let sql = sql.with_some(" AND account = ", self.account.clone()).with_some(" AND team = ", self.team.clone());
        if self.clusters.is_empty() { sql } else { sql.with_list(" AND cluster IN ", self.clusters.clone()) }
    }

    /// The spans that hold at the time.
    pub(super) fn current(&self, select: Sql) -> Sql {
        self.begun(select).with(" AND until > ", self.at)
    }
}
