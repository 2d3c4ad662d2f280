//! `maas PROFILE events query`.

use chrono::NaiveDateTime;
use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict, local_time};
use proto::{Actor, Change, Event, State, StateChanged, Terminated, Vm};
use serde_json::Value;

use super::machine::state_of;
use crate::maas::ids::{SITES, site};
use crate::sites::place;

const FIELDS: &[&str] = &["id", "node", "hostname", "created", "type", "description", "username"];

pub fn read(event: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if event.get("events").is_some() && event.get("next_uri").is_some() {
        return Some(Ok(Verdict::Envelope));
    }
    FIELDS[..5].iter().all(|field| event.get(field).is_some()).then(|| emit(event, context))
}

fn emit(event: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let description = event.text("description");
    // Power events are left out, because a free machine is switched on and off too.
    let status = match event.text("type") {
        "Node changed status" => description.split('\'').nth(3).unwrap_or_default(),
        "User acquiring node" => "Allocated",
        "User releasing node" => "Releasing",
        "Released" => "Ready",
        status @ ("Deploying" | "Deployed" | "Releasing" | "Ready") => status,
        _ => "",
    };
    let site = site(context.options);
    let (Some(state), Some(subject)) = (state_of(status), SITES.vm(&site, &event.scalar("node"))) else {
        return Ok(Verdict::Unrelated);
    };
    let created = NaiveDateTime::parse_from_str(event.text("created"), "%a, %d %b. %Y %H:%M:%S")
        .map_err(|_| event.unexpected("created", "a time such as Fri, 07 Dec. 2018 20:11:08"))?;
    // A poller reads events only if it knows their zone.
    let zone_unknown = context.options.utc_offset.is_none() && context.options.is_saved_file;
    if zone_unknown {
        context.remark("MAAS's events name no zone, so they are shown as UTC and confirm no finding; give --utc-offset, which is +00:00 from MAAS 3.6 on");
    }
    let at = local_time::resolve(created, context.options.utc_offset);

    let owner = description.split_once("(to ").and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or_default();
    let record = Vm {
        state: state.into(),
        name: event.scalar("hostname"),
        owner: owner.into(),
        without_tags: true,
        ..Vm::default()
    };
    let change = match state {
        _ if status == "Allocated" => Change::Allocated(record.into()),
        State::Terminating => {
            Change::Terminated(Terminated { in_progress: true, vm: Some(record.into()), ..Terminated::default() })
        }
        _ => Change::StateChanged(StateChanged {
            state: state.into(),
            vm: Some(record.into()),
            ..StateChanged::default()
        }),
    };
    let user = [owner, event.text("username")].into_iter().find(|user| !matches!(*user, "" | "unknown"));
    let sequence = event.number("id").unwrap_or_default();
    let stamp = Stamp {
        source: "maas-events",
        // A MAAS that is installed anew counts from 1 again.
        id: format!("{sequence}@{}", event.text("created")),
        at: Some(at),
        actor: user.map(|user| Actor { principal: user.into(), ..Actor::default() }),
        place: place(&site),
        ..Stamp::default()
    };
    context.emit(Event { sequence, zone_unknown, ..stamp.event(subject, change) }, &Excerpt::of(event, FIELDS));
    Ok(Verdict::Used)
}
