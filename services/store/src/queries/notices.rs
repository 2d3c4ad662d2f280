//! What each destination has been told, and has yet to be.

use prost::Message;
use proto::Notice;

use super::snapshot::Snapshot;
use crate::database::Row;
use crate::sql::Sql;
use crate::{Error, Result};

impl Snapshot {
    /// Those that have not been sent, the oldest first.
    pub async fn outbox(&mut self, destination: &str) -> Result<Vec<Notice>> {
        let select =
            Sql::new("SELECT notice FROM notices WHERE is_settled = 0").with(" AND destination = ", destination);
        select.text(" ORDER BY queued_at, cause").map(&self.transaction, notice).await
    }

    /// The last of each cause that has not closed, sent or not.
    pub async fn open_notices(&mut self, destination: &str) -> Result<Vec<Notice>> {
        let select = Sql::new(
            "SELECT notice FROM notices WHERE is_closing = 0 AND (destination, cause, queued_at) IN (
                SELECT destination, cause, max(queued_at) FROM notices",
        );
        let select = select.with(" WHERE destination = ", destination).text(" GROUP BY 1, 2) ORDER BY cause");
        select.map(&self.transaction, notice).await
    }
}

fn notice(row: &Row) -> Result<Notice> {
    Notice::decode(row.bytes("notice")?).map_err(|_| Error::damaged("a notice cannot be decoded"))
}
