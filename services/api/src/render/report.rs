//! A post-mortem, for someone who was not there.

use askama::Template;
use ledger::view::{self, Finding, Kind, LinkBasis};
use ledger::{Time, count, lapse, list};

use super::{Chart, STYLE};
use crate::routes::replay::{Headcount, Launcher};
use crate::{Replay, Source, Waste, WasteRow};

const UNKNOWN: &str = "unknown";
const BAR_ROWS: usize = 12;
const BAR_WIDTH: u64 = 40;

pub struct Report<'a> {
    replay: &'a Replay,
    /// The first finding of each cause, and the others.
    causes: Vec<(&'a Finding, Vec<&'a Finding>)>,
}

/// A section that both formats lay out alike.
struct Table {
    heading: &'static str,
    remark: String,
    /// Blind spots.
    points: Vec<String>,
    columns: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Html<'a> {
    report: &'a Report<'a>,
    replay: &'a Replay,
    chart: Chart,
    style: &'static str,
}

#[derive(Template)]
#[template(path = "report.md")]
struct Markdown<'a> {
    report: &'a Report<'a>,
    replay: &'a Replay,
}

impl<'a> Report<'a> {
    pub fn of(replay: &'a Replay) -> Self {
        Self { replay, causes: view::causes(&replay.findings) }
    }

    /// One file that needs no other.
    pub fn html(&self) -> askama::Result<String> {
        let replay = self.replay;
        let chart = Chart::new(&replay.census, replay.from, replay.to, None);
        Html { report: self, replay, chart, style: STYLE }.render()
    }

    pub fn markdown(&self) -> askama::Result<String> {
        Markdown { report: self, replay: self.replay }.render().map(|text| text + "\n")
    }

    fn title(&self) -> String {
        let filters = list(self.replay.filters.iter().map(|(name, value)| format!("{name} {value}")));
        format!("Post-mortem of {}", if filters.is_empty() { "the whole fleet" } else { &filters })
    }

    fn period(&self) -> String {
        let Replay { from, to, known_at, .. } = self.replay;
        let known = known_at.map(|at| format!(", as the ledger knew it at {}", at.format("%F %R"))).unwrap_or_default();
        format!("From {} to {}{known}. All times are UTC.", from.format("%F %R"), to.format("%F %R"))
    }

