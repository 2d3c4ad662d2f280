//! Writes the rows that queries read.

use ledger::{Facets, Rows, Span, Subject};
use sqlx::SqliteConnection;

use crate::sql::{self, Cell};
use crate::{Error, Result};

#[derive(Default)]
pub struct RowChanges {
    outdated: Vec<Cell>,
    vms: Vec<[Cell; 13]>,
    claims: Vec<[Cell; 9]>,
    findings: Vec<[Cell; 13]>,
}

impl RowChanges {
    pub fn replace(&mut self, subject: &Subject, had_rows: bool, rows: Rows) -> Result<()> {
        self.outdated.extend(had_rows.then(|| subject.as_str().into()));
        for it in rows.vms {
            let (standing, unread) = (it.standing.map(|it| it.to_string()), it.unread.map(String::from));
            let own = [
                it.ended_at.into(),
                it.scope.into(),
                standing.into(),
                it.group.into(),
                unread.into(),
                it.cluster_id.into(),
            ];
            self.vms.push(row(subject, it.span, it.facets, own));
        }
        for it in rows.claims {
            let json = serde_json::to_string(&it.claim).map_err(Error::damaged)?;
            self.claims.push(row(subject, it.span, it.facets, [it.claim.name.into(), json.into()]));
        }
        for it in rows.findings {
            let (json, finding) = (serde_json::to_string(&it.finding).map_err(Error::damaged)?, it.finding);
            let own = [
                finding.id.into(),
                finding.kind.to_string().into(),
                finding.parent.into(),
                finding.opened_at.into(),
                it.closed_at.into(),
                json.into(),
            ];
            self.findings.push(row(subject, it.span, it.facets, own));
        }
        Ok(())
    }

    pub async fn write(self, connection: &mut SqliteConnection) -> Result<()> {
        for delete in [
            "DELETE FROM vm_spans WHERE subject IN",
            "DELETE FROM claim_spans WHERE subject IN",
            "DELETE FROM finding_spans WHERE subject IN",
        ] {
            sql::for_keys(connection, delete, self.outdated.clone()).await?;
        }
        sql::for_rows(connection, "INSERT INTO vm_spans", self.vms, "").await?;
        sql::for_rows(connection, "INSERT INTO claim_spans", self.claims, "").await?;
        sql::for_rows(connection, "INSERT INTO finding_spans", self.findings, "").await?;
        Ok(())
    }
}

/// The three tables begin with the same columns.
fn row<const COLUMNS: usize>(
    subject: &Subject,
    span: Span,
    facets: Facets,
    own: impl IntoIterator<Item = Cell>,
) -> [Cell; COLUMNS] {
    let Facets { provider, account, cluster, team } = facets;
    let common = [
        subject.as_str().into(),
        span.from.into(),
        span.until.into(),
        provider.into(),
        account.into(),
        cluster.into(),
        team.into(),
    ];
    let mut cells = common.into_iter().chain(own);
    std::array::from_fn(|_| cells.next().unwrap_or(Cell::Text(None)))
}
