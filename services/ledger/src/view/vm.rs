use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Standing, State};
use crate::fold::Case;
use crate::wording::known;
use crate::{Inquiry, Known, Span, Subject, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vm {
    pub id: String,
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

impl Vm {
    /// The VM at a time when its standing, if it was alive, was as given.
    pub fn at(inquiry: &Inquiry, id: &Subject, at: Time, standing: Option<Standing>) -> Known<Self> {
        let lives = Case::lives(inquiry, id)?;
        let begun = &lives[..lives.partition_point(|case| case.vm.window.from <= at).max(1)];
        let case = &begun[begun.len() - 1];
        let (vm, now) = (&case.vm, case.vm.at(at));
        let is_deleted = || Ok(vm.missed(inquiry, vm.born, || Ok(None))?.is_some_and(|end| end.at <= at));
        let state = match vm.state_at(at) {
            state if now.is_soft_deleted => state,
            State::Terminating | State::Free if is_deleted()? => State::Terminated,
            state => state,
        };
        let end = vm.end.as_ref().filter(|end| end.at <= at && vm.was_held());
        let aliases: BTreeSet<&str> = lives.iter().flat_map(|case| case.vm.aliases()).collect();
        Ok(Self {
            id: id.to_string(),
            life: begun.iter().filter(|case| case.vm.was_held()).count().max(1) as u32,
            provider: id.prefix().into(),
            name: now.name().map(String::from),
            state,
            alive: state.is_alive(),
            standing: standing.filter(|_| state.is_alive()),
            account: known(&vm.place.account),
            region: known(&vm.place.region),
            cluster: case.cluster_name(at),
            team: inquiry.policy.team(&now.tags),
            instance_type: known(now.instance_type),
            host: known(now.host),
            addresses: now.addresses.to_vec(),
            tags: now.tags.iter().map(|(&key, &value)| (key.into(), value.into())).collect(),
            roles: case.roles(at),
            launched_at: vm.launched_at,
            launched_by: vm.launched_by().map(String::from),
            ended_at: end.map(|end| end.at),
            ended_by: end.and_then(|end| end.by.clone()),
            aliases: aliases.into_iter().map(String::from).collect(),
        })
    }
}

/// The last moment at which the VM was alive by the window's end; else that end. A machine that is free tells of no owner.
pub fn last_held(inquiry: &Inquiry, id: &Subject, window: Span) -> Known<Time> {
    let lives = Case::lives(inquiry, id)?;
    let alive = lives.iter().map(|case| case.vm.alive()).rfind(|alive| !alive.is_empty() && alive.from < window.until);
    Ok(alive.map_or(window.until, |alive| alive.until.min(window.until)).previous())
}
