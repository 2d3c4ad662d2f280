//! One vCenter. A single poller reads its VMs, tags and events, since an event can be placed only by a listing.

mod events;
mod inventory;
mod soap;
mod tags;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use formats::Options;
use ingest::live::{Connector, Failure, PollContext, Poller, PollerSpec, Secret, Side, SourceType, http};
use model::listing::{Series, VMS};
use model::{Scope, Subject, Time, event};
use proto::State;
use serde::Deserialize;
use serde_json::{Value, json};

use self::events::KnownVm;
use self::inventory::ListedVm;
use self::soap::{Connection, Session};
use self::tags::Tags;
use super::{NAME, SITES, parse};

pub const TYPES: &[SourceType] = &[SourceType::polled::<VsphereSettings>(NAME)];

/// How far back a first poll reads events.
const HISTORY: Duration = Duration::from_hours(24);
/// A clone's event can be older than the first listing that has its UUID.
const OVERLAP: Duration = Duration::from_mins(30);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct VsphereSettings {
    url: String,
    user: String,
    #[serde(deserialize_with = "Secret::located")]
    password: Secret,
    ca_file: Option<PathBuf>,
    #[serde(default)]
    site: String,
}

impl Connector for VsphereSettings {
    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        vec![PollerSpec::new("vms", Side::Vms, Vcenter { settings: self.clone(), folder: folder.into() })]
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        Some((SITES.scope(&self.site), "site"))
    }
}

/// Its checkpoint is when the last poll began.
struct Vcenter {
    settings: VsphereSettings,
    folder: PathBuf,
}

#[async_trait]
impl Poller for Vcenter {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let VsphereSettings { url, user, password, ca_file, .. } = &self.settings;
        let http = http::client(ca_file.as_ref().map(|path| self.folder.join(path)).as_deref())?;
        let password = password.read(&self.folder)?;
        let session = Session::open(Connection::new(http, url, context.timeout), user, &password).await?;
        let outcome = self.read(&session, &password, context).await;
        session.close().await;
        outcome
    }
}

impl Vcenter {
    async fn read(&self, session: &Session, password: &str, context: &mut PollContext) -> Result<(), Failure> {
        let scope = SITES.scope(&self.settings.site);
        let options = Options { scope: Some(scope.clone()), kinds: vec![VMS.into()], ..context.options() };
        let began = options.now;
        let mut listing = context.listing("vms", parse::ANSWERS, options);
        let listed = inventory::list(session).await?;
        let object_ids: Vec<&str> = listed.iter().map(|vm| vm.object_id.as_str()).collect();

        let mut known = missing_members(&Scope::new(scope), &listed, context).await?;
        for (object_id, vm) in known.iter().filter(|(object_id, _)| !object_ids.contains(&object_id.as_str())) {
            if inventory::exists(session, object_id).await? {
                context.complain(format!("{} exists, and vCenter hides it from the user", vm.id));
                listing.cut_short();
            }
        }
        let tags = tags::of(session.connection(), &self.settings.user, password, &object_ids).await;
        let tags = tags.map_err(|failure| context.warning = Some(format!("its tags are left unread: {failure}"))).ok();

        let mut records = Vec::new();
        for vm in listed.iter().filter(|vm| !vm.is_template()) {
            // One whose files cannot be reached has lost its UUID, and one that is being cloned has none yet.
            let stated = vm.get("config.instanceUuid").and_then(parse::vm);
            let Some(id) = stated.or_else(|| Some(known.get(&vm.object_id)?.id.clone())) else { continue };
            records.push(record(vm, id.local(), tags.as_ref()));
            known.insert(vm.object_id.clone(), KnownVm { id, was_stopped: false });
        }
        context.add(&mut listing, Value::Array(records).to_string().into()).await?;
        context.finish(listing).await?;

        let from = match (context.history, Time::parse(&context.checkpoint)) {
            (None, Some(reached)) => reached - OVERLAP,
            (history, _) => began - history.unwrap_or(HISTORY),
        };
        context.write(events::since(session, from, &known, &self.settings.site).await?).await?;
        context.checkpoint = began.to_string();
        Ok(())
    }
}

/// The VMs of the last complete listing whose UUIDs this one lacks, by their object ids.
async fn missing_members(
    scope: &Scope,
    listed: &[ListedVm],
    context: &PollContext,
) -> Result<BTreeMap<String, KnownVm>, Failure> {
    let listed: BTreeSet<_> = listed.iter().filter_map(|vm| parse::vm(vm.get("config.instanceUuid")?)).collect();
    let before = context.last_members(&Series::complete(scope, VMS)).await?;
    let missing =
        before.into_iter().filter(|(subject, _)| subject.vm().is_some_and(|id| !listed.contains(id))).collect();
    let mut snapshot = context.snapshot().await?;
    let sighted = snapshot.load_each(missing, |loader, (subject, sighting): (Subject, String)| async move {
        let id = subject.vm()?.clone();
        let events = loader.events(subject).await;
        let record = event::vm_record(events.everything().find(|event| event.id == sighting)?)?;
        let object_id = model::known(&record.incarnation)?;
        Some((object_id.to_owned(), KnownVm { id, was_stopped: record.state() == State::Stopped }))
    });
    Ok(sighted.await?.into_iter().flatten().collect())
}

fn record(vm: &ListedVm, instance_uuid: &str, tags: Option<&Tags>) -> Value {
    json!({
        "self": {"type": "VirtualMachine", "value": vm.object_id},
        "name": vm.get("name"),
        "config": {"instanceUuid": instance_uuid, "uuid": vm.get("config.uuid")},
        "runtime": {"powerState": vm.get("runtime.powerState"), "connectionState": vm.get("runtime.connectionState")},
        "guest": {"ipAddress": vm.get("guest.ipAddress")},
        "categories": tags.map(|tags| tags.get(&vm.object_id).cloned().unwrap_or_default()),
    })
}
