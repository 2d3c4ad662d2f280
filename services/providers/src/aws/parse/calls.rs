//! What each accepted call did.

use formats::{Cause, Excerpt, Lenient, Node};
use model::{ClusterId, Subject};
use proto::cloud_resource_changed::Action as ResourceAction;
use proto::{Change, Place, Retired, State, StateChanged, Tagged, Terminated, Untagged, Vm, untagged};
use serde::Serialize;
use serde_json::{Value, json};

use super::{instance, resource_calls};
use crate::aws::ids::{self, vm};

pub struct ApiCall {
    /// Other services have calls of the same names.
    pub service: &'static str,
    pub name: &'static str,
    action: Action,
}

enum Action {
    RunInstances,
    CreateFleet,
    ChangeStates(State),
    Evict,
    CreateTags,
    DeleteTags,
    ChangeLifecycle(&'static str),
    DeleteCluster,
    ChangeResource(ResourceAction),
}

/// They are made one at a time, since each of many may repeat a large part of the record.
type Effects<'a, N> = Box<dyn Iterator<Item = Effect<'a, N>> + 'a>;

pub const CALLS: &[ApiCall] = &[
    ApiCall { service: "ec2", name: "RunInstances", action: Action::RunInstances },
    ApiCall { service: "ec2", name: "CreateFleet", action: Action::CreateFleet },
    ApiCall { service: "ec2", name: "TerminateInstances", action: Action::ChangeStates(State::Terminating) },
    ApiCall { service: "ec2", name: "StopInstances", action: Action::ChangeStates(State::Stopped) },
    ApiCall { service: "ec2", name: "StartInstances", action: Action::ChangeStates(State::Provisioning) },
    ApiCall { service: "ec2", name: "BidEvictedEvent", action: Action::Evict },
    ApiCall { service: "ec2", name: "CreateTags", action: Action::CreateTags },
    ApiCall { service: "ec2", name: "DeleteTags", action: Action::DeleteTags },
    ApiCall { service: "autoscaling", name: "EnterStandby", action: Action::ChangeLifecycle("Standby") },
    ApiCall { service: "autoscaling", name: "ExitStandby", action: Action::ChangeLifecycle("InService") },
    ApiCall { service: "eks", name: "DeleteCluster", action: Action::DeleteCluster },
    ApiCall { service: "ec2", name: "CreateVolume", action: Action::ChangeResource(ResourceAction::Created) },
    ApiCall { service: "ec2", name: "AttachVolume", action: Action::ChangeResource(ResourceAction::Attached) },
    ApiCall { service: "ec2", name: "DetachVolume", action: Action::ChangeResource(ResourceAction::Detached) },
    ApiCall { service: "ec2", name: "DeleteVolume", action: Action::ChangeResource(ResourceAction::Deleted) },
    ApiCall { service: "ec2", name: "CreateNetworkInterface", action: Action::ChangeResource(ResourceAction::Created) },
    ApiCall {
        service: "ec2",
        name: "AttachNetworkInterface",
        action: Action::ChangeResource(ResourceAction::Attached),
    },
    ApiCall { service: "ec2", name: "DeleteNetworkInterface", action: Action::ChangeResource(ResourceAction::Deleted) },
    ApiCall { service: "ec2", name: "AllocateAddress", action: Action::ChangeResource(ResourceAction::Created) },
    ApiCall { service: "ec2", name: "AssociateAddress", action: Action::ChangeResource(ResourceAction::Attached) },
    ApiCall { service: "ec2", name: "ReleaseAddress", action: Action::ChangeResource(ResourceAction::Deleted) },
    ApiCall {
        service: "elasticloadbalancing",
        name: "CreateLoadBalancer",
        action: Action::ChangeResource(ResourceAction::Created),
    },
    ApiCall {
        service: "elasticloadbalancing",
        name: "DeleteLoadBalancer",
        action: Action::ChangeResource(ResourceAction::Deleted),
    },
];

impl ApiCall {
    pub fn read<'a, N: Lenient>(&self, record: &'a N, place: &Place) -> Result<Effects<'a, N>, Cause> {
        match self.action {
            Action::RunInstances => run_instances(record),
            Action::CreateFleet => create_fleet(record),
            Action::ChangeStates(asked_for) => change_states(record, asked_for),
            Action::Evict => evict(record),
            Action::CreateTags => create_tags(record),
            Action::DeleteTags => delete_tags(record),
            Action::ChangeLifecycle(lifecycle) => Ok(change_lifecycle(record, lifecycle)),
            Action::DeleteCluster => delete_cluster(record),
            Action::ChangeResource(action) => Ok(Box::new(resource_calls::read(record, action, place).into_iter())),
        }
    }
}

