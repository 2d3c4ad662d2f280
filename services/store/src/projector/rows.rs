//! Writes the rows that queries read.

use engine::pipeline::{Facets, FindingRow, Rows, VmRow};
use explain::StoredFinding;
use model::{Span, Time};

use super::sql_views;
use super::write_batch::WriteBatch;
use crate::Result;
use crate::balance::{BalanceChanges, BalanceKey};
use crate::database::Transaction;
use crate::encoding::{encode, indexable, to_json};
use crate::sql::Cell;

#[derive(Default)]
pub struct RowChanges {
    outdated: Vec<Cell>,
    vms: Vec<[Cell; 16]>,
    claims: Vec<[Cell; 10]>,
    findings: Vec<[Cell; 13]>,
    storm_members: Vec<[Cell; 5]>,
    /// Each episode as it last stood, with its subject. `None` where the database has no views to show them.
    episodes: Option<Vec<(String, StoredFinding)>>,
}

impl RowChanges {
    pub fn new(has_views: bool) -> Self {
        Self { episodes: has_views.then(Vec::new), ..Self::default() }
    }

    pub fn replace(&mut self, subject: &str, had_rows: bool, rows: Rows, balance: &mut BalanceChanges) -> Result<()> {
        if had_rows {
            self.outdated.push(subject.into());
        }
        for (span, vm) in rows.vms {
            self.add_vm(subject, span, vm, balance)?;
        }
        for (span, claim, facets) in rows.claims {
            let own = [claim.name.as_str().into(), claim.is_owner.into(), to_json(&claim)?.into()];
            self.claims.push(row(subject, span, facets, own));
        }
        for (span, finding) in rows.findings {
            self.add_finding(subject, span, finding)?;
        }
        for (span, member) in rows.storm_members {
            let [vm, storm] = [String::from(member.vm), member.storm.into()].map(Cell::from);
            self.storm_members.push([vm, span.from.into(), span.until.into(), storm, subject.into()]);
        }
        Ok(())
    }

    fn add_vm(&mut self, subject: &str, span: Span, vm: VmRow, balance: &mut BalanceChanges) -> Result<()> {
        let ended_at = vm.ended_at.unwrap_or(Time::MAX);
        let standing = vm.standing.map(|standing| standing.to_string());
        let (scope, unread) = (vm.scope.map(String::from), vm.unread.map(String::from));
        if let Some(standing) = standing.clone() {
            let key = BalanceKey { facets: vm.facets.clone(), standing, scope: scope.clone(), unread: unread.clone() };
            balance.add(key, span.before(ended_at), 1)?;
        }
        let own = [
            ended_at.into(),
            scope.into(),
            standing.into(),
            vm.group.map(indexable).into(),
            unread.into(),
            vm.cluster_id.map(String::from).into(),
            vm.is_wanted.into(),
            vm.changed_at.into(),
            vm.aliases.to_lowercase().replace(char::is_control, " ").into(),
        ];
        self.vms.push(row(subject, span, vm.facets, own));
        Ok(())
    }

    fn add_finding(
        &mut self,
        subject: &str,
        span: Span,
        FindingRow { id, episode, facets, condition }: FindingRow,
    ) -> Result<()> {
        let own = [
            id.to_string().into(),
            condition.cause.kind().name().into(),
            condition.since.into(),
            episode.from.into(),
            episode.until.into(),
            encode(&condition)?.into(),
        ];
        self.findings.push(row(subject, span, facets.clone(), own));
        if let Some(episodes) = &mut self.episodes
            && span.until == episode.until
        {
            let (opened_at, closed_at) = (episode.from, episode.until.finite());
            episodes
                .push((subject.into(), StoredFinding { id, opened_at, closed_at, parent: None, facets, condition }));
        }
        Ok(())
    }

    pub async fn write(self, batch: &mut WriteBatch<'_>, balance: &mut BalanceChanges) -> Result<()> {
        let transaction = &mut *batch.transaction;
        uncount(transaction, self.outdated.clone(), balance).await?;
        for delete in [
            "DELETE FROM vm_spans WHERE subject",
            "DELETE FROM claim_spans WHERE subject",
            "DELETE FROM finding_spans WHERE subject",
            "DELETE FROM storm_members WHERE subject",
        ] {
            transaction.for_keys(delete, self.outdated.clone()).await?;
        }
        transaction.for_rows("INSERT INTO vm_spans", self.vms, "").await?;
        transaction.for_rows("INSERT INTO claim_spans", self.claims, "").await?;
        transaction.for_rows("INSERT INTO finding_spans", self.findings, "").await?;
        transaction.for_rows("INSERT INTO storm_members", self.storm_members, "").await?;
        match self.episodes {
            Some(episodes) => sql_views::write_findings(batch, self.outdated, episodes).await,
            None => Ok(()),
        }
    }
}

/// Takes the subjects' present rows out of the balance.
async fn uncount(transaction: &mut Transaction, subjects: Vec<Cell>, balance: &mut BalanceChanges) -> Result<()> {
    let counted = "SELECT provider, account, cluster, team, standing, scope, unread, since, until, ended_at
        FROM vm_spans WHERE standing IS NOT NULL AND subject";
    for row in transaction.for_keys(counted, subjects).await? {
        let (scope, unread) = (row.nullable_text("scope")?, row.nullable_text("unread")?);
        let key = BalanceKey { facets: row.facets()?, standing: row.text("standing")?, scope, unread };
        balance.add(key, row.span()?.before(row.time("ended_at")?), -1)?;
    }
    Ok(())
}

/// The three tables of spans begin with the same columns.
fn row<const COLUMNS: usize>(
    subject: &str,
    span: Span,
    facets: Facets,
    own: impl IntoIterator<Item = Cell>,
) -> [Cell; COLUMNS] {
    let Facets { provider, account, cluster, team } = facets;
    let common = [
        subject.into(),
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
