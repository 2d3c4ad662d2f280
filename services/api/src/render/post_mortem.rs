//! A post-mortem, for someone who was not there.

use std::collections::BTreeSet;

use app::{Headcount, LauncherSummary, Replay, SourceCoverage, Waste, WasteRow};
use askama::Template;
use engine::rules::{Kind, Remedy};
use explain::wording::kind_meaning;
use explain::{Cause, Finding, LinkBasis, by_cause};
use model::{Time, VmId};
use text::{count, duration, list};

use super::chart::Chart;
use super::style::STYLE;

const UNKNOWN: &str = "unknown";
const NAMELESS: &str = "Someone whom no record names";
const BAR_ROWS: usize = 12;
const BAR_WIDTH: u64 = 40;

pub struct PostMortem<'a> {
    replay: &'a Replay,
    causes: Vec<Cause<'a>>,
    /// The pattern of its times. They leave out their date only if all have the same.
    clock: &'static str,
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
struct HtmlReport<'a> {
    report: &'a PostMortem<'a>,
    replay: &'a Replay,
    chart: Chart,
    style: &'static str,
}

#[derive(Template)]
#[template(path = "report.md")]
struct MarkdownReport<'a> {
    report: &'a PostMortem<'a>,
    replay: &'a Replay,
}

impl<'a> PostMortem<'a> {
    pub fn of(replay: &'a Replay) -> Self {
        let of_findings = replay
            .findings
            .iter()
            .flat_map(|finding| [Some(finding.since), Some(finding.opened_at), finding.closed_at]);
        let of_launches = replay.launchers.iter().flat_map(|launcher| [launcher.first_at, launcher.last_at]);
        let of_reads = replay.coverage.sources.iter().map(|source| source.last_read_at);
        let mut times = of_findings.chain(of_launches).flatten().chain(of_reads).chain([replay.to]);
        let is_one_day = times.all(|time| time.format("%F") == replay.from.format("%F"));
        Self { replay, causes: by_cause(&replay.findings), clock: if is_one_day { "%T" } else { "%F %T" } }
    }

    /// One file that needs no other.
    pub fn html(&self) -> askama::Result<String> {
        let replay = self.replay;
        let chart = Chart::new(&replay.census, replay.from, replay.to, None);
        HtmlReport { report: self, replay, chart, style: STYLE }.render()
    }

