//! The story of a window: what happened to many subjects, in order of time, with repeats folded.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::timeline::{of_claim, of_vm};
use super::{Acknowledgement, Finding, Moment};
use crate::fold::{Case, Claim};
use crate::rules::group_records;
use crate::wording::{count, lapse};
use crate::{Inquiry, Known, Span, Subject, SubjectKind, Time};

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

/// The same thing, by the same hand, to other subjects soon after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Repeats {
    /// Such as `30 more launches in 87 s`.
    pub text: String,
    pub until: Time,
    pub subjects: Vec<String>,
}

/// A scene that has yet to be folded with its like.
pub struct Happening {
    scene: Scene,
    /// What its subject is, such as `VM`.
    noun: String,
    /// What happened, less the details that differ from subject to subject.
    gist: String,
}

impl Happening {
    fn new(moment: Moment, noun: &str, label: &str, cluster: Option<String>) -> Self {
        let gist = moment.text.split([':', ',', '=']).next().unwrap_or_default().into();
        let scene = Scene { moment: moment.of(label), cluster, hindsight: false, repeats: None };
        Self { scene, noun: noun.into(), gist }
    }

    /// Causes go before what they cause, where sources give both the same time.
    fn order(&self) -> (Time, usize, &str, &str) {
        let Moment { at, kind, subject, text, .. } = &self.scene.moment;
        let rank = match Subject::from(subject.as_str()).kind() {
            SubjectKind::Finding if self.noun == "launch-storm" => 4,
            SubjectKind::Finding => 5,
            _ if kind == "allocated" => 1,
            SubjectKind::Vm => 2,
            _ if kind == "claimed" => 0,
            _ => 3,
        };
        (*at, rank, subject, text)
    }
}

/// What happened within the window to a VM, its claims and its group; or to one claim.
pub fn happenings(inquiry: &Inquiry, subject: &Subject, window: Span) -> Known<Vec<Happening>> {
    let (mut all, mut claims) = (Vec::new(), Vec::new());
    if subject.kind() == SubjectKind::Claim {
        claims.extend(Claim::load(inquiry, subject)?);
    } else {
        for case in Case::lives(inquiry, subject)? {
            for moment in of_vm(&case.vm).into_iter().filter(|moment| window.contains(moment.at)) {
                let (label, cluster) = (case.vm.label(moment.at), case.cluster_name(moment.at));
                all.push(Happening::new(moment, "VM", &label, cluster));
            }
            if let Some(group) = case.group(window.until) {
                claims.extend(group_records(inquiry, group, case.cluster(window.until))?);
            }
            claims.extend(case.holds.into_iter().map(|hold| hold.claim));
        }
    }
    for claim in claims {
        let (cluster, moments) = (claim.cluster_name(inquiry)?, of_claim(inquiry, &claim)?.into_iter());
        let happening = |moment| Happening::new(moment, &claim.record().kind, &claim.label(), cluster.clone());
        all.extend(moments.filter(|moment| window.contains(moment.at)).map(happening));
    }
    Ok(all)
}

/// How an episode began, opened, was acknowledged and closed, within the window. It must be as it stood at its opening.
pub fn finding_happenings(inquiry: &Inquiry, finding: &Finding, window: Span) -> Known<Vec<Happening>> {
    let Finding { id, kind, since, opened_at, .. } = finding;
    let moment = |at, kind, text| Moment::new(at, kind, id, text);
    let opening = finding.grounds.iter().find(|ground| ground.at == *opened_at).map(|ground| ground.event.clone());
    let began = format!("began, which no read showed until {} later", lapse(opened_at.since(*since)));
    let mut moments =
        vec![Moment { event: opening, ..moment(*opened_at, "opened", format!("opened: {}", finding.summary)) }];
    moments.extend((since < opened_at).then(|| moment(*since, "began", began)));
    moments.extend(finding.closed_at.map(|at| moment(at, "closed", "closed".into())));
    for Acknowledgement { at, by, reason, withdrawn, .. } in finding.acknowledgements(inquiry)? {
        let text = if withdrawn { "is no longer acknowledged".into() } else { format!("acknowledged: {reason}") };
        moments.push(Moment { by, ..moment(at, "acknowledged", text) });
    }

    let happening = |moment: Moment| {
        let hindsight = moment.kind == "began";
        let happening = Happening::new(moment, kind.into(), &format!("{kind} {id}"), finding.cluster.clone());
        Happening { scene: Scene { hindsight, ..happening.scene }, ..happening }
    };
    Ok(moments.into_iter().filter(|moment| window.contains(moment.at)).map(happening).collect())
}

/// Puts them in order, and folds each run of like ones into its first.
pub fn tell(mut happenings: Vec<Happening>) -> Vec<Scene> {
    happenings.sort_by(|one, other| one.order().cmp(&other.order()));
    happenings.dedup_by(|one, other| one.order() == other.order());

    let (mut runs, mut latest) = (Vec::<Vec<Happening>>::new(), HashMap::new());
    for happening in happenings {
        let Happening { scene: Scene { moment, cluster, .. }, noun, gist } = &happening;
        let likeness = (noun.clone(), gist.clone(), moment.by.clone(), cluster.clone());
        let goes_on = |&run: &usize| runs[run].last().is_some_and(|it| moment.at <= it.scene.moment.at + LONGEST_PAUSE);
        let run = latest.get(&likeness).copied().filter(goes_on).unwrap_or(runs.len());
        latest.insert(likeness, run);
        runs.resize_with(runs.len().max(run + 1), Vec::new);
        runs[run].push(happening);
    }

    let mut told: Vec<Happening> = runs.into_iter().flat_map(fold).collect();
    told.sort_by(|one, other| one.order().cmp(&other.order()));
    told.into_iter().map(|happening| happening.scene).collect()
}

fn fold(mut run: Vec<Happening>) -> Vec<Happening> {
    if run.len() > FEWEST_FOLDED {
        let rest: Vec<Moment> = run.drain(1..).map(|happening| happening.scene.moment).collect();
        let (first, until) = (&mut run[0], rest[rest.len() - 1].at);
        let more = match first.scene.moment.kind.as_str() {
            "allocated" => count(rest.len(), "more launch"),
            _ => {
                let of = first.scene.cluster.as_ref().map(|cluster| format!(" of {cluster}")).unwrap_or_default();
                format!("the same for {}{of}", count(rest.len(), &format!("more {}", first.noun)))
            }
        };
        let text = match until.since(rest[0].at) {
            Duration::ZERO => more,
            took => format!("{more} in {}", lapse(took)),
        };
        first.scene.repeats = Some(Repeats { text, until, subjects: rest.into_iter().map(|it| it.subject).collect() });
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(second: i64, by: &str) -> Happening {
        let id = format!("cloud:{by}{second}");
        let moment = Moment::new(Time::from_millis(second * 1000), "allocated", &id, "launched".into());
        Happening::new(Moment { by: Some(by.into()), ..moment }, "VM", &id, None)
    }

    #[test]
    fn a_run_ends_at_a_pause_and_is_of_one_hand() {
        let launches = [(0, "a"), (3, "a"), (5, "b"), (6, "b"), (9, "a"), (9, "a"), (90, "a"), (391, "a")];
        let scenes = tell(launches.into_iter().rev().map(|(second, by)| launch(second, by)).collect());
        let lines =
            scenes.iter().map(|it| (it.moment.subject.as_str(), it.repeats.as_ref().map(|it| it.text.as_str())));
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
