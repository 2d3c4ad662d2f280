//! Writes the rows that queries read.

use ledger::{Facets, Rows, Span, Subject, Time};
use sqlx::{FromRow, SqliteConnection};

use crate::balance::{Balance, Sort};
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
    pub fn replace(&mut self, subject: &Subject, had_rows: bool, rows: Rows, balance: &mut Balance) -> Result<()> {
        self.outdated.extend(had_rows.then(|| subject.as_str().into()));
        for it in rows.vms {
            let (standing, unread) = (it.standing.map(|it| it.to_string()), it.unread.map(String::from));
            if let Some(standing) = standing.clone() {
                let sort =
                    Sort { facets: it.facets.clone(), standing, scope: it.scope.clone(), unread: unread.clone() };
                balance.add(sort, Span::new(it.span.from, it.span.until.min(it.ended_at)), 1)?;
            }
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

    pub async fn write(self, connection: &mut SqliteConnection, balance: &mut Balance) -> Result<()> {
        let counted = "SELECT provider, account, cluster, team, standing, scope, unread, since, until, ended_at
            FROM vm_spans WHERE standing IS NOT NULL AND subject IN";
        for row in sql::for_keys(connection, counted, self.outdated.clone()).await? {
            let (provider, account, cluster, team, standing, scope, unread, since, until, ended_at) =
                FromRow::from_row(&row)?;
            let alive = Span::new(Time::from_millis(since), Time::from_millis(i64::min(until, ended_at)));
            balance.add(
                Sort { facets: Facets { provider, account, cluster, team }, standing, scope, unread },
                alive,
                -1,
            )?;
        }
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
