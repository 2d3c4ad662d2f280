//! The story of a window, with all that a post-mortem needs.

mod launchers;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use engine::load::Loader;
use explain::{Finding, Scene, finding_story, story, tell};
use model::{FindingId, Span, Subject, Time, VmId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::balance::{Headcount, census};
use crate::coverage::{Coverage, coverage_at};
use crate::error::Error;
use crate::paging::Page;
use crate::params::{View, When, Window};
use crate::service::{QueryContext, Service};
use crate::waste::{self, Grouping, Waste};
pub use launchers::LauncherSummary;

/// Nobody reads a story of more VMs than this, or of more claims.
const MOST_SUBJECTS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub from: Time,
    pub to: Time,
    pub known_at: Option<Time>,
    /// The filters that it is narrowed by.
    pub filters: BTreeMap<String, String>,
    /// The story, in order of time.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<Scene>,
    /// Too much happened, so the story and `launchers` leave out some VMs and claims; first those without a finding.
    pub abridged: bool,
    /// Those whose condition held within the window, also if only later evidence opened them.
    pub findings: Vec<Finding>,
    pub census: Vec<Headcount>,
    /// Of the VMs that were launched within the window, or that have a finding.
    pub launchers: Vec<LauncherSummary>,
    pub waste: Waste,
    /// At the end of the window.
    pub coverage: Coverage,
}

impl Service {
    /// The story is whole, on one page.
    pub async fn replay(&self, window: &Window, view: &View) -> Result<Replay, Error> {
        let (from, to) = window.ends(view)?;
        let (mut reader, window) = (self.read(view).await?, Span::new(from, to.next()));
        let episodes = reader.snapshot.episodes_in(&reader.filter, window, None).await?;
        let (openings, mut findings): (Vec<_>, Vec<_>) =
            episodes.into_iter().map(|episode| (episode.opening, episode.finding)).unzip();
        reader.appraise(&mut findings).await?;
        let by_vm = findings_by_vm(&findings);
        let changed = reader.snapshot.changed(&reader.filter, window, MOST_SUBJECTS + 1).await?;
        let (subjects, abridged) = subjects(by_vm.keys().cloned().collect(), changed, MOST_SUBJECTS);

        let vms = subjects.iter().filter_map(Subject::vm).cloned().collect();
        let launches = reader.snapshot.load_each(vms, |loader, id| launchers::launch(loader, id, window)).await?;
        Ok(Replay {
            from,
            to,
            known_at: view.known_at.map(|When(at)| at),
            filters: view.filters().map(|(name, value)| (name.into(), value.into())).collect(),
            page: Page {
                items: scenes(&mut reader, subjects, openings, window).await?,
                next: None,
                lag: reader.lag.events,
            },
            abridged,
            findings,
            census: census(&mut reader, window).await?,
            launchers: launchers::summarise(launches, &by_vm, window),
            waste: waste::add_up(&mut reader, (from, to), Grouping::Cluster).await?,
            coverage: coverage_at(self, reader, view, to).await?,
        })
    }
}

fn findings_by_vm(findings: &[Finding]) -> HashMap<VmId, Vec<FindingId>> {
    let mut by_vm: HashMap<VmId, Vec<FindingId>> = HashMap::new();
    for finding in findings {
        for vm in &finding.vms {
            by_vm.entry(vm.clone()).or_default().push(finding.id.clone());
        }
    }
    by_vm
}

/// At most so many VMs and so many claims, those with findings first; and whether there were more.
fn subjects(flagged: BTreeSet<VmId>, changed: Vec<Subject>, most: usize) -> (Vec<Subject>, bool) {
    let others = changed.into_iter().filter(|subject| subject.vm().is_none_or(|vm| !flagged.contains(vm)));
    let all = flagged.iter().cloned().map(Subject::Vm).chain(others);
    let (mut vms, mut claims): (Vec<_>, Vec<_>) = all.partition(|subject| subject.vm().is_some());
    let is_abridged = vms.len().max(claims.len()) > most;
    vms.truncate(most);
    claims.truncate(most);
    ([vms, claims].concat(), is_abridged)
}

async fn scenes(
    reader: &mut QueryContext,
    subjects: Vec<Subject>,
    openings: Vec<Finding>,
    window: Span,
) -> Result<Vec<Scene>, Error> {
    let of_subject = |loader: Loader, subject: Subject| async move { story(&loader, &subject, window).await };
    let of_finding = |loader: Loader, finding: Finding| async move { finding_story(&loader, &finding, window).await };
    let mut items = reader.snapshot.load_each(subjects, of_subject).await?;
    items.extend(reader.snapshot.load_each(openings, of_finding).await?);
    Ok(tell(items.into_iter().flatten().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abridged_story_keeps_the_vms_that_have_findings() {
        let changed = ["cloud:a", "cloud:b", "cloud:z", "claim:1"].map(|id| Subject::parse(id).unwrap());
        let flagged = BTreeSet::from([VmId::parse("cloud:z").unwrap()]);
        for (most, kept, is_abridged) in
            [(3, "cloud:z cloud:a cloud:b claim:1", false), (2, "cloud:z cloud:a claim:1", true)]
        {
            let (subjects, abridged) = subjects(flagged.clone(), changed.to_vec(), most);
            assert_eq!(
                (&*subjects.iter().map(Subject::to_string).collect::<Vec<_>>().join(" "), abridged),
                (kept, is_abridged)
            );
        }
    }
}
