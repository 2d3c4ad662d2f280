//! The whole ledger at a glance, for the first page and for metrics. Each answer comes from one snapshot.

use std::time::Duration;

use cost::Cost;
use engine::rules::Kind;
use explain::Finding;
use model::{Span, Time};
use store::{FilterValues, FindingFilter, ResourceFacets, Tally};

use crate::appraisal::TeamCost;
use crate::balance::{Balance, Headcount, census};
use crate::coverage::{Coverage, coverage};
use crate::error::Error;
use crate::leaks::{LeakParams, Selection};
use crate::params::{View, Window};
use crate::refinement::Refinement;
use crate::service::Service;
use crate::waste::{self, Grouping, Waste};
use crate::worth_a_look::{WorthALook, worth_a_look};

pub struct Overview {
    pub now: Time,
    /// Acknowledged ones only if all were asked for.
    pub findings: Vec<Finding>,
    /// Of those that are open and not acknowledged, counting each VM once.
    pub cost: Option<Cost>,
    pub teams: Vec<TeamCost>,
    /// The open findings that are acknowledged.
    pub acknowledged: Vec<Finding>,
    pub worth_a_look: WorthALook,
    pub balance: Balance,
    /// From `census_from` until now.
    pub census: Vec<Headcount>,
    pub census_from: Time,
    pub coverage: Coverage,
}

/// The ledger at one time of a replay.
pub struct Glance {
    /// The open ones, acknowledged or not.
    pub findings: Vec<Finding>,
    pub balance: Balance,
    pub coverage: Coverage,
}

pub struct Gauges {
    /// The open ones.
    pub findings: Vec<Finding>,
    /// Of what those waste, by whether they are acknowledged.
    pub costs: [(bool, Vec<TeamCost>); 2],
    /// Of the VMs that are unowned or uncovered.
    pub unaccounted: Option<Cost>,
    /// Of the resources that are so, and unused.
    pub unaccounted_resources: Option<Cost>,
    pub tallies: Vec<Tally>,
    /// How many there are of each sort.
    pub resources: Vec<(ResourceFacets, u64)>,
    /// How many messages wait for each destination.
    pub outboxes: Vec<(String, usize)>,
    /// Of the last day, by team.
    pub waste: Waste,
    pub coverage: Coverage,
}

impl Service {
    /// The census reaches back by `history`; else to before the oldest finding began.
    pub async fn overview(
        &self,
        params: &LeakParams,
        view: &View,
        history: Option<Duration>,
    ) -> Result<Overview, Error> {
        let mut reader = self.read(view).await?;
        let selection = Selection::load(&mut reader, params, &Refinement::default()).await?;
        let wasted = selection.wasted(Finding::needs_attention);
        let (cost, teams) = (wasted.cost(), wasted.by_team());
        let Selection { findings, acknowledged, .. } = selection;

        let now = reader.filter.now.min(Time::LATEST);
        let with_margin = findings.iter().map(|finding| finding.since - now.since(finding.since) / 20);
        let fitted = with_margin.fold(now - Window::USUAL, Time::min);
        let census_from = history.map_or(fitted, |history| now - history);
        let census = census(&mut reader, Span::new(census_from, now.next())).await?;

        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let coverage = coverage(self, &mut reader, view, &tallies).await?;
        Ok(Overview {
            now,
            findings,
            cost,
            teams,
            acknowledged,
            worth_a_look: worth_a_look(&mut reader, &tallies).await?,
            balance: Balance::of(&tallies),
            census,
            census_from,
            coverage,
        })
    }

    pub async fn glance(&self, view: &View) -> Result<Glance, Error> {
        let mut reader = self.read(view).await?;
        let (findings, _) = reader.findings(&FindingFilter::default()).await?;
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let coverage = coverage(self, &mut reader, view, &tallies).await?;
        Ok(Glance { findings, balance: Balance::of(&tallies), coverage })
    }

    pub async fn filter_values(&self) -> Result<FilterValues, Error> {
        Ok(self.read(&View::default()).await?.snapshot.filter_values().await?)
    }

    pub async fn gauges(&self) -> Result<Gauges, Error> {
        let view = View::default();
        // Before the read, or the day would end after the reader's time, and fall short.
        let last_day = Window::default().ends(&view)?;
        let mut reader = self.read(&view).await?;
        let (findings, flagged) = reader.findings(&FindingFilter::default()).await?;
        let of_vms = || findings.iter().filter(|finding| finding.kind != Kind::LaunchStorm);
        let costs = [false, true].map(|acknowledged| {
            (acknowledged, flagged.wasted_by(of_vms().filter(|finding| finding.acknowledged == acknowledged)).by_team())
        });
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let waste = waste::add_up(&mut reader, last_day, Grouping::Team).await?;
        let WorthALook { cost: unaccounted, unused, .. } = worth_a_look(&mut reader, &tallies).await?;
        let resources = reader.snapshot.resource_tallies(&reader.filter).await?;
        let mut outboxes = Vec::new();
        for destination in &self.notify {
            outboxes.push((destination.name.clone(), reader.snapshot.outbox(&destination.name).await?.len()));
        }
        let coverage = coverage(self, &mut reader, &view, &tallies).await?;
        Ok(Gauges {
            findings,
            costs,
            unaccounted,
            unaccounted_resources: unused.cost,
            tallies,
            resources,
            waste,
            coverage,
            outboxes,
        })
    }
}
