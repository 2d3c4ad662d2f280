//! Who made and destroyed VMs. An event names its VM only by its object id.

use std::collections::BTreeMap;

use formats::{Stamp, evidence_text};
use ingest::live::Failure;
use model::{Time, VmId, known};
use proto::event::Change;
use proto::{Actor, Event, Evidence, Terminated, Vm};
use serde::{Deserialize, Serialize};

use super::soap::Session;
use crate::sites::place;

/// A VM of this listing, or of the one before.
pub struct KnownVm {
    pub id: VmId,
    pub was_stopped: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct VmEvent {
    key: String,
    created_time: String,
    #[serde(default)]
    user_name: String,
    #[serde(default)]
    vm: Named,
}

#[derive(Default, Deserialize, Serialize)]
struct Named {
    name: String,
    vm: String,
}

pub async fn since(
    session: &Session,
    from: Time,
    vms: &BTreeMap<String, KnownVm>,
    site: &str,
) -> Result<Vec<Event>, Failure> {
    let convert = |record: &VmEvent, change: Change| {
        let stamp = Stamp {
            source: "vsphere-events",
            id: record.key.clone(),
            at: Some(Time::parse(&record.created_time)?),
            actor: known(&record.user_name).map(|user| Actor { principal: user.into(), ..Actor::default() }),
            place: place(site),
            ..Stamp::default()
        };
        let evidence = Evidence { file: "events".into(), text: evidence_text(record), ..Evidence::default() };
        Some(Event { evidence: Some(evidence), ..stamp.event(vms.get(&record.vm.vm)?.id.clone(), change) })
    };
    let launches = query(session, from, &["VmCreatedEvent", "VmClonedEvent", "VmDeployedEvent"]).await?;
    let launched = |record: &VmEvent| Vm { name: record.vm.name.clone(), without_tags: true, ..Vm::default() };
    let launches = launches.iter().filter_map(|record| convert(record, Change::Allocated(launched(record).into())));

    // A VM that leaves the inventory while it runs has moved to another vCenter.
    let stops = query(session, from, &["VmPoweredOffEvent"]).await?;
    let was_stopped =
        |id: &str| vms.get(id).is_some_and(|vm| vm.was_stopped) || stops.iter().any(|stop| stop.vm.vm == id);
    let removals = query(session, from, &["VmRemovedEvent"]).await?;
    let removed =
        Change::Terminated(Terminated { reason: "removed from the inventory".into(), ..Terminated::default() });
    let ends = removals
        .iter()
        .filter(|record| was_stopped(&record.vm.vm))
        .filter_map(|record| convert(record, removed.clone()));
    Ok(launches.chain(ends).collect())
}

async fn query(session: &Session, from: Time, types: &[&str]) -> Result<Vec<VmEvent>, Failure> {
    let types: String = types.iter().map(|name| format!("<eventTypeId>{name}</eventTypeId>")).collect();
    let filter = format!("<filter><time><beginTime>{from}</beginTime></time>{types}</filter>");
    session.call("QueryEvents", ("EventManager", &session.services.event_manager), &filter).await
}
