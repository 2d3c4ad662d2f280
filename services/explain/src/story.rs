//! The story of a window: what happened to many subjects, in order of time, with repeats shown as one line and a count.

use std::collections::HashMap;
use std::time::Duration;

use engine::link::{Claim, LinkedVm, group_records};
use engine::load::Loader;
use engine::rules::Kind;
use model::{Span, Subject, Time};
use serde::{Deserialize, Serialize};
use text::{count, duration};
use utoipa::ToSchema;

use crate::acknowledgement::{Acknowledgement, acknowledgements};
use crate::finding::Finding;
use crate::timeline::{Moment, of_claim, of_life};
use crate::wording::{claim_label, vm_label};

/// After a longer pause, the same thing is news again.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const FEWEST_FOLDED: usize = 2;

/// One line of a story.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scene {
    #[serde(flatten)]
    #[schema(inline)]
    pub moment: Moment,
    pub cluster: Option<String>,
    /// Nobody could have known it then: only later evidence opened the finding.
    pub hindsight: bool,
    pub repeats: Option<Repeats>,
}

/// The same thing, by the same principal, to other subjects soon after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Repeats {
    /// Such as `30 more launches in 87 s`.
    pub text: String,
    pub until: Time,
    pub subjects: Vec<String>,
}

/// A scene that has yet to be joined with its repeats.
pub struct StoryItem {
    scene: Scene,
    /// What its subject is, such as `VM`.
    noun: String,
    /// What happened, less the details that differ from subject to subject.
    gist: String,
    /// Causes go before what they cause, where sources give both the same time.
    rank: u8,
}

impl StoryItem {
    fn new(moment: Moment, noun: &str, label: &str, cluster: Option<&str>) -> Self {
        let rank = match (Subject::parse(&moment.subject), moment.kind.as_str()) {
            (Some(Subject::Finding(_)), _) if noun == Kind::LaunchStorm.name() => 4,
            (Some(Subject::Finding(_)), _) => 5,
            (_, "allocated") => 1,
            (Some(Subject::Vm(_)), _) => 2,
            (_, "claimed") => 0,
            _ => 3,
        };
        let gist = moment.text.split([':', ',', '=']).next().unwrap_or_default().into();
        let scene = Scene {
            moment: moment.labelled(label),
            cluster: cluster.map(String::from),
            hindsight: false,
            repeats: None,
        };
        Self { scene, noun: noun.into(), gist, rank }
    }

    fn order(&self) -> (Time, u8, &str, &str) {
        let Moment { at, subject, text, .. } = &self.scene.moment;
        (*at, self.rank, subject, text)
    }
}

/// What happened within the window to a VM, its claims and its group; or to one claim and its group.
pub async fn story(loader: &Loader, subject: &Subject, window: Span) -> Vec<StoryItem> {
    let (mut items, mut claims) = (Vec::new(), Vec::new());
    if let Subject::Claim(id) = subject {
        if let Some(claim) = Claim::load(loader, id).await {
            if let Some(group) = &claim.meaning().group {
                claims.extend(group_records(loader, group, claim.linked.clusters.first()).await);
            }
            claims.push(claim);
        }
    } else if let Subject::Vm(id) = subject {
        for vm in LinkedVm::load_all(loader, id).await {
            for moment in of_life(loader, &vm.life).await {
                let (label, cluster) = (vm_label(&vm.life.summary(moment.at)), vm.cluster_name(moment.at));
                items.push(StoryItem::new(moment, "VM", &label, cluster));
            }
            if let Some(group) = vm.group(window.until) {
                claims.extend(group_records(loader, group, vm.cluster(window.until)).await);
            }
            claims.extend(vm.bindings.into_iter().map(|binding| binding.claim));
        }
    }
    for claim in claims {
        let (label, cluster) = (claim_label(&claim.summary()), claim.linked.cluster_name.as_deref());
        for moment in of_claim(loader, &claim).await {
            items.push(StoryItem::new(moment, &claim.record().kind, &label, cluster));
        }
    }
    items.retain(|item| window.contains(item.scene.moment.at));
    items
}

