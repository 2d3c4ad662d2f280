//! VMs and claims.

use engine::pipeline::ClaimRow;
use explain::{ClaimView, VmView};
use model::{ClusterId, Standing, VmId};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::database::Row;
use crate::encoding::{from_json, indexable};
use crate::sql::Sql;
use crate::{Result, balance};

const KEYS_AT_ONCE: usize = 4096;

#[derive(Default)]
pub struct VmFilter {
    pub alive: bool,
    pub standing: Option<Standing>,
    pub group: Option<String>,
    /// A part of an id, a name or an address. It may let through a few that lack it.
    pub search: Option<String>,
    /// Any of these. With `None`, any at all.
    pub ids: Option<Vec<VmId>>,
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

/// One of the VMs that have been shown under a cluster in one scope.
pub struct ClusterSample {
    pub cluster: ClusterId,
    pub vm: VmId,
}

impl Snapshot {
    /// In order of id.
    pub async fn vms(
        &mut self,
        filter: &Filter,
        only: &VmFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<VmView>> {
        let at = filter.at;
        let mut sql =
            filter.current(Sql::new("SELECT subject, standing FROM vm_spans")).with_some(" AND subject > ", after);
        sql = sql.with_some(" AND ended_at > ", (only.alive || only.standing.is_some()).then_some(at));
        sql = sql.with_some(" AND standing = ", only.standing.map(<&str>::from));
        sql = sql.with_some(" AND launch_group = ", only.group.clone().map(indexable));
        if let Some(text) = &only.search {
            // The two databases agree only on the case of ASCII, and neither needs `_` escaped.
            let plain = |c: char| if c.is_ascii_graphic() && !"%\\".contains(c) { c } else { '_' };
            let pattern = format!("%{}%", String::from_iter(text.to_lowercase().chars().map(plain)));
            sql = sql.with(" AND (aliases LIKE ", pattern.as_str()).with(" OR lower(subject) LIKE ", pattern).text(")");
        }
        match only.ids.as_deref() {
            Some([]) => return Ok(Vec::new()),
            Some(ids) => sql = sql.with_list(" AND subject IN ", ids.iter().map(VmId::to_string)),
            None => {}
        }
        let read = |row: &Row| Ok((row.parsed("subject", VmId::parse)?, row.nullable_word("standing")?));
        let rows = sql.with(" ORDER BY subject LIMIT ", limit as i64).map(&mut self.transaction, read).await?;
        self.load_each(rows, |loader, (id, standing)| async move { VmView::load(&loader, &id, at, standing).await })
            .await
    }

    pub async fn tallies(&mut self, filter: &Filter) -> Result<Vec<Tally>> {
        let counts = balance::counts(&mut self.transaction, filter.at).await?;
        let mut tallies = Vec::new();
        for keys in counts.keys().copied().collect::<Vec<i64>>().chunks(KEYS_AT_ONCE) {
            let select = Sql::new("SELECT sort, standing, scope, cluster, unread, provider, team FROM sorts");
            for row in
                filter.narrow(select.with_list(" WHERE sort IN ", keys.to_vec())).rows(&mut self.transaction).await?
            {
                tallies.push(Tally {
                    standing: row.parsed("standing", |text| text.parse().ok())?,
                    scope: row.nullable_text("scope")?,
                    cluster: row.nullable_text("cluster")?,
                    unread: row.nullable_text("unread")?,
                    provider: row.nullable_text("provider")?,
                    team: row.nullable_text("team")?,
                    vms: counts[&row.integer("sort")?].unsigned_abs(),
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
    ) -> Result<Vec<ClaimView>> {
        let (name, id) = after.unwrap_or_default();
        let sql =
            filter.current(Sql::new("SELECT claim FROM claim_spans")).with_list(" AND (name, subject) > ", [name, id]);
        let sql = sql.with(" ORDER BY name, subject LIMIT ", limit as i64);
        sql.map(&mut self.transaction, |row| from_json::<ClaimRow>(&row.text("claim")?).map(ClaimView::from)).await
    }

    /// For each cluster of this name or id, one for each scope in which it has had VMs.
    pub async fn cluster_samples(&mut self, name: &str) -> Result<Vec<ClusterSample>> {
        let sql = Sql::new("SELECT coalesce(cluster_id, cluster) AS tag, min(subject) AS vm FROM vm_spans");
        let sql = sql.with(" WHERE cluster = ", name).with(" OR cluster_id = ", name).text(" GROUP BY 1, scope");
        let sample = |row: &Row| {
            Ok(ClusterSample { cluster: ClusterId::new(row.text("tag")?), vm: row.parsed("vm", VmId::parse)? })
        };
        sql.map(&mut self.transaction, sample).await
    }
}
