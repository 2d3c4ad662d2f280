//! How many VMs there were, at a time and over a window.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use model::{Span, Standing, Time};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::balance::{self, CountChange};
use crate::tables::facets::FacetsId;

/// Finer than a chart can show.
const CENSUS_STEPS: i64 = 720;
const MOST_FILTER_VALUES: usize = 2000;

/// The counts at the start of a window, and after each step in which they changed.
pub type Census = Vec<(Time, StandingCounts)>;

#[derive(Clone, Default, PartialEq)]
pub struct StandingCounts {
    pub wanted: i64,
    pub alive: BTreeMap<Standing, i64>,
}

/// How many alive VMs have all of these in common.
pub struct Tally {
    /// What the store calls them.
    pub facets: i64,
    pub standing: Standing,
    pub scope: Option<String>,
    pub cluster: Option<String>,
    pub provider: Option<String>,
    pub team: Option<String>,
    /// For VMs that are uncovered, the kind of listing that would cover them.
    pub unread: Option<String>,
    /// For VMs that are unowned or uncovered, and not stopped, their type. Empty if that is unknown.
    pub running_as: Option<String>,
    pub vms: u64,
}

/// What each filter can be given, in order.
pub struct FilterValues {
    pub providers: Vec<String>,
    pub accounts: Vec<String>,
    pub clusters: Vec<String>,
    pub teams: Vec<String>,
}

impl Snapshot {
    pub async fn filter_values(&mut self) -> Result<FilterValues> {
        let values = async |column| {
            let select = Sql::new("SELECT DISTINCT ").text(column).text(" AS name FROM facets WHERE ").text(column);
            let select = select.with(" IS NOT NULL ORDER BY 1 LIMIT ", MOST_FILTER_VALUES);
            select.map(&self.transaction, |row| Ok(row.text("name")?.to_owned())).await
        };
        Ok(FilterValues {
            providers: values("provider").await?,
            accounts: values("account").await?,
            clusters: values("cluster").await?,
            teams: values("team").await?,
        })
    }

    pub async fn tallies(&mut self, filter: &Filter) -> Result<Vec<Tally>> {
        let counts = self.count_changes(Span::instant(filter.at)).await?;
        let counts: HashMap<FacetsId, i64> = counts.into_iter().map(|change| (change.facets, change.by)).collect();
        let select =
            Sql::new("SELECT * FROM facets WHERE standing IS NOT NULL AND facets").with_keys(counts.keys().copied());
        let tally = |row: &Row| {
            Ok(Tally {
                facets: row.integer("facets")?,
                running_as: row.nullable_text("running_as")?,
                standing: row.parsed("standing", |text| text.parse().ok())?,
                scope: row.nullable_text("scope")?,
                cluster: row.nullable_text("cluster")?,
                unread: row.nullable_text("unread")?,
                provider: row.nullable_text("provider")?,
                team: row.nullable_text("team")?,
                vms: counts[&FacetsId::of(row)?].unsigned_abs(),
            })
        };
        filter.narrow(select).map(&self.transaction, tally).await
    }

    pub async fn census(&mut self, filter: &Filter, window: Span) -> Result<Census> {
        let mut changes = self.count_changes(window).await?;
        let used: BTreeSet<FacetsId> = changes.iter().map(|change| change.facets).collect();
        let select = Sql::new(
            "SELECT facets, standing, is_wanted FROM facets WHERE (standing IS NOT NULL OR is_wanted = 1) AND facets",
        );
        let read = |row: &Row| Ok((FacetsId::of(row)?, (row.nullable_word("standing")?, row.integer("is_wanted")?)));
        let counted: HashMap<FacetsId, (Option<Standing>, i64)> =
            filter.narrow(select.with_keys(used)).map(&self.transaction, read).await?.into_iter().collect();
        changes.retain(|change| counted.contains_key(&change.facets));
        changes.sort_unstable_by_key(|change| change.at);

        let length = ((window.until.millis() - window.from.millis()) / CENSUS_STEPS).max(1);
        let step_of = |change: &CountChange| {
            (change.at > window.from).then(|| (change.at.millis() - window.from.millis()) / length)
        };
        let (mut census, mut counts) = (vec![(window.from, StandingCounts::default())], StandingCounts::default());
        for step in changes.chunk_by(|one, other| step_of(one) == step_of(other)) {
            for change in step {
                let (standing, wanted) = counted[&change.facets];
                counts.wanted += wanted * change.by;
                standing.into_iter().for_each(|standing| *counts.alive.entry(standing).or_default() += change.by);
            }
            counts.alive.retain(|_, vms| *vms != 0);
            let at = step[step.len() - 1].at;
            census.pop_if(|(last_at, _)| *last_at == at);
            if census.last().is_none_or(|(_, last)| *last != counts) {
                census.push((at, counts.clone()));
            }
        }
        Ok(census)
    }

    /// The counts at the start of the window, as one change for each of the facets, and the changes within it.
    async fn count_changes(&mut self, window: Span) -> Result<Vec<CountChange>> {
        if !self.is_of_the_past() {
            return balance::within(&self.transaction, window).await;
        }
        // The balance has only what is known now.
        let mut changes: BTreeMap<(Time, FacetsId), i64> = BTreeMap::new();
        for (table, end) in
            [("vm_spans", "CASE WHEN until < ended_at THEN until ELSE ended_at END"), ("claim_spans", "until")]
        {
            let select = Sql::new("SELECT facets, count(*) AS spans")
                .with(", CASE WHEN since > ", window.from)
                .with(" THEN since ELSE ", window.from);
            let select = select
                .text(" END AS since, CASE WHEN ")
                .text(end)
                .with(" < ", window.until)
                .text(" THEN ")
                .text(end)
                .with(" ELSE ", window.until);
            let select = select.text(" END AS until FROM ").text(table).with(" WHERE since < ", window.until);
            let select = select
                .text(" AND ")
                .text(end)
                .with(" > ", window.from)
                .text(" AND since < ")
                .text(end)
                .text(" GROUP BY 1, 3, 4");
            select
                .for_each(&self.transaction, |row| {
                    let (span, facets, spans) = (row.span()?, FacetsId::of(row)?, row.integer("spans")?);
                    *changes.entry((span.from, facets)).or_default() += spans;
                    *changes.entry((span.until, facets)).or_default() -= spans;
                    Ok(())
                })
                .await?;
        }
        Ok(changes
            .into_iter()
            .filter(|&((at, _), _)| at < window.until)
            .map(|((at, facets), by)| CountChange { at, facets, by })
            .collect())
    }
}
