//! VMs and claims.

use std::collections::HashSet;

use explain::{ClaimView, VmView};
use model::{ClusterId, Standing, VmId};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::entities::{self, EntityId};
use crate::tables::{search, spans};

/// Up to so many VMs are looked up and then sorted. With more, it is quicker to go through all in order.
const MOST_LOOKED_UP: usize = 2048;

#[derive(Default)]
pub struct VmFilter {
    pub alive: bool,
    pub standing: Option<Standing>,
    pub group: Option<String>,
    /// A part of an id, a name, an address, a role, a cluster or a launcher. It may let through some that lack it, and `ids` go before it.
    pub search: Option<String>,
    /// Any of these. With `None`, any at all.
    pub ids: Option<Vec<VmId>>,
}

/// One of the VMs that have been shown under a cluster in one scope.
pub struct ClusterSample {
    pub cluster: ClusterId,
    pub vm: VmId,
}

struct ListedVm {
    entity: EntityId,
    id: VmId,
    standing: Option<Standing>,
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
        let listed = match self.candidates(only).await? {
            None => self.list(filter, only, None, after, limit).await?,
            Some(few) if few.len() <= MOST_LOOKED_UP => self.list(filter, only, Some(few), after, limit).await?,
            Some(many) => self.list_among(filter, only, &many, after, limit).await?,
        };
        let at = filter.at;
        self.load_each(listed, |loader, vm| async move { VmView::load(&loader, &vm.id, at, vm.standing).await }).await
    }

    /// Those that the ids and the search leave. `None` if there is neither.
    async fn candidates(&mut self, only: &VmFilter) -> Result<Option<HashSet<EntityId>>> {
        if let Some(ids) = &only.ids {
            return Ok(Some(
                entities::ids(&self.transaction, ids.iter().map(VmId::to_string).collect())
                    .await?
                    .into_values()
                    .collect(),
            ));
        }
        let Some(text) = only.search.as_deref().filter(|text| !text.is_empty()) else { return Ok(None) };
        let mut found = search::find(&self.transaction, &search::normalised(text)).await?;
        if self.is_of_the_past() {
            // These may have had other names then.
            found.extend(Sql::new("SELECT entity FROM past_revised").map(&self.transaction, EntityId::of).await?);
        }
        Ok(Some(found))
    }

    async fn list(
        &mut self,
        filter: &Filter,
        only: &VmFilter,
        among: Option<HashSet<EntityId>>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ListedVm>> {
        let select = Sql::new(
            "SELECT entity, name, standing FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets)",
        );
        let mut select = filter.current(select).with_some(" AND name > ", after);
        select = select.with_some(" AND ended_at > ", (only.alive || only.standing.is_some()).then_some(filter.at));
        select = select.with_some(" AND standing = ", only.standing.map(<&str>::from));
        select = select.with_some(" AND launch_group = ", only.group.as_deref().map(spans::group_key));
        select = match among {
            Some(entities) if entities.is_empty() => return Ok(Vec::new()),
            Some(entities) => select.with_list(" AND entity IN ", entities),
            // It has the index of names used.
            None if only.group.is_none() => select.text(" AND is_vm = 1"),
            None => select,
        };
        let read = |row: &Row| {
            Ok(ListedVm {
                entity: EntityId::of(row)?,
                id: row.parsed("name", VmId::parse)?,
                standing: row.nullable_word("standing")?,
            })
        };
        select.with(" ORDER BY name LIMIT ", limit).map(&self.transaction, read).await
    }

    async fn list_among(
        &mut self,
        filter: &Filter,
        only: &VmFilter,
        among: &HashSet<EntityId>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ListedVm>> {
        let (mut found, mut after) = (Vec::new(), after.map(String::from));
        while found.len() < limit {
            let page = self.list(filter, only, None, after.as_deref(), MOST_LOOKED_UP).await?;
            let Some(last) = page.last() else { break };
            after = Some(last.id.to_string());
            found.extend(page.into_iter().filter(|vm| among.contains(&vm.entity)));
        }
        found.truncate(limit);
        Ok(found)
    }

    /// Those that have not ended, in order of name and then of id.
    pub async fn claims(
        &mut self,
        filter: &Filter,
        after: Option<(String, String)>,
        limit: usize,
    ) -> Result<Vec<ClaimView>> {
        let (name, id) = after.unwrap_or_default();
        let select = Sql::new(
            "SELECT name, kind, claim_name, vm, details, cluster, is_wanted
             FROM claim_spans JOIN facets USING (facets) JOIN entities USING (entity)",
        );
        let select = filter.current(select).with_list(" AND (claim_name, name) > ", [name, id]);
        select
            .with(" ORDER BY claim_name, name LIMIT ", limit)
            .map(&self.transaction, |row| spans::claim(row).map(ClaimView::from))
            .await
    }

    /// For each cluster of this name or id, one for each scope in which it has had VMs.
    pub async fn cluster_samples(&mut self, name: &str) -> Result<Vec<ClusterSample>> {
        let sql = Sql::new(
            "SELECT coalesce(cluster_id, cluster) AS tag, min(name) AS vm
             FROM vm_spans JOIN facets USING (facets) JOIN entities USING (entity)",
        );
        let sql = sql.with(" WHERE cluster = ", name).with(" OR cluster_id = ", name).text(" GROUP BY 1, scope");
        let sample = |row: &Row| {
            Ok(ClusterSample { cluster: ClusterId::new(row.text("tag")?), vm: row.parsed("vm", VmId::parse)? })
        };
        sql.map(&self.transaction, sample).await
    }
}
