//! What has happened to a VM or a claim, line by line.

use std::collections::BTreeSet;
use std::time::Duration;

use engine::fold::{ActiveTaint, ClaimVersion, Life, Statement, VmVersion};
use engine::link::{Claim, LinkedVm};
use engine::load::Loader;
use model::{Observation, State, Subject, Tags, Time, event};
use proto::{Change, Event};
use serde::{Deserialize, Serialize};
use text::{count, list};
use utoipa::ToSchema;

use crate::describe::describe;
use crate::wording::{claim_label, shown_by};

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
    pub(crate) fn labelled(self, label: &str) -> Self {
        Self { text: format!("{label} {}", self.text), ..self }
    }

    pub(crate) fn of_event(self, event: &Event) -> Self {
        Self { by: event::principal(event).map(String::from), event: Some(event.id.clone()), ..self }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        self.text == earlier.text && (self.by.is_none() || self.by == earlier.by)
    }

    /// The same, saying what shows it.
    pub(crate) async fn observed(self, loader: &Loader, observation: &Observation) -> Self {
        Self { text: shown_by(&self.text, observation), event: loader.event_id(observation).await, ..self }
    }
}

/// What had happened by `at` to a VM and its claims, or to one claim.
pub async fn timeline(loader: &Loader, subject: &Subject, at: Time) -> Vec<Moment> {
    let mut moments = match subject {
        Subject::Vm(id) => of_lives(loader, &LinkedVm::load_all(loader, id).await).await,
        Subject::Claim(id) => match Claim::load(loader, id).await {
            Some(claim) => of_labelled_claim(loader, &claim).await,
            None => Vec::new(),
        },
        _ => Vec::new(),
    };
    moments.retain(|moment| moment.at <= at);
    moments.sort_by_key(|moment| moment.at);
    moments
}

pub async fn of_lives(loader: &Loader, lives: &[LinkedVm]) -> Vec<Moment> {
    let mut moments = Vec::new();
    for vm in lives {
        moments.extend(of_life(loader, &vm.life).await);
    }
    let mut told = BTreeSet::new();
    for vm in lives {
        for binding in &vm.bindings {
            if told.insert(&binding.claim.id) {
                moments.extend(of_labelled_claim(loader, &binding.claim).await);
            }
        }
    }
    moments
}

pub async fn of_labelled_claim(loader: &Loader, claim: &Claim) -> Vec<Moment> {
    let label = claim_label(&claim.summary());
    of_claim(loader, claim).await.into_iter().map(|moment| moment.labelled(&label)).collect()
}

pub async fn of_life(loader: &Loader, life: &Life) -> Vec<Moment> {
    let mut moments = Vec::new();
    if let (Some(at), None) = (life.launched_at, &life.launch) {
        moments.push(Moment::new(at, "allocated", &life.id, "launched, as its provider later said".into()));
    }
    moments.extend(of_statements(life));
    if let Some(revival) = &life.revival {
        let revived =
            Moment::new(revival.evidence.at, "revived", &life.id, "alive after all, which withdraws its end".into());
        moments.push(revived.observed(loader, &revival.evidence).await);
    }
    if let Some(end) = &life.end
        && !end.is_stated
    {
        let why = if end.at == life.window.until { "replaced, or handed out again" } else { "no longer listed" };
        let missed = Moment::new(end.at, "missed", &life.id, format!("{why}, and so ended"));
        moments.push(missed.observed(loader, &end.evidence).await);
    }
    moments
}

/// A provider may tell of one change in a dozen records, as Nova does. It gets one line.
fn of_statements(life: &Life) -> Vec<Moment> {
    let mut moments: Vec<Moment> = Vec::new();
    let (mut before, mut last_change): (Option<&VmVersion>, _) = (None, 0);
    for Statement { at, event } in &life.statements {
        let now = life.at(*at);
        if before.is_some_and(|before| !looks_the_same(before, now)) {
            last_change = moments.len();
        }
        let told = match event.change {
            Some(Change::Allocated(_)) => &moments[..],
            Some(Change::Failed(_)) => &[],
            _ => &moments[last_change..],
        };
        let text = if event::is_shared(event) { news(before, now) } else { Some(describe(event)) };
        let moment = text.map(|text| Moment::new(*at, event::kind(event), &life.id, text).of_event(event));
        let moment = moment.filter(|moment| !told.iter().any(|earlier| moment.repeats(earlier)));
        moments.extend(moment);
        before = Some(now);
    }
    moments
}

fn looks_the_same(before: &VmVersion, now: &VmVersion) -> bool {
    (before.state, &before.lifecycle, &before.tags) == (now.state, &now.lifecycle, &now.tags)
}

