//! The disks, addresses, interfaces and load balancers that exist at a time.

use cost::{Prices, Rate, ResourceSort};
use engine::load::Loader;
use explain::ResourceView;
use model::{Place, ResourceId, ResourceKind, Standing};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::entities;

#[derive(Default)]
pub struct ResourceFilter {
    pub kind: Option<ResourceKind>,
    pub standing: Option<Standing>,
    /// Those that nothing is attached to, and leftovers.
    pub unused: bool,
    /// Any of these. With `None`, any at all.
    pub ids: Option<Vec<ResourceId>>,
}

/// What resources can have in common, and what their list price goes by.
pub struct ResourceFacets {
    pub provider: String,
    pub kind: ResourceKind,
    pub standing: Standing,
    pub in_use: Option<bool>,
    resource_type: Option<String>,
    size_gib: Option<u32>,
}

impl ResourceFacets {
    fn of(row: &Row) -> Result<Self> {
        Ok(Self {
            provider: row.text("provider")?,
            kind: row.parsed("kind", |text| text.parse().ok())?,
            standing: row.parsed("own_standing", |text| text.parse().ok())?,
            in_use: row.nullable_integer("in_use")?.map(|flag| flag == 1),
            resource_type: row.nullable_text("resource_type")?,
            size_gib: row.nullable_integer("size_gib")?.and_then(|size| size.try_into().ok()),
        })
    }

    pub fn rate(&self, prices: &Prices) -> Option<Rate> {
        let Self { kind, size_gib, in_use, .. } = *self;
        prices.resource_rate(ResourceSort {
            provider: &self.provider,
            kind,
            resource_type: self.resource_type.as_deref(),
            size_gib,
            in_use,
        })
    }
}

const SELECT_RESOURCES: &str = "SELECT name, provider, kind, own_standing, in_use, resource_type, size_gib
    FROM resource_spans JOIN entities USING (entity) JOIN facets USING (facets)";

impl Snapshot {
    /// Whether any has ever been shown.
    pub async fn has_resources(&mut self) -> Result<bool> {
        Sql::new("SELECT 1 FROM resource_spans LIMIT 1").has_rows(&self.transaction).await
    }

    /// In order of id.
    pub async fn resources(
        &mut self,
        filter: &Filter,
        only: &ResourceFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ResourceView>> {
        let mut select = filter.current(Sql::new(SELECT_RESOURCES)).with_some(" AND name > ", after);
        select = select.with_some(" AND kind = ", only.kind.map(<&str>::from));
        select = select.with_some(" AND own_standing = ", only.standing.map(<&str>::from));
        if only.unused {
            select = select.text(" AND (in_use = 0 OR own_standing = 'orphaned')");
        }
        select = match &only.ids {
            Some(ids) => {
                let entities =
                    entities::ids(&self.transaction, ids.iter().map(ResourceId::to_string).collect()).await?;
                select.text(" AND entity").with_keys(entities.into_values())
            }
            // It has the index of names used.
            None => select.text(" AND is_vm = 0"),
        };
        let listed = select.with(" ORDER BY name LIMIT ", limit).map(&self.transaction, listed).await?;
        let at = filter.at;
        let load = |loader: Loader, (id, facets): (ResourceId, ResourceFacets)| async move {
            ResourceView::load(&loader, &id, at, Some(facets.standing)).await
        };
        Ok(self.load_each(listed, load).await?.into_iter().flatten().collect())
    }

    /// Those that are unused, unowned or uncovered, and not kept. Unlike [`Self::resources`], this loads nothing.
    pub async fn unaccounted_resources(&mut self, filter: &Filter) -> Result<Vec<(ResourceId, ResourceFacets)>> {
        let select = filter.current(Sql::new(SELECT_RESOURCES)).with(" AND kept_until <= ", filter.now);
        select.text(" AND in_use = 0 AND own_standing IN ('unowned', 'uncovered')").map(&self.transaction, listed).await
    }

    /// How many there are of each sort.
    pub async fn resource_tallies(&mut self, filter: &Filter) -> Result<Vec<(ResourceFacets, u64)>> {
        let select = Sql::new(
            "SELECT provider, kind, own_standing, in_use, resource_type, size_gib, count(*) AS resources
             FROM resource_spans JOIN facets USING (facets)",
        );
        let tally = |row: &Row| Ok((ResourceFacets::of(row)?, row.count("resources")?));
        filter.current(select).text(" GROUP BY 1, 2, 3, 4, 5, 6").map(&self.transaction, tally).await
    }

    /// The names of the clusters that have resources in a region.
    pub async fn clusters_with_resources(&mut self, filter: &Filter, region: &str) -> Result<Vec<String>> {
        let select = filter.current(Sql::new("SELECT DISTINCT cluster FROM resource_spans JOIN facets USING (facets)"));
        let select = select.with(" AND cluster IS NOT NULL AND region = ", region);
        select.map(&self.transaction, |row| row.text("cluster")).await
    }

    /// Each account and region in which a cluster of this name has had resources.
    pub async fn places_of_resources(&mut self, cluster: &str) -> Result<Vec<Place>> {
        let select = Sql::new("SELECT DISTINCT account, region FROM resource_spans JOIN facets USING (facets)");
        let place = |row: &Row| {
            Ok(Place { account: row.nullable_text("account")?, region: row.nullable_text("region")?, network: None })
        };
        select.with(" WHERE cluster = ", cluster).map(&self.transaction, place).await
    }
}

fn listed(row: &Row) -> Result<(ResourceId, ResourceFacets)> {
    Ok((row.parsed("name", ResourceId::parse)?, ResourceFacets::of(row)?))
}
