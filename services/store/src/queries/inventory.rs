//! VMs and claims.

use ledger::view::{self, Claim, Retirable, Standing, Vm};
use ledger::{Subject, Time};

use super::{Filter, Snapshot};
use crate::database::Row;
use crate::encoding::{from_json, indexable};
use crate::sql::Sql;
use crate::{Error, Result, balance};

const SORTS_AT_ONCE: usize = 4096;

#[derive(Default)]
pub struct VmFilter {
    pub alive: bool,
    pub standing: Option<Standing>,
    pub group: Option<String>,
    /// A part of an id, a name or an address. It may let through a few that lack it.
    pub search: Option<String>,
    /// Any of these, unless there are none.
    pub ids: Vec<Subject>,
}

/// How many alive VMs have all of these in common.
pub struct Tally {
    pub standing: Standing,
    pub scope: Option<String>,
    pub cluster: Option<String>,
    pub provider: Option<String>,
    pub team: Option<String>,
    /// For VMs that are uncovered, the kind of listing that would cover them.
    pub unread: Option<String>,
    pub vms: u64,
}

impl Snapshot {
    /// In order of id.
    pub async fn vms(
        &mut self,
        filter: &Filter,
        only: &VmFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Vm>> {
        let at = filter.at;
        let mut sql =
            filter.current(Sql::new("SELECT subject, standing FROM vm_spans")).with_some(" AND subject > ", after);
        sql = sql.with_some(" AND ended_at > ", (only.alive || only.standing.is_some()).then_some(at));
        sql = sql
            .with_some(" AND standing = ", only.standing.map(<&str>::from))
            .with_some(" AND launch_group = ", only.group.clone().map(indexable));
        if let Some(text) = &only.search {
            // The two databases agree only on the case of ASCII, and neither needs `_` escaped.
            let plain = |c: char| if c.is_ascii_graphic() && !"%\\".contains(c) { c } else { '_' };
            let pattern = format!("%{}%", String::from_iter(text.to_lowercase().chars().map(plain)));
            sql = sql.with(" AND (aliases LIKE ", pattern.as_str()).with(" OR lower(subject) LIKE ", pattern).text(")");
        }
        if !only.ids.is_empty() {
            sql = sql.with_list(" AND subject IN ", only.ids.iter().map(Subject::as_str));
        }
        let read = |row: &Row| Ok((row.subject(0)?, row.text(1)?.parse().ok()));
        let rows = sql.with(" ORDER BY subject LIMIT ", limit as i64).map(&mut self.transaction, read).await?;
        self.ask_each(&rows, |inquiry, (id, standing)| Vm::at(inquiry, id, at, *standing)).await
    }

    pub async fn tallies(&mut self, filter: &Filter) -> Result<Vec<Tally>> {
        let counts = balance::counts(&mut self.transaction, filter.at).await?;
        let mut tallies = Vec::new();
        for sorts in counts.keys().copied().collect::<Vec<i64>>().chunks(SORTS_AT_ONCE) {
            let select = Sql::new("SELECT sort, standing, scope, cluster, unread, provider, team FROM sorts");
            let rows = filter.narrow(select.with_list(" WHERE sort IN ", sorts.to_vec()));
            for row in rows.rows(&mut self.transaction).await? {
                tallies.push(Tally {
                    standing: row.text(1)?.parse().map_err(Error::damaged)?,
                    scope: row.nullable_text(2)?,
                    cluster: row.nullable_text(3)?,
                    unread: row.nullable_text(4)?,
                    provider: row.nullable_text(5)?,
                    team: row.nullable_text(6)?,
                    vms: counts[&row.integer(0)?].unsigned_abs(),
                });
            }
        }
        Ok(tallies)
    }

    /// Those that have not ended, in order of name and then of id.
    pub async fn claims(
        &mut self,
        filter: &Filter,
        after: Option<(String, String)>,
        limit: usize,
    ) -> Result<Vec<Claim>> {
        let (name, id) = after.unwrap_or_default();
        let sql =
            filter.current(Sql::new("SELECT claim FROM claim_spans")).with_list(" AND (name, subject) > ", [name, id]);
        let sql = sql.with(" ORDER BY name, subject LIMIT ", limit as i64);
        sql.map(&mut self.transaction, |row| from_json(&row.text(0)?)).await
    }

    /// Each cluster of this name or id, once for each scope in which it has had VMs.
    pub async fn clusters_called(&mut self, name: &str) -> Result<Vec<Retirable>> {
        let sql = Sql::new("SELECT coalesce(cluster_id, cluster), min(subject) FROM vm_spans")
            .with(" WHERE cluster = ", name);
        let sql = sql.with(" OR cluster_id = ", name).text(" GROUP BY 1, scope");
        let samples = sql.map(&mut self.transaction, |row| Ok((row.text(0)?, row.subject(1)?))).await?;
        let clusters = self.ask_each(&samples, |inquiry, (cluster, id)| {
            // Until a VM is tagged, it is shown under the label of whatever holds it.
            if !view::has_been_of(inquiry, id, cluster)? {
                return Ok(None);
            }
            let Vm { account, region, .. } = Vm::at(inquiry, id, Time::LATEST, None)?;
            Ok(Some(Retirable {
                subject: Subject::cluster(cluster),
                account: account.unwrap_or_default(),
                region: region.unwrap_or_default(),
            }))
        });
        Ok(clusters.await?.into_iter().flatten().collect())
    }
}
