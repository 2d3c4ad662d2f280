//! `juju status` and `juju machines`: the machines of one model.

use std::collections::{BTreeMap, BTreeSet};

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::ClaimId;
use proto::sighted::What;
use proto::{Resource, resource};
use serde_json::Value;

use super::migration::is_migrating;
use super::time;
use crate::juju::ids::{MACHINE, NAME, scope, status_scope};
use crate::maas::site;

const EVIDENCE: &[&str] =
    &["instance-id", "display-name", "dns-name", "juju-status", "machine-status", "constraints", "status-error"];

pub fn read(status: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if status.get("environment").is_some() && status.get("services").is_some() {
        return Some(Err(status.unexpected("model", "the status of Juju 2 or later, and this is of Juju 1")));
    }
    status.get("model").and(status.get("machines")).map(|_| read_machines(status, context))
}

fn read_machines(status: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let model = Some(status.scalar("model.name") + &status.scalar("model")).filter(|name| !name.is_empty());
    let model = model.ok_or_else(|| status.unexpected("model.name", "the model's name"))?;
    let machines = status["machines"].as_object().ok_or_else(|| status.unexpected("machines", "an object"))?;
    let (site, controller) = (site(context.options), status.scalar("model.controller"));
    let scope = context.options.scope_in(NAME).map_or_else(|| status_scope(&site, &controller, &model), scope);

    context.draft.is_enveloped = true;
    context.draft.is_sealed = status.get("applications").is_some();
    match (status["model"].is_string(), context.draft.is_sealed) {
        (true, _) if machines.len() == 1 => context.draft.cut_short("it may be of `juju show-machine`"),
        (false, false) => context.draft.cut_short("it ends before its applications"),
        _ => {}
    }
    time::date(status, context);
    context.draft.members(&scope, MACHINE.listed_as);

    let mut units = units(status);
    for (number, machine) in machines {
        let record = Resource {
            api_group: NAME.into(),
            kind: MACHINE.name.into(),
            namespace: model.clone(),
            name: number.clone(),
            parent: Some(resource::Parent { kind: "Controller".into(), name: controller.clone() }),
            site: site.clone(),
            paused: is_migrating(status.at("model.model-status")),
            workloads: units.remove(number).unwrap_or_default(),
            ..state(machine)
        };
        let stamp = Stamp { source: "juju-status", scope: scope.clone(), ..Stamp::default() };
        let subject = ClaimId::new(&format!("{scope}/{number}"));
        context.add_sighting(
            stamp,
            MACHINE.listed_as,
            subject,
            What::Resource(record.into()),
            &Excerpt::of(machine, EVIDENCE),
        );
    }
    Ok(Verdict::Used)
}

fn state(machine: &Value) -> Resource {
    let (instance_id, agent) = (machine.scalar("instance-id"), machine.text("juju-status.current"));
    let [of_agent, of_instance] =
        ["juju-status.since", "machine-status.since"].map(|field| time::parse(machine.text(field)));
    let is_waiting = instance_id == "pending";
    // An agent that has run shows that its VM was there. One that has not is as old as the wait for that VM.
    let status_at = match (is_waiting, agent) {
        (false, "pending") => of_instance.or(of_agent),
        (false, "started") => of_agent.or(of_instance),
        _ => of_agent.into_iter().chain(of_instance).min(),
    };
    let message = machine.first_text(&["machine-status.message", "juju-status.message"]);
    let addresses =
        machine.list("ip-addresses").iter().map(|address| address.text("")).chain([machine.text("dns-name")]);
    let addresses: BTreeSet<&str> = addresses.filter(|address| !address.is_empty()).collect();
    Resource {
        instance_id,
        addresses: addresses.into_iter().map(String::from).collect(),
        phase: agent.into(),
        message: if is_waiting { message.into() } else { String::new() },
        status_at: status_at.map(Into::into),
        dying: matches!(machine.text("juju-status.life"), "dying" | "dead"),
        ..Resource::default()
    }
}

/// The principal units on each machine and in its containers. Subordinates are on nearly all, and say nothing of a role.
fn units(status: &Value) -> BTreeMap<String, Vec<String>> {
    let applications = status["applications"].as_object().into_iter().flat_map(|by_name| by_name.values());
    let mut hosts: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, unit) in applications.flat_map(|application| application["units"].as_object()).flatten() {
        let machine = unit.scalar("machine");
        hosts.entry(machine.split('/').next().unwrap_or_default().into()).or_default().push(name.clone());
    }
    hosts
}
