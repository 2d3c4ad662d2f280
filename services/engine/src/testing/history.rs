//! One day of one cluster. Every listing also shows a healthy worker, `peer`, as a real cluster's would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::listing::{ListingTime, Series, VMS, sighting};
use model::{ClaimId, ClusterId, EventSet, ListingDelta, Scope, Subject, Time, VmId, event};
use proto::sighted::What;
use proto::{Actor, Change, Event, Place, Resource, State, Taint, Vm};

use super::memory_store::MemoryStore;
use super::provider::{CLOUD, CLUSTER, VM_SCOPE, listed_as};

const CLUSTER_SCOPE: &str = "kubernetes:prod";
const PEER: &str = "peer";

/// Its steps are given in order of time.
#[derive(Clone)]
pub struct History {
    subjects: BTreeMap<Subject, (Vec<Arc<Event>>, Vec<ListingDelta>)>,
    listings: BTreeMap<Series, Vec<ListingTime>>,
    last_listed: BTreeMap<Series, BTreeMap<Subject, Event>>,
    /// As the cloud would list each of them now.
    vms: BTreeMap<String, Vm>,
}

/// Such as `08:15`.
pub fn at(time: &str) -> Time {
    Time::parse(&format!("2026-02-10T{time}:00Z")).expect("a time of day")
}

pub fn vm_id(name: &str) -> VmId {
    VmId::new(CLOUD, name).expect("a VM's name")
}

/// It names no VM.
pub fn record(kind: &str, name: &str) -> Resource {
    Resource { kind: kind.into(), name: name.into(), ..Resource::default() }
}

pub fn machine(name: &str, vm: &str) -> Resource {
    Resource { provider_id: vm.into(), ..record("Machine", name) }
}

/// It is Ready, and has its VM's name.
pub fn node(vm: &str) -> Resource {
    Resource { provider_id: vm.into(), ready: true, ..record("Node", vm) }
}

/// The key `starting` is a birth taint, `unreachable` a silent Node's, and any other is intended.
pub fn tainted(node: Resource, key: &str, since: &str) -> Resource {
    let taint =
        Taint { key: key.into(), effect: "NoSchedule".into(), added_at: Some(at(since).into()), ..Taint::default() };
    Resource { taints: vec![taint], ..node }
}

impl History {
    /// The controller launches a VM at 08:00.
    pub fn of(vm: &str) -> Self {
        Self::of_peer_alone().launch("08:00", vm)
    }

    pub fn of_peer_alone() -> Self {
        let empty = Self { subjects: [].into(), listings: [].into(), last_listed: [].into(), vms: [].into() };
        empty.launch_as("06:00", PEER, "controller", &[("cluster", CLUSTER)]).list_all("07:00", &[], &[])
    }

    pub fn launch(self, time: &str, vm: &str) -> Self {
        self.launch_as(time, vm, "controller", &[("cluster", CLUSTER), ("group", "workers")])
    }

    /// The principal `person` is no controller. The tags that mean something are `cluster`, `group` and `claim`.
    pub fn launch_as(mut self, time: &str, vm: &str, principal: &str, tags: &[(&str, &str)]) -> Self {
        let tags = tags.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let record = Vm { state: State::Running.into(), tags, launched_at: Some(at(time).into()), ..Vm::default() };
        self.vms.insert(vm.into(), record.clone());
        let actor = Actor { principal: principal.into(), user_agent: principal.into(), ..Actor::default() };
        self.with(time, vm_id(vm).into(), Change::Allocated(record.into()), Some(actor))
    }

    /// Later listings show the VM in this state.
    pub fn in_state(mut self, vm: &str, state: State) -> Self {
        self.vms.entry(vm.into()).or_default().state = state.into();
        self
    }

    pub fn terminate(self, time: &str, vm: &str) -> Self {
        self.with(time, vm_id(vm).into(), Change::Terminated(Default::default()), None)
    }

    /// The principal `provider` is the cloud itself.
    pub fn terminate_as(self, time: &str, vm: &str, principal: &str) -> Self {
        let actor = Actor { principal: principal.into(), user_agent: principal.into(), ..Actor::default() };
        self.with(time, vm_id(vm).into(), Change::Terminated(Default::default()), Some(actor))
    }

    pub fn retire_cluster(self, time: &str) -> Self {
        self.with(time, Subject::Cluster(ClusterId::new(CLUSTER)), Change::Retired(Default::default()), None)
    }

    pub fn list_all(self, time: &str, vms: &[&str], records: &[Resource]) -> Self {
        self.list_vms(time, vms).list_cluster(time, records)
    }

    pub fn list_vms(mut self, time: &str, vms: &[&str]) -> Self {
        let sighted = |&name: &&str| (vm_id(name).into(), What::Vm(self.vms[name].clone().into()));
        let members = vms.iter().chain(&[PEER]).map(sighted).collect();
        self.list(Series::complete(&Scope::new(VM_SCOPE), VMS), time, members);
        self
    }

    pub fn list_cluster(self, time: &str, records: &[Resource]) -> Self {
        self.list_cluster_without_peer(time, &[records, &[machine(PEER, PEER), node(PEER)]].concat())
    }

    pub fn list_cluster_without_peer(mut self, time: &str, records: &[Resource]) -> Self {
        for kind in ["Machine", "MachineSet", "Node"] {
            let sighted = |record: &Resource| {
                (ClaimId::new(&format!("{kind}/{}", record.name)).into(), What::Resource(record.clone().into()))
            };
            let members = records.iter().filter(|record| record.kind == kind).map(sighted).collect();
            self.list(Series::complete(&Scope::new(CLUSTER_SCOPE), &listed_as(kind)), time, members);
        }
        self
    }

    pub fn fold(self) -> MemoryStore {
        let sets =
            self.subjects.into_iter().map(|(subject, (events, deltas))| (subject, EventSet::new(events, deltas)));
        MemoryStore::fold(sets.collect(), self.listings)
    }

    fn with(mut self, time: &str, subject: Subject, change: Change, actor: Option<Actor>) -> Self {
        let mut event = Event {
            subject: subject.to_string(),
            occurred_at: Some(at(time).into()),
            place: Some(place()),
            change: Some(change),
            actor,
            ..Event::default()
        };
        event::fill_in(&mut event, "test");
        let (events, _) = self.subjects.entry(subject).or_default();
        events.push(event.into());
        self
    }

    fn list(&mut self, series: Series, time: &str, members: Vec<(Subject, What)>) {
        let sighted = |(subject, what): (Subject, What)| (subject.clone(), sighting(subject, Some(place()), what));
        let after: BTreeMap<Subject, Event> = members.into_iter().map(sighted).collect();
        let before = self.last_listed.insert(series.clone(), after.clone()).unwrap_or_default();
        for subject in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            if before.get(subject) != after.get(subject) {
                let (_, deltas) = self.subjects.entry(subject.clone()).or_default();
                let sighting = after.get(subject).cloned().map(Arc::new);
                deltas.push(ListingDelta { series: series.clone().into(), at: at(time), sighting });
            }
        }
        self.listings.entry(series).or_default().push(ListingTime {
            at: at(time),
            watched_since: None,
            recorded_at: at(time),
        });
    }
}

fn place() -> Place {
    Place { account: "account".into(), region: "west".into(), network: "main".into() }
}