    /// Whether a time of day alone says when.
    fn clock(&self) -> &'static str {
        if self.replay.from.format("%F") == self.replay.to.format("%F") { "%T" } else { "%F %T" }
    }

    fn time(&self, time: Time) -> String {
        time.format(if time.format("%F") == self.replay.from.format("%F") { self.clock() } else { "%F %T" })
    }

    fn overview(&self) -> String {
        let Replay { findings, census, waste, coverage, .. } = self.replay;
        let (all, closed) = (findings.len(), findings.iter().filter(|it| it.closed_at.is_some()).count());
        let causes =
            (self.causes.len() < all).then(|| format!(", which come down to {}", count(self.causes.len(), "cause")));
        let found = match all {
            0 if coverage.is_blind() => "The ledger found nothing wrong, but it could not see everything.".into(),
            0 => "The ledger found nothing wrong.".into(),
            _ => format!(
                "The ledger has {}{}; {} had closed by the end.",
                count(all, "finding"),
                causes.unwrap_or_default(),
                if closed == 0 { "none".into() } else { closed.to_string() }
            ),
        };
        let balance = census.last().map(|it| {
            format!(" The orchestrators then wanted {}, with {}.", count(it.wanted as usize, "VM"), it.balance)
        });
        let wasted = (waste.total.vms > 0).then(|| format!(" {}", self.waste()));
        format!("{found}{}{}", balance.unwrap_or_default(), wasted.unwrap_or_default())
    }

    fn waste(&self) -> String {
        let (total, currency) = (&self.replay.waste.total, &self.replay.waste.currency);
        let cost = match total.known_cost {
            Some(_) => format!("which cost {}", total.price_tag(currency)),
            None => "for which no price is configured".into(),
        };
        match total.vms {
            0 => "No VM was an orphan, so no VM-hours count as wasted.".into(),
            vms => format!("{} spent {:.1} VM-hours orphaned, {cost}.", count(vms as usize, "VM"), total.vm_hours),
        }
    }

    /// What went wrong, who did it, and what to do.
    fn account(&self, finding: &Finding, others: &[&Finding]) -> Vec<(&'static str, String)> {
        let Finding { id, kind, since, opened_at, summary, next_step, .. } = finding;
        let alike = Some(list(others.iter().flat_map(|it| it.vms.clone()))).filter(|vms| !vms.is_empty());
        let alike = alike.map(|vms| format!(" The same goes for {} more: {vms}.", others.len())).unwrap_or_default();
        let began = format!("{}, and a read showed it at {}.", self.time(*since), self.time(*opened_at));
        let remedy = match finding.closed_at {
            Some(at) => format!("It closed at {}. Should it come back: {next_step}", self.time(at)),
            None if others.is_empty() => next_step.clone(),
            None => format!("{next_step} Do likewise for the others."),
        };
        let plan = plan_for(finding, others).filter(|_| finding.closed_at.is_none());
        let lines = [
            ("What it means", Some(kind.meaning().into())),
            ("What happened", Some(format!("{summary}{alike}"))),
            ("Launched by", self.launchers_of(finding)),
            ("Began", Some(began)),
            ("Acknowledged", finding.acknowledgement.as_ref().map(|word| format!("It is {word}"))),
            ("What to do", Some(remedy)),
            ("For the exact commands", plan.map(|plan| format!("Read the sources again, and run: {plan}"))),
            ("Finding", Some(finding.team.as_ref().map_or(id.clone(), |team| format!("{id}, of team {team}")))),
        ];
        lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    fn launchers_of(&self, finding: &Finding) -> Option<String> {
        let hands = self.replay.launchers.iter().filter(|it| it.findings.contains(&finding.id)).filter_map(|it| {
            let hand = match (&it.controller, &it.principal) {
                (Some(controller), principal) if it.controller_basis == Some(LinkBasis::Inferred) => {
                    format!(
                        "{}, with the tags of {controller}",
                        principal.as_deref().unwrap_or("Someone whom no record names")
                    )
                }
                (Some(controller), Some(principal)) => format!("{controller}, acting as {principal}"),
                (controller, principal) => controller.clone().or(principal.clone())?,
            };
            Some(hand + &it.purpose.as_ref().map(|purpose| format!(", for {purpose}")).unwrap_or_default())
        });
        Some(hands.collect::<Vec<_>>().join("; ")).filter(|hands| !hands.is_empty())
    }

    fn tables(&self) -> [Table; 4] {
        [self.launches(), self.delays(), self.costs(), self.blind_spots()]
    }

    fn launches(&self) -> Table {
        let row = |it: &Launcher| {
            let when = match it.first_at.zip(it.last_at) {
                Some((first, last)) if first == last => self.time(first),
                Some((first, last)) => format!("{} to {}", self.time(first), self.time(last)),
                None => UNKNOWN.into(),
            };
            let controller = match it.controller_basis {
                Some(LinkBasis::Inferred) => it.controller.as_ref().map(|name| format!("{name}, by tags alone")),
                _ => it.controller.clone(),
            };
            let names = [&it.principal, &controller, &it.purpose].map(|name| name.clone().unwrap_or(UNKNOWN.into()));
            [names.to_vec(), vec![it.vms.to_string(), it.flagged.to_string(), when]].concat()
        };
        let rows: Vec<_> = self.replay.launchers.iter().map(row).collect();
        let remark = match rows.len() {
            0 => "No VM was launched in the window, and none has a finding.",
            _ => "These are the VMs that were launched in the window, or that have a finding.",
        };
        let columns = &["Who", "Through", "For", "VMs", "With a finding", "When"];
        Table { heading: "Who launched what", remark: remark.into(), points: Vec::new(), columns, rows }
    }

    fn delays(&self) -> Table {
        let row = |&(Finding { id, kind, since, opened_at, grounds, .. }, _): &(&Finding, _)| {
            let opening = grounds.iter().find(|it| it.at == *opened_at).or(grounds.last());
            let opening = opening.map_or(UNKNOWN.into(), |it| it.text.clone());
            vec![
                format!("{kind} {id}"),
                self.time(*since),
                self.time(*opened_at),
                lapse(opened_at.since(*since)),
                opening,
            ]
        };
        let remark = match self.causes.len() {
            0 => "There was nothing to know.",
            _ => {
                "A finding opens at the first read that shows it after its grace period, so rarer reads mean a longer wait."
            }
        };
        Table {
            heading: "How long until it could have been known",
            remark: remark.into(),
            points: Vec::new(),
            columns: &["Finding", "Began", "First shown", "Wait", "Shown by"],
            rows: self.causes.iter().map(row).collect(),
        }
    }

    fn costs(&self) -> Table {
        let Waste { page, currency, .. } = &self.replay.waste;
        let row = |it: &WasteRow| {
            let cluster = it.name.clone().unwrap_or(UNKNOWN.into());
            vec![cluster, it.vms.to_string(), format!("{:.1}", it.vm_hours), it.price_tag(currency)]
        };
        let (columns, rows) = (&["Cluster", "VMs", "VM-hours", "Cost"], page.items.iter().map(row).collect());
        Table { heading: "Waste", remark: self.waste(), points: Vec::new(), columns, rows }
    }

    fn blind_spots(&self) -> Table {
        let Replay { coverage, launchers, abridged, .. } = self.replay;
        let nameless: u64 = launchers.iter().filter(|it| it.principal.is_none()).map(|it| it.vms).sum();
        let nameless =
            (nameless > 0).then(|| format!("no record says who launched {}", count(nameless as usize, "VM")));
        let ageless: u64 = launchers.iter().filter(|it| it.first_at.is_none()).map(|it| it.vms).sum();
        let ageless = (ageless > 0).then(|| {
            let vms = count(ageless as usize, "VM");
            format!("no record dates the launch of {vms}, so the trouble may be far older than the first listing, where the chart and the waste start")
        });
        let abridged =
            abridged.then(|| "too much happened to tell it all, so choose a shorter window or a filter".into());
        let row = |it: &Source| {
            vec![it.scope.clone(), it.kind.clone(), self.time(it.last_read_at), it.completeness.to_string()]
        };
        Table {
            heading: "What the ledger could not see",
            remark: "It knows only what its sources said. What came and went between two reads, and left no record, is missing.".into(),
            points: coverage.gaps.iter().map(|gap| gap.message.clone()).chain(nameless).chain(ageless).chain(abridged).collect(),
            columns: &["Source", "Kind", "Last read", "Completeness"],
            rows: coverage.sources.iter().map(row).collect(),
        }
    }

    /// The chart in characters: a few of its steps, with the first, the last and the worst among them.
    fn bars(&self) -> Vec<String> {
        let census = &self.replay.census;
        let top = census.iter().map(|it| it.alive).max().unwrap_or(0).max(BAR_WIDTH);
        let worst = census.iter().max_by_key(|it| it.alive.abs_diff(it.wanted)).map(|it| it.at);
        let is_shown = |&(index, it): &(usize, &Headcount)| {
            index % census.len().div_ceil(BAR_ROWS) == 0 || index + 1 == census.len() || Some(it.at) == worst
        };
        let width = self.replay.from.format(self.clock()).len();
        let row = |(_, Headcount { at, wanted, alive, balance }): (usize, &Headcount)| {
            let [claimed, all] = [balance.claimed, *alive].map(|vms| (vms * BAR_WIDTH).div_ceil(top) as usize);
            let bar = "█".repeat(claimed) + &"░".repeat(all - claimed);
            format!("{}  {wanted:>6}  {alive:>6}  {:>7}  {bar}", at.format(self.clock()), balance.claimed)
                .trim_end()
                .into()
        };
        let header = format!("{:width$}  wanted   alive  claimed", "");
        [header].into_iter().chain(census.iter().enumerate().filter(is_shown).map(row)).collect()
    }
}

/// The command that prints what would clean it up.
fn plan_for(finding: &Finding, others: &[&Finding]) -> Option<String> {
    let cluster = finding.cluster.as_deref().filter(|_| !others.is_empty()).and_then(|it| shlex::try_quote(it).ok());
    let arguments = cluster.map_or(finding.id.clone(), |cluster| format!("--cluster {cluster}"));
    (!matches!(finding.kind, Kind::StuckTaint | Kind::StuckDeleting)).then(|| format!("vmledger plan {arguments}"))
}