/// How an episode began, opened, was acknowledged and closed, within the window. It must be as it stood at its opening.
pub async fn finding_story(loader: &Loader, finding: &Finding, window: Span) -> Vec<StoryItem> {
    let words = acknowledgements(loader, &finding.id, finding.episode()).await;
    let Finding { id, kind, since, opened_at, .. } = finding;
    let moment = |at, kind, text| Moment::new(at, kind, id, text);
    let opening = finding
        .evidence_details
        .iter()
        .find(|evidence| evidence.at == *opened_at)
        .map(|evidence| evidence.event.clone());
    let mut moments =
        vec![Moment { event: opening, ..moment(*opened_at, "opened", format!("opened: {}", finding.summary)) }];
    if since < opened_at {
        moments.push(moment(
            *since,
            "began",
            format!("began, which no read showed until {} later", duration(opened_at.since(*since))),
        ));
    }
    moments.extend(finding.closed_at.map(|at| moment(at, "closed", "closed".into())));
    for Acknowledgement { at, by, reason, withdrawn, .. } in words {
        let text = if withdrawn { "is no longer acknowledged".into() } else { format!("acknowledged: {reason}") };
        moments.push(Moment { by, ..moment(at, "acknowledged", text) });
    }

    let item = |moment: Moment| {
        let mut item = StoryItem::new(moment, kind.name(), &format!("{kind} {id}"), finding.cluster.as_deref());
        item.scene.hindsight = item.scene.moment.kind == "began";
        item
    };
    moments.into_iter().filter(|moment| window.contains(moment.at)).map(item).collect()
}

/// Puts them in order, and makes one scene of each run of like ones.
pub fn tell(mut items: Vec<StoryItem>) -> Vec<Scene> {
    items.sort_by(|one, other| one.order().cmp(&other.order()));
    items.dedup_by(|one, other| one.order() == other.order());

    let mut runs: Vec<Vec<StoryItem>> = Vec::new();
    let mut latest_runs: HashMap<_, usize> = HashMap::new();
    for item in items {
        let StoryItem { scene: Scene { moment, cluster, .. }, noun, gist, .. } = &item;
        let likeness = (noun.clone(), gist.clone(), moment.by.clone(), cluster.clone());
        let goes_on =
            |run: &[StoryItem]| run.last().is_some_and(|last| moment.at <= last.scene.moment.at + LONGEST_PAUSE);
        match latest_runs.get(&likeness) {
            Some(&run) if goes_on(&runs[run]) => runs[run].push(item),
            _ => {
                latest_runs.insert(likeness, runs.len());
                runs.push(vec![item]);
            }
        }
    }

    let mut told: Vec<StoryItem> = runs.into_iter().flat_map(with_repeats).collect();
    told.sort_by(|one, other| one.order().cmp(&other.order()));
    told.into_iter().map(|item| item.scene).collect()
}

fn with_repeats(mut run: Vec<StoryItem>) -> Vec<StoryItem> {
    if run.len() <= FEWEST_FOLDED {
        return run;
    }
    let rest: Vec<Moment> = run.drain(1..).map(|item| item.scene.moment).collect();
    let (first, until) = (&mut run[0], rest[rest.len() - 1].at);
    let more = if first.scene.moment.kind == "allocated" {
        count(rest.len(), "more launch")
    } else {
        let of = first.scene.cluster.as_ref().map(|cluster| format!(" of {cluster}")).unwrap_or_default();
        format!("the same for {}{of}", count(rest.len(), &format!("more {}", first.noun)))
    };
    let text = match until.since(rest[0].at) {
        Duration::ZERO => more,
        took => format!("{more} in {}", duration(took)),
    };
    first.scene.repeats =
        Some(Repeats { text, until, subjects: rest.into_iter().map(|moment| moment.subject).collect() });
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(second: i64, by: &str) -> StoryItem {
        let id = format!("cloud:{by}{second}");
        let moment = Moment::new(Time::from_millis(second * 1000), "allocated", &id, "launched".into());
        StoryItem::new(Moment { by: Some(by.into()), ..moment }, "VM", &id, None)
    }

    #[test]
    fn a_run_ends_at_a_pause_and_is_of_one_principal() {
        let launches = [(0, "a"), (3, "a"), (5, "b"), (6, "b"), (9, "a"), (9, "a"), (90, "a"), (391, "a")];
        let scenes = tell(launches.into_iter().rev().map(|(second, by)| launch(second, by)).collect());
        let lines = scenes
            .iter()
            .map(|scene| (scene.moment.subject.as_str(), scene.repeats.as_ref().map(|more| more.text.as_str())));
        assert_eq!(
            lines.collect::<Vec<_>>(),
            [
                ("cloud:a0", Some("3 more launches in 87 s")),
                ("cloud:b5", None),
                ("cloud:b6", None),
                ("cloud:a391", None)
            ]
        );
    }
}
