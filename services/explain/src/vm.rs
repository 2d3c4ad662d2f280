use std::collections::{BTreeMap, BTreeSet};

use cost::Cost;
use engine::fold::Life;
use engine::link::LinkedVm;
use engine::load::Loader;
use model::{KEEP_TAG, KeepRule, Standing, State, Tags, Time, VmId, end_of_keeping};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Vm)]
pub struct VmView {
    #[schema(value_type = String)]
    pub id: VmId,
    /// Counts from 1, where a provider uses an id again.
    pub life: u32,
    pub provider: String,
    pub name: Option<String>,
    pub state: State,
    pub alive: bool,
    /// Null once it has ended.
    pub standing: Option<Standing>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub cluster: Option<String>,
    pub team: Option<String>,
    pub instance_type: Option<String>,
    /// With its disks, which are all that it costs while it is stopped. Null if it has no price, or has ended.
    pub cost: Option<Cost>,
    /// The key pair that it was launched with.
    pub key_name: Option<String>,
    /// What it was made from.
    pub image: Option<String>,
    /// Why it is no leak, whatever the ledger finds.
    pub kept: Option<Keeping>,
    /// The hypervisor that it runs on, where its provider tells.
    pub host: Option<String>,
    pub addresses: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub roles: Vec<String>,
    pub launched_at: Option<Time>,
    pub launched_by: Option<String>,
    pub ended_at: Option<Time>,
    pub ended_by: Option<String>,
    /// Every name and address that it ever had.
    pub aliases: Vec<String>,
}

/// The user's word that a VM or a resource is to stay: a `[[keep]]` rule, or its tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Keeping {
    pub reason: String,
    /// From then on it counts for nothing.
    pub until: Option<Time>,
}

impl Keeping {
    pub(crate) fn of(rule: Option<&KeepRule>, tags: &Tags, tagged: &str) -> Option<Self> {
        if let Some(rule) = rule {
            return Some(Self { reason: rule.reason.clone(), until: None });
        }
        let value = tags.get_in_any_case(KEEP_TAG)?;
        Some(Self { reason: format!("{tagged} has the tag {KEEP_TAG}"), until: end_of_keeping(value) })
    }

    pub fn holds(&self, now: Time) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

impl VmView {
    pub fn is_kept(&self, now: Time) -> bool {
        self.kept.as_ref().is_some_and(|keeping| keeping.holds(now))
    }

    /// The VM at a time when its standing, if it was alive, was as given.
    pub async fn load(loader: &Loader, id: &VmId, at: Time, standing: Option<Standing>) -> Self {
        Self::of(&LinkedVm::load_all(loader, id).await, at, standing)
    }

    /// Takes all the lives of one id. Its cost is left for the caller to fill in.
    pub fn of(lives: &[LinkedVm], at: Time, standing: Option<Standing>) -> Self {
        let begun = &lives[..lives.partition_point(|vm| vm.life.window.from <= at).max(1)];
        let vm = &begun[begun.len() - 1];
        let (life, version, state) = (&vm.life, vm.life.at(at), shown_state(&vm.life, at));
        let end = life.end.as_ref().filter(|end| end.at <= at && life.was_held());
        let aliases: BTreeSet<&str> = lives.iter().flat_map(|vm| vm.life.aliases()).collect();
        Self {
            id: life.id.clone(),
            life: begun.iter().filter(|vm| vm.life.was_held()).count().max(1) as u32,
            provider: life.id.provider().into(),
            name: version.name().map(String::from),
            state,
            alive: state.is_alive(),
            standing: if state.is_alive() { standing } else { None },
            account: life.place.account.clone(),
            region: life.place.region.clone(),
            cluster: vm.cluster_name(at).map(String::from),
            team: vm.team(at),
            instance_type: version.instance_type.as_deref().map(String::from),
            cost: None,
            key_name: version.key_name.as_deref().map(String::from),
            image: version.image.as_deref().map(String::from),
            kept: Keeping::of(vm.keep_rule(at), &version.tags, "its VM").filter(|_| state.is_alive()),
            host: version.host.as_deref().map(String::from),
            addresses: version.addresses.to_vec(),
            tags: version.tags.iter().map(|(key, value)| (key.into(), value.into())).collect(),
            roles: vm.roles(at),
            launched_at: life.launched_at,
            launched_by: life.launched_by().map(String::from),
            ended_at: end.map(|end| end.at),
            ended_by: end.and_then(|end| end.by.clone()),
            aliases: aliases.into_iter().map(String::from).collect(),
        }
    }
}

/// An ARN's last part says who.
pub fn short_principal(principal: &str) -> &str {
    principal.strip_prefix("arn:").and_then(|arn| arn.splitn(5, ':').nth(4)).unwrap_or(principal)
}

/// One that was terminating or free is terminated once a listing lacks it, unless it is only soft-deleted.
fn shown_state(life: &Life, at: Time) -> State {
    let is_unlisted = || life.missed(life.born, || None).is_some_and(|end| end.at <= at);
    match life.state_at(at) {
        State::Terminating | State::Free if !life.at(at).is_soft_deleted && is_unlisted() => State::Terminated,
        state => state,
    }
}
