use std::collections::{BTreeMap, BTreeSet, HashMap};

use axum::Json;
use axum::extract::{Query, State};
use ledger::view::{self, Ancestor, Finding, LinkBasis, Scene, Vm};
use ledger::{Span, Subject, SubjectKind, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::waste::{self, Grouping};
use super::{Answer, Ledger};
use crate::coverage::coverage_at;
use crate::service::Reader;
use crate::{Balance, Coverage, Page, Paging, Problem, Service, View, Waste, Window};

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
    pub launchers: Vec<Launcher>,
    pub waste: Waste,
    /// At the end of the window.
    pub coverage: Coverage,
}

/// It holds until the next.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Headcount {
    pub at: Time,
    /// One for each owner's record, and one for each VM that is claimed without such a record.
    pub wanted: u64,
    pub alive: u64,
    pub balance: Balance,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Launcher {
    pub principal: Option<String>,
    pub controller: Option<String>,
    /// `inferred` if only the VMs' tags name that controller. Anyone can copy a tag.
    pub controller_basis: Option<LinkBasis>,
    /// The group, else the cluster or model, with its kind.
    pub purpose: Option<String>,
    pub vms: u64,
    /// How many of them have a finding.
    pub flagged: u64,
    /// The ids of those findings.
    pub findings: Vec<String>,
    /// Null where no launch has a known time, as is `last_at`.
    pub first_at: Option<Time>,
    pub last_at: Option<Time>,
}

/// The story of a window, with all that a post-mortem needs.
#[utoipa::path(get, path = "/v1/replay", params(Window, View, Paging), responses((status = OK, body = Replay)))]
pub async fn replay(
    State(service): Ledger,
    Query(window): Query<Window>,
    Query(view): Query<View>,
    Query(paging): Query<Paging>,
) -> Answer<Replay> {
    let replay = tell(&service, &window, &view).await?;
    Ok(Json(Replay { page: paging.part(replay.page.items, replay.page.lag)?, ..replay }))
}

pub(crate) async fn tell(service: &Service, window: &Window, view: &View) -> Result<Replay, Problem> {
    let (from, to) = window.ends(view)?;
    let (mut reader, window) = (service.read(view).await?, Span::new(from, to.next()));
    let episodes = reader.snapshot.episodes_in(&reader.filter, window, None).await?;
    let (openings, findings): (Vec<_>, Vec<_>) = episodes.into_iter().map(|it| (it.opening, it.finding)).unzip();
    let flagged: BTreeSet<Subject> = findings.iter().flat_map(|it| &it.vms).map(|id| id.as_str().into()).collect();
    let (subjects, abridged) = cast(&mut reader, window, &flagged).await?;

    let of_subjects = reader.snapshot.ask_each(&subjects, |inquiry, it| view::happenings(inquiry, it, window)).await?;
    let of_findings =
        reader.snapshot.ask_each(&openings, |inquiry, it| view::finding_happenings(inquiry, it, window)).await?;
    let items = view::tell(of_subjects.into_iter().chain(of_findings).flatten().collect());

    let census = census(&mut reader, window).await?;
    let launchers = launchers(&mut reader, &subjects, &findings, window).await?;
    let waste = waste::add_up(&mut reader, &service.prices, (from, to), Grouping::Cluster).await?;
    Ok(Replay {
        from,
        to,
        known_at: view.known_at.map(|it| it.0),
        filters: view.filters().map(|(name, value)| (name.into(), value.into())).collect(),
        page: Page { items, next: None, lag: reader.lag.events },
        abridged,
        findings,
        census,
        launchers,
        waste,
        coverage: coverage_at(service, reader, view, to).await?,
    })
}

/// The subjects of the story, and whether there were more.
async fn cast(reader: &mut Reader, window: Span, flagged: &BTreeSet<Subject>) -> Result<(Vec<Subject>, bool), Problem> {
    let changed = reader.snapshot.changed(&reader.filter, window, MOST_SUBJECTS + 1).await?;
    let others = changed.into_iter().filter(|subject| !flagged.contains(subject));
    let (mut vms, mut claims): (Vec<_>, Vec<_>) =
        flagged.iter().cloned().chain(others).partition(|subject| subject.kind() == SubjectKind::Vm);
    let is_abridged = vms.len().max(claims.len()) > MOST_SUBJECTS;
    vms.truncate(MOST_SUBJECTS);
    claims.truncate(MOST_SUBJECTS);
    Ok(([vms, claims].concat(), is_abridged))
}

pub(crate) async fn census(reader: &mut Reader, window: Span) -> Result<Vec<Headcount>, Problem> {
    let headcount = |(at, store::Headcount { wanted, alive })| {
        let balance = Balance::counting(|standing| alive.get(&standing).map_or(0, |vms| vms.unsigned_abs()));
        Headcount { at, wanted: wanted.unsigned_abs(), alive: balance.alive(), balance }
    };
    Ok(reader.snapshot.census(&reader.filter, window).await?.into_iter().map(headcount).collect())
}

async fn launchers(
    reader: &mut Reader,
    subjects: &[Subject],
    findings: &[Finding],
    window: Span,
) -> Result<Vec<Launcher>, Problem> {
    let vms: Vec<&Subject> = subjects.iter().filter(|subject| subject.kind() == SubjectKind::Vm).collect();
    let mut flagged: HashMap<&str, Vec<String>> = HashMap::new();
    for finding in findings {
        finding.vms.iter().for_each(|vm| flagged.entry(vm).or_default().push(finding.id.clone()));
    }
    let lives = reader.snapshot.ask_each(&vms, |inquiry, id| {
        let at = view::last_held(inquiry, id, window)?;
        Ok((Vm::at(inquiry, id, at, None)?, view::lineage(inquiry, id, at)?))
    });

    let mut alike: BTreeMap<_, Vec<Vm>> = BTreeMap::new();
    for (vm, lineage) in lives.await? {
        if flagged.contains_key(vm.id.as_str()) || vm.launched_at.is_some_and(|at| window.contains(at)) {
            let last = |part| lineage.iter().rfind(|link| link.part == part);
            let purpose = last(view::Part::Group).or(last(view::Part::Cluster));
            let purpose = purpose.map(|Ancestor { kind, name, .. }| format!("{kind} {name}"));
            let (controller, basis) = last(view::Part::Controller).map(|link| (link.name.clone(), link.basis)).unzip();
            alike.entry((vm.launched_by.clone(), controller, basis, purpose)).or_default().push(vm);
        }
    }
    let launcher = |((principal, controller, controller_basis, purpose), vms): (_, Vec<Vm>)| Launcher {
        principal,
        controller,
        controller_basis,
        purpose,
        vms: vms.len() as u64,
        flagged: vms.iter().filter(|vm| flagged.contains_key(vm.id.as_str())).count() as u64,
        findings: BTreeSet::from_iter(vms.iter().filter_map(|vm| flagged.get(vm.id.as_str())).flatten().cloned())
            .into_iter()
            .collect(),
        first_at: vms.iter().filter_map(|vm| vm.launched_at).min(),
        last_at: vms.iter().filter_map(|vm| vm.launched_at).max(),
    };
    let mut launchers: Vec<Launcher> = alike.into_iter().map(launcher).collect();
    launchers.sort_by_key(|it| std::cmp::Reverse((it.flagged, it.vms)));
    Ok(launchers)
}