/// The names of the calls that tell of VMs.
pub fn calls_about_vms() -> impl Iterator<Item = &'static str> {
    CALLS.iter().filter(|call| !matches!(call.action, Action::ChangeResource(_))).map(|call| call.name)
}

/// Those, and the ones that tell of resources.
pub fn calls_read() -> impl Iterator<Item = &'static str> {
    CALLS.iter().map(|call| call.name)
}

/// What a call did to one subject.
pub struct Effect<'a, N> {
    pub subject: Subject,
    pub change: Change,
    pub network: String,
    pub detail: Detail<'a, N>,
}

/// The part of the record that says so.
#[derive(Serialize)]
#[serde(untagged, bound = "N: Node")]
pub enum Detail<'a, N> {
    Excerpt(Excerpt<'a, N>),
    /// It is put together from several parts.
    Summary(Value),
}

fn effect<'a, N>(id: &str, change: Change, detail: Detail<'a, N>) -> Option<Effect<'a, N>> {
    Some(Effect {
        subject: vm(id).map(Subject::from).or_else(|| Some(ids::resource(id)?.into()))?,
        change,
        network: String::new(),
        detail,
    })
}

/// CloudTrail leaves out a response that is too large, so a call that did much can seem to have done nothing.
fn at_least_one<'a, N: Lenient + 'a>(
    record: &N,
    effects: impl Iterator<Item = Effect<'a, N>> + 'a,
) -> Result<Effects<'a, N>, Cause> {
    let mut effects = effects.peekable();
    match effects.peek() {
        Some(_) => Ok(Box::new(effects)),
        None => Err(Cause::NoInstances(record.text("eventName").into())),
    }
}

/// The tags that were asked for on instances, and not on their volumes.
fn requested_tags<'a, N: Lenient>(specifications: &'a [N], list: &'a str) -> impl Iterator<Item = &'a N> {
    specifications
        .iter()
        .filter(|specification| specification.text("resourceType") == "instance")
        .flat_map(move |specification| specification.list(list))
}

fn run_instances<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    let requested = instance::tags(requested_tags(record.list("requestParameters.tagSpecificationSet"), "tags"));
    let key_name = record
        .list("requestParameters.instancesSet")
        .first()
        .map(|instance| instance.scalar("keyName"))
        .unwrap_or_default();
    let launches = record.list("responseElements.instancesSet").iter().filter_map(move |item| {
        let mut vm = Vm { started_at: None, ..instance::read(item) };
        for (key, value) in &requested {
            if !vm.tags.contains_key(key) {
                vm.tags.insert(key.clone(), value.clone());
            }
        }
        if vm.key_name.is_empty() {
            vm.key_name.clone_from(&key_name);
        }
        let launch = effect(
            item.text("instanceId"),
            Change::Allocated(vm.into()),
            Detail::Excerpt(Excerpt::of(item, instance::EVIDENCE)),
        )?;
        Some(Effect { network: item.text("vpcId").into(), ..launch })
    });
    at_least_one(record, launches)
}

