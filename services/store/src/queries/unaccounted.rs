//! The VMs that are unowned or uncovered. They can be most of a fleet, so only the dearest are loaded.

use std::collections::HashMap;

use cost::Prices;
use explain::VmView;
use model::{Standing, Time, VmId, known};

use super::counts::Tally;
use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::Result;
use crate::sql::Sql;

/// With more, it is quicker to go through all VMs in order.
const MOST_SORTED: u64 = 2048;

impl Tally {
    pub fn is_unaccounted(&self) -> bool {
        matches!(self.standing, Standing::Unowned | Standing::Uncovered)
    }

    /// Of each of its VMs, if those are unowned or uncovered.
    pub fn rate(&self, prices: &Prices) -> Option<cost::Rate> {
        prices.rate(self.provider.as_deref()?, known(self.running_as.as_deref()?))
    }
}

impl Snapshot {
    /// Up to `limit` of the tallies' unowned and uncovered VMs, those of the dearest types first. Each comes with its tally.
    pub async fn dearest_unaccounted<'a>(
        &mut self,
        filter: &Filter,
        tallies: &'a [Tally],
        prices: &Prices,
        limit: usize,
    ) -> Result<Vec<(VmView, &'a Tally)>> {
        let hourly = |tally: &Tally| tally.rate(prices).map_or(-1.0, |rate| rate.hourly);
        let mut dearest: Vec<(f64, &Tally)> =
            tallies.iter().filter(|tally| tally.is_unaccounted()).map(|tally| (hourly(tally), tally)).collect();
        dearest.sort_by(|(one, _), (other, _)| other.total_cmp(one));

        // Those of the price at which the limit is reached go by their names.
        let (mut wholly, mut partly, mut room) = (Vec::new(), Vec::new(), limit);
        for alike in dearest.chunk_by(|(one, _), (other, _)| one == other) {
            let tallies = alike.iter().map(|&(_, tally)| tally);
            let Some(left) = room.checked_sub(tallies.clone().map(|tally| tally.vms as usize).sum()) else {
                partly.extend(tallies);
                break;
            };
            wholly.extend(tallies);
            room = left;
        }
        let found = [self.first_of(filter, wholly, limit).await?, self.first_of(filter, partly, room).await?].concat();
        let (at, ids) = (filter.at, found.iter().map(|(vm, tally)| (vm.clone(), tally.standing)).collect());
        let vms = self.load_each(ids, |loader, (vm, standing): (VmId, Standing)| async move {
            VmView::load(&loader, &vm, at, Some(standing)).await
        });
        Ok(vms.await?.into_iter().zip(found).map(|(vm, (_, tally))| (vm, tally)).collect())
    }

    /// In order of id.
    async fn first_of<'a>(
        &mut self,
        filter: &Filter,
        tallies: Vec<&'a Tally>,
        limit: usize,
    ) -> Result<Vec<(VmId, &'a Tally)>> {
        if tallies.is_empty() || limit == 0 {
            return Ok(Vec::new());
        }
        let select = Sql::new(match tallies.iter().map(|tally| tally.vms).sum() {
            ..MOST_SORTED => {
                "SELECT name, facets FROM vm_spans CROSS JOIN entities WHERE entities.entity = vm_spans.entity"
            }
            _ => {
                "SELECT name, facets FROM entities CROSS JOIN vm_spans WHERE entities.entity = vm_spans.entity AND is_vm = 1"
            }
        });
        let select = match filter.at {
            // Spelled as its index is.
            Time::LATEST => select.text(" AND until = 253402300799999 AND ended_at = 253402300799999"),
            at => select.with(" AND since <= ", at).with(" AND until > ", at).with(" AND ended_at > ", at),
        };
        let by_facets: HashMap<i64, &Tally> = tallies.into_iter().map(|tally| (tally.facets, tally)).collect();
        let select =
            select.text(" AND facets").with_keys(by_facets.keys().copied()).with(" ORDER BY name LIMIT ", limit);
        select
            .map(&self.transaction, |row| Ok((row.parsed("name", VmId::parse)?, by_facets[&row.integer("facets")?])))
            .await
    }
}
