use std::collections::BTreeSet;
use std::time::Duration;

use imbl::ordmap::DiffItem;
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::State;
use crate::fold::{Case, Claim, Snapshot, Stain, Vm};
use crate::vocabulary::Tags;
use crate::wording::{count, list};
use crate::{Inquiry, Known, Subject, SubjectKind, Time, event};

/// The times in a record differ from that of its writing by less than this.
const SAME_WRITE: Duration = Duration::from_secs(5);

/// One line of a timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Moment {
    pub at: Time,
    /// The kind of event; or `missed`, `revived`, `deleting`, `opened` or `closed`, which are worked out.
    pub kind: String,
    pub subject: String,
    pub text: String,
    pub by: Option<String>,
    /// The id of the event that shows it.
    pub event: Option<String>,
}

impl Moment {
    pub fn new(at: Time, kind: &str, subject: &str, text: String) -> Self {
        Self { at, kind: kind.into(), subject: subject.into(), text, by: None, event: None }
    }

    /// The same, with its subject named in its text.
    pub(super) fn of(self, label: &str) -> Self {
        Self { text: format!("{label} {}", self.text), ..self }
    }

    fn shown_by(self, event: &Event) -> Self {
        Self { by: event::principal(event).map(String::from), event: Some(event.id.clone()), ..self }
    }
}

/// What had happened by `at` to a VM and its claims, or to one claim.
pub fn timeline(inquiry: &Inquiry, subject: &Subject, at: Time) -> Known<Vec<Moment>> {
    let labelled =
        |claim| Ok(of_claim(inquiry, claim)?.into_iter().map(|it| it.of(&claim.label())).collect::<Vec<_>>());
    let (mut moments, lives, own);
    if subject.kind() == SubjectKind::Claim {
        own = Claim::load(inquiry, subject)?;
        moments = own.as_ref().map_or(Ok(Vec::new()), labelled)?;
    } else {
        lives = Case::lives(inquiry, subject)?;
        moments = lives.iter().flat_map(|case| of_vm(&case.vm)).collect();
        let mut told = BTreeSet::new();
        for hold in lives.iter().flat_map(|case| &case.holds).filter(|hold| told.insert(&hold.claim.id)) {
            moments.extend(labelled(&hold.claim)?);
        }
    }
    moments.retain(|moment| moment.at <= at);
    moments.sort_by_key(|moment| moment.at);
    Ok(moments)
}

pub(super) fn of_vm(vm: &Vm) -> Vec<Moment> {
    let moment = |at, kind, text| Moment::new(at, kind, vm.id.as_str(), text);
    let mut moments = Vec::new();
    if let Some(at) = vm.launched_at.filter(|_| vm.launch.is_none()) {
        moments.push(moment(at, "allocated", "launched, as its provider later said".into()));
    }
    let mut before: Option<&Snapshot> = None;
    for &(at, event) in &vm.moments {
        let text = if event::is_shared(event) { news(before, vm.at(at)) } else { Some(event::describe(event)) };
        moments.extend(text.map(|text| moment(at, event::kind(event), text).shown_by(event)));
        before = Some(vm.at(at));
    }
    if let Some(revival) = &vm.revival {
        let ground = revival.evidence.shows("alive after all, which withdraws its end");
        moments.push(Moment { event: Some(ground.event), ..moment(ground.at, "revived", ground.text) });
    }
    if let Some(end) = vm.end.as_ref().filter(|end| !end.stated) {
        let why = if end.at == vm.window.until { "replaced, or handed out again" } else { "no longer listed" };
        let ground = end.evidence.shows(&format!("{why}, and so ended"));
        moments.push(Moment { event: Some(ground.event), ..moment(end.at, "missed", ground.text) });
    }
    moments
}

/// What a sighting says that was not known.
fn news(before: Option<&Snapshot>, now: &Snapshot) -> Option<String> {
    let listed = if now.state == State::Unknown { "listed".into() } else { format!("listed as {}", now.state) };
    let Some(before) = before else { return Some(listed) };
    let addresses = (now.addresses != before.addresses).then(|| now.addresses.to_vec()).into_iter().flatten();
    match list(tag_differences(&before.tags, &now.tags).into_iter().chain(addresses)) {
        changes if !changes.is_empty() => Some(format!("{listed}, with {changes}")),
        _ => (now.state != before.state).then_some(listed),
    }
}

pub(super) fn of_claim<'w>(inquiry: &Inquiry<'w>, claim: &Claim<'w>) -> Known<Vec<Moment>> {
    let moment = |at, kind, text: &str| Moment::new(at, kind, claim.id.as_str(), text.into());
    let describe = |stain: &Stain| format!("{}:{}", stain.taint.key, stain.taint.effect);
    let has = |taints: &[Stain], stain: &Stain| taints.iter().any(|other| describe(other) == describe(stain));
    let mut moments = Vec::new();
    let mut before = None;
    for (at, event) in claim.presence.moments(inquiry)? {
        if matches!(event.change, Some(Change::Released(_))) || at < claim.history.changes().next().unwrap_or(at) {
            continue;
        }
        let now = claim.at(at);
        // Whoever wrote the record did not do what it says had happened earlier.
        let dated = |time: Time, kind, text: &str| {
            let shown = moment(time, kind, text).shown_by(event);
            Moment { by: shown.by.clone().filter(|_| at < time + SAME_WRITE), ..shown }
        };
        let before = before.replace(now);
        let taints = before.map_or(&[][..], |it| &it.taints);
        match before.map(|it| it.record) {
            None if now.record.created_at.is_some() => moments.push(dated(claim.born, "claimed", "created")),
            None => moments.push(dated(at, "claimed", "first seen")),
            Some(record) if record.phase != now.record.phase && !now.record.phase.is_empty() => {
                moments.push(dated(at, "claimed", &format!("is {}", now.record.phase)))
            }
            Some(_) => {}
        }
        let resized = now.record.replicas.filter(|_| before.is_none_or(|it| it.record.replicas != now.record.replicas));
        moments.extend(resized.map(|size| dated(at, "claimed", &format!("wants {}", count(size as usize, "VM")))));
        let added = now.taints.iter().filter(|stain| !has(taints, stain));
        let tainting = |stain: &Stain| match before {
            None if stain.since == at && at > claim.born + SAME_WRITE => {
                dated(at, "sighted", &format!("first seen with the taint {}", describe(stain)))
            }
            _ => dated(stain.since, "tainted", &format!("tainted {}", describe(stain))),
        };
        moments.extend(added.map(tainting));
        let removed = taints.iter().filter(|stain| !has(&now.taints, stain));
        moments.extend(removed.map(|stain| dated(at, "untainted", &format!("lost the taint {}", describe(stain)))));
        let requested = now.dying_since.filter(|_| before.is_none_or(|it| it.dying_since.is_none()));
        moments.extend(requested.map(|time| dated(time, "deleting", "marked for deletion")));
    }
    if let Some(end) = &claim.end {
        let ground = end.evidence.shows(if end.stated { "ended" } else { "no longer listed, and so ended" });
        moments.push(Moment { event: Some(ground.event), ..moment(end.at, "released", &ground.text) });
    }
    Ok(moments)
}

pub(super) fn tag_differences(before: &Tags, after: &Tags) -> Vec<String> {
    let (mut set, mut unset) = (Vec::new(), Vec::new());
    for difference in before.diff(after) {
        match difference {
            DiffItem::Add(key, value) | DiffItem::Update { new: (key, value), .. } => {
                set.push(format!("{key}={value}"))
            }
            DiffItem::Remove(key, _) => unset.push(format!("no {key}")),
        }
    }
    [set, unset].concat()
}