/// What a sighting says that was not known.
fn news(before: Option<&VmVersion>, now: &VmVersion) -> Option<String> {
    let listed = if now.state == State::Unknown { "listed".into() } else { format!("listed as {}", now.state) };
    let Some(before) = before else { return Some(listed) };
    let mut changes = tag_differences(&before.tags, &now.tags);
    if now.addresses != before.addresses {
        changes.extend(now.addresses.iter().cloned());
    }
    if changes.is_empty() {
        (now.state != before.state).then_some(listed)
    } else {
        Some(format!("{listed}, with {}", list(changes)))
    }
}

pub async fn of_claim(loader: &Loader, claim: &Claim) -> Vec<Moment> {
    let mut moments = Vec::new();
    let mut before = None;
    for statement in &claim.statements {
        if !matches!(statement.event.change, Some(Change::Released(_))) && statement.at >= claim.versions.start() {
            let write = Write { claim, statement, before, now: claim.at(statement.at) };
            moments.extend(write.moments());
            before = Some(write.now);
        }
    }
    if let Some(end) = claim.end() {
        let text = if end.is_stated { "ended" } else { "no longer listed, and so ended" };
        moments.push(Moment::new(end.at, "released", &claim.id, text.into()).observed(loader, &end.evidence).await);
    }
    moments
}

/// One version of a record, and the one before it.
struct Write<'a> {
    claim: &'a Claim,
    statement: &'a Statement,
    before: Option<&'a ClaimVersion>,
    now: &'a ClaimVersion,
}

impl Write<'_> {
    fn moments(&self) -> Vec<Moment> {
        let Self { claim, statement: Statement { at, .. }, before, now } = *self;
        let mut moments = Vec::new();
        match (before, now.phase()) {
            (None, _) if now.record.created_at.is_some() => {
                moments.push(self.dated(claim.born, "claimed", "created".into()))
            }
            (None, _) => moments.push(self.dated(*at, "claimed", "first seen".into())),
            (Some(before), Some(phase)) if before.phase() != Some(phase) => {
                moments.push(self.dated(*at, "claimed", format!("is {phase}")))
            }
            (Some(_), _) => {}
        }
        if let Some(size) = now.record.replicas
            && before.is_none_or(|before| before.record.replicas != Some(size))
        {
            moments.push(self.dated(*at, "claimed", format!("wants {}", count(size as usize, "VM"))));
        }
        moments.extend(self.taint_changes());
        if let Some(since) = now.deleting_since
            && before.is_none_or(|before| before.deleting_since.is_none())
        {
            moments.push(self.dated(since, "deleting", "marked for deletion".into()));
        }
        moments
    }

    fn taint_changes(&self) -> Vec<Moment> {
        let at = self.statement.at;
        let name = |taint: &ActiveTaint| format!("{}:{}", taint.key, taint.effect);
        let is_in = |version: &ClaimVersion, taint: &ActiveTaint| version.taint(&taint.key, &taint.effect).is_some();
        let added = self.now.taints.iter().filter(|taint| self.before.is_none_or(|before| !is_in(before, taint)));
        let removed = self.before.iter().flat_map(|before| &before.taints).filter(|taint| !is_in(self.now, taint));

        let is_first_seen_late = self.before.is_none() && at > self.claim.born + SAME_WRITE;
        let tainted = |taint: &ActiveTaint| match is_first_seen_late && taint.since == at {
            true => self.dated(at, "sighted", format!("first seen with the taint {}", name(taint))),
            false => self.dated(taint.since, "tainted", format!("tainted {}", name(taint))),
        };
        let untainted = |taint| self.dated(at, "untainted", format!("lost the taint {}", name(taint)));
        added.map(tainted).chain(removed.map(untainted)).collect()
    }

    /// Whoever wrote the record did not do what it says had happened earlier.
    fn dated(&self, at: Time, kind: &str, text: String) -> Moment {
        let moment = Moment::new(at, kind, &self.claim.id, text).of_event(&self.statement.event);
        if self.statement.at < at + SAME_WRITE { moment } else { Moment { by: None, ..moment } }
    }
}

/// Such as `team=web` and `no owner`.
pub fn tag_differences(before: &Tags, after: &Tags) -> Vec<String> {
    let (mut set, mut unset) = (Vec::new(), Vec::new());
    for (key, value) in before.changes_to(after) {
        match value {
            Some(value) => set.push(format!("{key}={value}")),
            None => unset.push(format!("no {key}")),
        }
    }
    [set, unset].concat()
}