    pub fn markdown(&self) -> askama::Result<String> {
        MarkdownReport { report: self, replay: self.replay }.render().map(|text| text + "\n")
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

    fn time(&self, time: Time) -> String {
        time.format(self.clock)
    }

    fn overview(&self) -> String {
        let Replay { findings, census, waste, coverage, .. } = self.replay;
        let (all, closed) = (findings.len(), findings.iter().filter(|finding| finding.closed_at.is_some()).count());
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
        let balance = census.last().map(|last| {
            format!(" The orchestrators then wanted {}, with {}.", count(last.wanted as usize, "VM"), last.balance)
        });
        let wasted = (waste.total.vms > 0).then(|| format!(" {}", self.waste()));
        format!("{found}{}{}", balance.unwrap_or_default(), wasted.unwrap_or_default())
    }

    fn waste(&self) -> String {
        let total = &self.replay.waste.total;
        let cost = match total.basis {
            Some(basis) => format!("which cost {} ({basis})", total.price_tag()),
            None => "for which no price is known".into(),
        };
        match total.vms {
            0 => "No VM was an orphan, so no VM-hours count as wasted.".into(),
            vms => format!("{} spent {:.1} VM-hours orphaned, {cost}.", count(vms as usize, "VM"), total.vm_hours),
        }
    }

    /// What went wrong, who did it, and what to do.
    fn account(&self, cause: &Cause) -> Vec<(&'static str, String)> {
        let Cause { first: finding, others } = cause;
        let Finding { id, kind, opened_at, summary, next_step, .. } = finding;
        let subjects = |other: &&Finding| {
            Vec::from_iter(
                other.vms.iter().map(VmId::to_string).chain(other.resources.iter().map(|own| own.id.to_string())),
            )
        };
        let alike = Some(list(others.iter().flat_map(subjects))).filter(|vms| !vms.is_empty());
        let alike = alike.map(|vms| format!(" The same goes for {} more: {vms}.", others.len())).unwrap_or_default();
        let began = format!("{}, and a read showed it at {}.", self.time(cause.since()), self.time(*opened_at));
        let remedy = match finding.closed_at {
            Some(at) => format!("It closed at {}. Should it come back: {next_step}", self.time(at)),
            None if others.is_empty() => next_step.clone(),
            None => format!("{next_step} Do likewise for the others."),
        };
        let plan = plan_for(cause).filter(|_| finding.closed_at.is_none());
        let lines = [
            ("What it means", Some(kind_meaning(*kind).into())),
            ("What happened", Some(format!("{summary}{alike}"))),
            ("Launched by", self.launchers_of(cause)),
            ("Cost", cause.cost().map(|cost| cost.to_string())),
            ("Began", Some(began)),
            ("Acknowledged", finding.acknowledgement.as_ref().map(|word| format!("It is {word}"))),
            ("What to do", Some(remedy)),
            ("For the exact commands", plan.map(|plan| format!("Read the sources again, and run: {plan}"))),
            ("Finding", Some(finding.team.as_ref().map_or(id.to_string(), |team| format!("{id}, of team {team}")))),
        ];
        lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    /// Where there are several, each with its VMs.
    fn launchers_of(&self, cause: &Cause) -> Option<String> {
        let vms = cause.vms();
        let launched_by = |launcher: &LauncherSummary| -> BTreeSet<&VmId> {
            let own = self.replay.findings.iter().filter(|finding| {
                finding.kind != Kind::LaunchStorm && launcher.findings.iter().any(|id| *id == *finding.id)
            });
            own.flat_map(|finding| &finding.vms).filter(|vm| vms.contains(vm)).collect()
        };
        let mut launchers: Vec<_> =
            self.replay.launchers.iter().map(|launcher| (who(launcher), launched_by(launcher))).collect();
        launchers.retain(|(_, vms)| !vms.is_empty());
        if let [] | [_] = launchers[..] {
            return launchers.pop()?.0;
        }
        let with_vms = |(who, vms): (Option<String>, BTreeSet<&VmId>)| {
            let vms = Vec::from_iter(vms.into_iter().map(VmId::as_str)).join(", ");
            format!("{} ({vms})", who.as_deref().unwrap_or(NAMELESS))
        };
        Some(Vec::from_iter(launchers.into_iter().map(with_vms)).join("; "))
    }

    fn tables(&self) -> [Table; 4] {
        [self.launches(), self.delays(), self.costs(), self.blind_spots()]
    }

    fn launches(&self) -> Table {
        let row = |launcher: &LauncherSummary| {
            let when = match launcher.first_at.zip(launcher.last_at) {
                Some((first, last)) if first == last => self.time(first),
                Some((first, last)) => format!("{} to {}", self.time(first), self.time(last)),
                None => UNKNOWN.into(),
            };
            let controller = match launcher.controller_basis {
                Some(LinkBasis::Inferred) => launcher.controller.as_ref().map(|name| format!("{name}, by tags alone")),
                _ => launcher.controller.clone(),
            };
            let names = [&launcher.principal, &controller, &launcher.purpose]
                .map(|name| name.clone().unwrap_or(UNKNOWN.into()));
            [names.to_vec(), vec![launcher.vms.to_string(), launcher.flagged.to_string(), when]].concat()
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
        let row = |cause: &Cause| {
            let (Finding { id, kind, opened_at, evidence_details, .. }, since) = (cause.first, &cause.since());
            let opening =
                evidence_details.iter().find(|evidence| evidence.at == *opened_at).or(evidence_details.last());
            let opening = opening.map_or(UNKNOWN.into(), |evidence| evidence.text.clone());
            vec![
                format!("{kind} {id}"),
                self.time(*since),
                self.time(*opened_at),
                duration(opened_at.since(*since)),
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
        let Waste { page, .. } = &self.replay.waste;
        let row = |waste: &WasteRow| {
            let cluster = waste.name.clone().unwrap_or(UNKNOWN.into());
            vec![cluster, waste.vms.to_string(), format!("{:.1}", waste.vm_hours), waste.price_tag()]
        };
        let (columns, rows) = (&["Cluster", "VMs", "VM-hours", "Cost"], page.items.iter().map(row).collect());
        Table { heading: "Waste", remark: self.waste(), points: Vec::new(), columns, rows }
    }

    fn blind_spots(&self) -> Table {
        let Replay { coverage, launchers, abridged, .. } = self.replay;
        let nameless: u64 =
            launchers.iter().filter(|launcher| launcher.principal.is_none()).map(|launcher| launcher.vms).sum();
        let nameless =
            (nameless > 0).then(|| format!("no record says who launched {}", count(nameless as usize, "VM")));
        let ageless: u64 =
            launchers.iter().filter(|launcher| launcher.first_at.is_none()).map(|launcher| launcher.vms).sum();
        let ageless = (ageless > 0).then(|| {
            let vms = count(ageless as usize, "VM");
            format!("no record dates the launch of {vms}, so the trouble may be far older than the first listing, where the chart and the waste start")
        });
        let abridged =
            abridged.then(|| "too much happened to tell it all, so choose a shorter window or a filter".into());
        let row = |source: &SourceCoverage| {
            vec![
                source.scope.clone(),
                source.kind.clone(),
                self.time(source.last_read_at),
                source.completeness.to_string(),
            ]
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
        let top = census.iter().map(|headcount| headcount.alive).max().unwrap_or(0).max(BAR_WIDTH);
        let worst = census
            .iter()
            .max_by_key(|headcount| headcount.alive.abs_diff(headcount.wanted))
            .map(|headcount| headcount.at);
        let is_shown = |&(index, headcount): &(usize, &Headcount)| {
            index % census.len().div_ceil(BAR_ROWS) == 0 || index + 1 == census.len() || Some(headcount.at) == worst
        };
        let width = self.replay.from.format(self.clock).len();
        let row = |(_, Headcount { at, wanted, alive, balance }): (usize, &Headcount)| {
            let [claimed, all] = [balance.claimed, *alive].map(|vms| (vms * BAR_WIDTH).div_ceil(top) as usize);
            let bar = "█".repeat(claimed) + &"░".repeat(all - claimed);
            format!("{}  {wanted:>6}  {alive:>6}  {:>7}  {bar}", at.format(self.clock), balance.claimed)
                .trim_end()
                .into()
        };
        let header = format!("{:width$}  wanted   alive  claimed", "");
        [header].into_iter().chain(census.iter().enumerate().filter(is_shown).map(row)).collect()
    }
}

fn who(launcher: &LauncherSummary) -> Option<String> {
    let who = match (&launcher.controller, &launcher.principal) {
        (Some(controller), principal) if launcher.controller_basis == Some(LinkBasis::Inferred) => {
            format!("{}, with the tags of {controller}", principal.as_deref().unwrap_or(NAMELESS))
        }
        (Some(controller), Some(principal)) => format!("{controller}, acting as {principal}"),
        (controller, principal) => controller.clone().or(principal.clone())?,
    };
    Some(who + &launcher.purpose.as_ref().map(|purpose| format!(", for {purpose}")).unwrap_or_default())
}

/// The command that prints what would clean it up.
fn plan_for(Cause { first: finding, others }: &Cause) -> Option<String> {
    let arguments = if others.is_empty() { finding.id.as_str() } else { finding.cause.as_str() };
    (!matches!(finding.kind.rule().remedy, Remedy::Manual | Remedy::Advice) || finding.kind == Kind::LaunchStorm)
        .then(|| format!("vmledger plan {arguments}"))
}