/// Only a fleet of the type `instant` names its instances, and it may have launched none.
fn create_fleet<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    let (request, response) =
        (record.at("requestParameters.CreateFleetRequest"), record.at("responseElements.CreateFleetResponse"));
    if !response.has("") && (!request.has("") || request.text("Type") == "instant") {
        return Err(Cause::NoInstances("CreateFleet".into()));
    }
    let tags = instance::tags(requested_tags(request.list("TagSpecification"), "Tag"));
    let launches = response.list("fleetInstanceSet").iter().flat_map(move |item| {
        let vm = Vm { instance_type: item.text("instanceType").into(), tags: tags.clone(), ..Vm::default() };
        item.list("instanceIds").iter().filter_map(move |id| {
            let detail = json!({"fleetId": response.at("fleetId"), "instanceId": id, "lifecycle": item.at("lifecycle"), "tags": vm.tags});
            effect(id.text(""), Change::Allocated(vm.clone().into()), Detail::Summary(detail))
        })
    });
    Ok(Box::new(launches))
}

fn change_states<N: Lenient>(record: &N, asked_for: State) -> Result<Effects<'_, N>, Cause> {
    let done = record.list("responseElements.instancesSet");
    let items = if done.is_empty() { record.list("requestParameters.instancesSet") } else { done };
    let changes = items.iter().filter_map(move |item| {
        let change = match (asked_for, instance::state(item.at("currentState"))) {
            (State::Terminating, now) => {
                Change::Terminated(Terminated { in_progress: now != State::Terminated, ..Terminated::default() })
            }
            (state, State::Unspecified) | (_, state) => {
                Change::StateChanged(StateChanged { state: state.into(), ..StateChanged::default() })
            }
        };
        effect(
            item.text("instanceId"),
            change,
            Detail::Excerpt(Excerpt::of(item, &["instanceId", "currentState", "previousState"])),
        )
    });
    at_least_one(record, changes)
}

fn evict<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    let end =
        Change::Terminated(Terminated { in_progress: true, reason: "Spot capacity was reclaimed".into(), vm: None });
    let ids = record.list("serviceEventDetails.instanceIdSet").iter();
    at_least_one(
        record,
        ids.filter_map(move |id| effect(id.text(""), end.clone(), Detail::Summary(json!({"instanceId": id})))),
    )
}

/// One call can name resources of any type, so it may well name none that the ledger reads.
fn on_resources<N: Lenient>(record: &N, change: Change) -> Result<Effects<'_, N>, Cause> {
    let resources = record.list("requestParameters.resourcesSet");
    if resources.is_empty() {
        return Err(Cause::NoInstances(record.text("eventName").into()));
    }
    let detail = Excerpt::of(record.at("requestParameters"), &["tagSet"]);
    Ok(Box::new(
        resources
            .iter()
            .filter_map(move |resource| effect(resource.text("resourceId"), change.clone(), Detail::Excerpt(detail))),
    ))
}

fn create_tags<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    on_resources(
        record,
        Change::Tagged(Tagged { tags: instance::tags(record.list("requestParameters.tagSet")), whole: false }),
    )
}

fn delete_tags<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    let tag =
        |pair: &N| untagged::Tag { key: pair.scalar("key"), value: pair.has("value").then(|| pair.scalar("value")) };
    let tags: Vec<_> = record.list("requestParameters.tagSet").iter().map(tag).collect();
    on_resources(record, Change::Untagged(Untagged { all: tags.is_empty(), tags }))
}

fn change_lifecycle<'a, N: Lenient>(record: &'a N, lifecycle: &str) -> Effects<'a, N> {
    let change = Change::StateChanged(StateChanged { lifecycle: lifecycle.into(), ..StateChanged::default() });
    let detail = Excerpt::of(record.at("requestParameters"), &["autoScalingGroupName"]);
    let ids = record.list("requestParameters.instanceIds").iter();
    Box::new(ids.filter_map(move |id| effect(id.text(""), change.clone(), Detail::Excerpt(detail))))
}

fn delete_cluster<N: Lenient>(record: &N) -> Result<Effects<'_, N>, Cause> {
    match record.first_text(&["requestParameters.name", "responseElements.cluster.name"]) {
        "" => Err(record.unexpected("requestParameters.name", "the cluster's name")),
        name => Ok(Box::new(std::iter::once(Effect {
            subject: Subject::Cluster(ClusterId::new(name)),
            change: Change::Retired(Retired {}),
            network: String::new(),
            detail: Detail::Summary(json!({"name": name})),
        }))),
    }
}
