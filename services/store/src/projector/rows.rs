//! Writes the rows that queries read.

use ledger::{Facets, Rows, Span, Subject};

use crate::Result;
use crate::balance::{Balance, Sort};
use crate::database::Transaction;
use crate::encoding::{indexable, to_json};
use crate::sql::Cell;

#[derive(Default)]
pub struct RowChanges {
    outdated: Vec<Cell>,
    vms: Vec<[Cell; 16]>,
    claims: Vec<[Cell; 10]>,
    findings: Vec<[Cell; 14]>,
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
                it.group.map(indexable).into(),
                unread.into(),
                it.cluster_id.into(),
                i64::from(it.is_wanted).into(),
                it.changed_at.into(),
                it.aliases.join(" ").to_lowercase().replace(char::is_control, " ").into(),
            ];
            self.vms.push(row(subject, it.span, it.facets, own));
        }
        for it in rows.claims {
            let json = to_json(&it.claim)?;
            let own = [it.claim.name.into(), i64::from(it.is_wanted).into(), json.into()];
            self.claims.push(row(subject, it.span, it.facets, own));
        }
        for it in rows.findings {
            let (json, finding) = (to_json(&it.finding)?, it.finding);
            let own = [
                finding.id.into(),
                finding.kind.to_string().into(),
                finding.parent.into(),
                finding.since.into(),
                finding.opened_at.into(),
                it.closed_at.into(),
                json.into(),
            ];
            self.findings.push(row(subject, it.span, it.facets, own));
        }
        Ok(())
    }

    pub async fn write(self, transaction: &mut Transaction, balance: &mut Balance) -> Result<()> {
        let counted = "SELECT provider, account, cluster, team, standing, scope, unread, since, until, ended_at
            FROM vm_spans WHERE standing IS NOT NULL AND subject";
        for row in transaction.for_keys(counted, self.outdated.clone()).await? {
            let text = |column| row.nullable_text(column);
            let facets = Facets { provider: text(0)?, account: text(1)?, cluster: text(2)?, team: text(3)? };
            let sort = Sort { facets, standing: row.text(4)?, scope: text(5)?, unread: text(6)? };
            balance.add(sort, Span::new(row.time(7)?, row.time(8)?.min(row.time(9)?)), -1)?;
        }
        for delete in [
            "DELETE FROM vm_spans WHERE subject",
            "DELETE FROM claim_spans WHERE subject",
            "DELETE FROM finding_spans WHERE subject",
        ] {
            transaction.for_keys(delete, self.outdated.clone()).await?;
        }
        transaction.for_rows("INSERT INTO vm_spans", self.vms, "").await?;
        transaction.for_rows("INSERT INTO claim_spans", self.claims, "").await?;
        transaction.for_rows("INSERT INTO finding_spans", self.findings, "").await?;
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
