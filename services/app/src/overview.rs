//! The whole ledger at a glance, for the first page and for metrics. Each answer comes from one snapshot.

use std::time::Duration;

use cost::Cost;
use engine::rules::Kind;
use explain::Finding;
use model::{Span, Time};
use store::{FindingFilter, Tally};

use crate::balance::{Balance, Headcount, census};
use crate::coverage::{Coverage, coverage};
use crate::error::Error;
use crate::leaks::{LeakParams, Selection, TeamCost};
use crate::params::{View, Window};
use crate::refinement::Refinement;
use crate::service::Service;
use crate::waste::{self, Grouping, Waste};
use crate::worth_a_look::worth_a_look;

pub struct Overview {
    pub now: Time,
    /// Acknowledged ones only if all were asked for.
    pub findings: Vec<Finding>,
    /// Of those that are open, counting each VM once.
    pub cost: Option<Cost>,
    /// How many open findings are acknowledged.
    pub acknowledged: usize,
    pub balance: Balance,
    /// From `census_from` until now.
    pub census: Vec<Headcount>,
    pub census_from: Time,
    pub coverage: Coverage,
}

pub struct Gauges {
    /// The open ones.
    pub findings: Vec<Finding>,
    /// Of the VMs that those waste, by whether they are acknowledged.
    pub costs: [(bool, Vec<TeamCost>); 2],
    /// Of the VMs that are unowned or uncovered.
    pub unaccounted: Option<Cost>,
    pub tallies: Vec<Tally>,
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
        let cost = Cost::total(selection.wasted().iter().map(|vm| &vm.cost));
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
            acknowledged,
            balance: Balance::of(&tallies),
            census,
            census_from,
            coverage,
        })
    }

    /// The open findings, acknowledged ones too, and the balance.
    pub async fn open_findings(&self, view: &View) -> Result<(Vec<Finding>, Balance), Error> {
        let mut reader = self.read(view).await?;
        let (findings, _) = reader.findings(&FindingFilter::default()).await?;
        Ok((findings, Balance::of(&reader.snapshot.tallies(&reader.filter).await?)))
    }

    pub async fn last_listed_at(&self, view: &View) -> Result<Option<Time>, Error> {
        let listings = self.read(view).await?.snapshot.last_listings(Time::LATEST).await?;
        Ok(listings.into_iter().map(|listing| listing.at).max())
    }

    pub async fn gauges(&self) -> Result<Gauges, Error> {
        let view = View::default();
        // Before the read, or the day would end after the reader's time, and fall short.
        let last_day = Window::default().ends(&view)?;
        let mut reader = self.read(&view).await?;
        let (findings, vms) = reader.findings(&FindingFilter::default()).await?;
        let of_vms = || findings.iter().filter(|finding| finding.kind != Kind::LaunchStorm);
        let costs = [false, true].map(|acknowledged| {
            (acknowledged, TeamCost::of(vms.wasted_by(of_vms().filter(|finding| finding.acknowledged == acknowledged))))
        });
        let tallies = reader.snapshot.tallies(&reader.filter).await?;
        let waste = waste::add_up(&mut reader, last_day, Grouping::Team).await?;
        let unaccounted = worth_a_look(&mut reader, &tallies).await?.cost;
        let mut outboxes = Vec::new();
        for destination in &self.notify {
            outboxes.push((destination.name.clone(), reader.snapshot.outbox(&destination.name).await?.len()));
        }
        let coverage = coverage(self, &mut reader, &view, &tallies).await?;
        Ok(Gauges { findings, costs, unaccounted, tallies, waste, coverage, outboxes })
    }
}
