//! Lists, loose objects and saved watches. They are held until the end of the file, which settles their cluster and time.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use formats::{Cause, Context, Draft, Excerpt, Lenient, ListingsReport, Options, Stamp, Unplaced, Verdict};
use model::{ClaimId, Time, event};
use proto::{Event, Evidence};
use serde_json::Value;

use super::object::{EVIDENCE, Object};
use super::statements::{WATCH, changes, sightings};
use crate::kubernetes::ids::{UNNAMED, named_scope, scope};
use crate::kubernetes::kinds::{self, ObjectKind};
use crate::kubernetes::meaning;
use crate::resource_owners::{INGRESS, SERVICE};

#[derive(Default)]
pub struct Dump {
    /// It was a list, or should have been one.
    pub is_list: bool,
    objects: Vec<DumpEntry>,
    /// The kinds that it lists, though it may hold none of them.
    kinds: BTreeSet<String>,
    /// The newest heartbeat or lease renewal.
    heartbeat: Option<Time>,
    latest: Option<Time>,
    /// The Pods that have been seen waiting and the Services with a load balancer, whose later changes therefore matter.
    kept: BTreeSet<String>,
    /// Those of all its Services.
    service_namespaces: BTreeSet<String>,
    /// It has a Service without a load balancer.
    has_plain_services: bool,
}

struct DumpEntry {
    object: Object,
    evidence: Evidence,
    watched: Option<Watched>,
}

struct Watched {
    is_deletion: bool,
    /// A saved watch has no times. Each change is dated by the latest that the stream has mentioned so far.
    not_before: Option<Time>,
}

pub fn read_object(object: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    if object.text("metadata.namespace") == "kube-node-lease" {
        context.draft.unplaced::<Dump>().add_heartbeat(object.time("spec.renewTime"), context.options);
    }
    add(object, None, context)
}

pub fn read_watch_event(event: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    context.draft.cut_short("a watch need not show everything");
    match event.text("type") {
        "ADDED" | "MODIFIED" => add(event.at("object"), Some(false), context),
        "DELETED" => add(event.at("object"), Some(true), context),
        "BOOKMARK" | "ERROR" => Ok(Verdict::Unrelated),
        _ => Err(event.unexpected("type", "ADDED, MODIFIED or DELETED")),
    }
}

fn add(value: &Value, is_deletion: Option<bool>, context: &mut Context) -> Result<Verdict, Cause> {
    let Some(object) = Object::read(value, context.options)? else { return Ok(Verdict::Unrelated) };
    let evidence = context.evidence(&Excerpt::of(value, EVIDENCE));
    let dump = &mut context.draft.unplaced::<Dump>();
    dump.kinds.insert(object.listed_as.clone());
    dump.add_heartbeat(object.heartbeat, context.options);
    if object.kind == ObjectKind::Service {
        dump.service_namespaces.insert(object.namespace.clone());
        dump.has_plain_services |= object.record().is_none();
    }
    dump.latest = dump.latest.max(object.latest.filter(|&latest| latest <= context.options.now));
    if !dump.matters(&object) {
        return Ok(Verdict::Unrelated);
    }
    let watched = is_deletion.map(|is_deletion| Watched { is_deletion, not_before: dump.latest });
    if context.make_room(object.footprint(evidence.text.len())) {
        context.draft.unplaced::<Dump>().objects.push(DumpEntry { object, evidence, watched });
    }
    context.draft.records += 1;
    Ok(Verdict::Used)
}

/// Whether it is a list that names the kind of its items, and that kind is not read.
pub fn is_list_of_other_kind(list: &Value) -> bool {
    let group = kinds::group_of(list.text("apiVersion"));
    list.text("kind").strip_suffix("List").is_some_and(|kind| !kind.is_empty() && kinds::kind(group, kind).is_none())
}

pub fn end_list(list: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let (api_version, list_type) = (list.text("apiVersion"), list.text("kind"));
    if api_version.starts_with("audit.k8s.io") {
        return Ok(Verdict::Envelope);
    }
    // kubectl prints `kind` after the items, so that is what a file which was cut between two items lacks.
    if !api_version.is_empty() && !list_type.ends_with("List") {
        return Err(Cause::CutOff);
    }
    context.draft.is_sealed = true;
    context.draft.end_page(list_type, !list.text("metadata.continue").is_empty());

    let (group, kind) = (kinds::group_of(api_version), list_type.trim_end_matches("List"));
    let is_read = kinds::kind(group, kind).is_some();
    if is_read || kind.is_empty() {
        context.draft.needs = Some("--kinds and --cluster");
        context.draft.unplaced::<Dump>().is_list = true;
    }
    context.draft.unplaced::<Dump>().kinds.extend(is_read.then(|| kinds::listed_as(group, kind)));
    Ok(Verdict::Envelope)
}

/// Lists a draft's objects in it, adds their events, and tells the scope if this may be a cluster's listing.
pub fn place(draft: &mut Draft, at: Time, options: &Options, listings: &mut ListingsReport) -> Option<String> {
    std::mem::take(draft.unplaced::<Dump>()).settle(draft, at, options, listings)
}

impl Unplaced for Dump {
    fn is_something(&self) -> bool {
        self.is_list || self.heartbeat.is_some() || !self.kinds.is_empty()
    }

    fn kinds(&self) -> &BTreeSet<String> {
        &self.kinds
    }

    /// While any Node is healthy, this is at most five minutes before the capture.
    fn captured(&self) -> Option<(Time, &'static str)> {
        Some((self.heartbeat?.max(self.latest.unwrap_or(Time::MIN)), "its newest heartbeat"))
    }

    fn absorb(&mut self, mut other: Box<dyn Unplaced>) -> Option<Box<dyn Unplaced>> {
        let Some(other) = (&mut *other as &mut dyn Any).downcast_mut::<Self>() else { return Some(other) };
        self.is_list |= other.is_list;
        self.objects.append(&mut other.objects);
        self.kinds.append(&mut other.kinds);
        self.service_namespaces.append(&mut other.service_namespaces);
        self.has_plain_services |= other.has_plain_services;
        self.heartbeat = self.heartbeat.max(other.heartbeat);
        self.latest = self.latest.max(other.latest);
        None
    }
}

impl Dump {
    fn add_heartbeat(&mut self, heartbeat: Option<Time>, options: &Options) {
        self.heartbeat = self.heartbeat.max(heartbeat.filter(|&heartbeat| heartbeat <= options.now));
    }

    /// Whether it is anything but a Pod or a Service that has never meant anything.
    pub fn matters(&mut self, object: &Object) -> bool {
        match object.record() {
            _ if !object.kind.is_kept_only_sometimes() => true,
            Some(_) => {
                self.kept.insert(object.uid.clone());
                true
            }
            None => self.kept.remove(&object.uid),
        }
    }

    /// Every cluster has Services in `default` and in another namespace, so `kubectl` was run without `-A`.
    fn leave_out_one_namespace(&mut self, file: &str, listings: &mut ListingsReport) {
        if self.has_plain_services && self.service_namespaces.len() == 1 {
            self.kinds.retain(|kind| ![SERVICE.listed_as, INGRESS.listed_as].contains(&kind.as_str()));
            self.objects.retain(|entry| !matches!(entry.object.kind, ObjectKind::Service | ObjectKind::Ingress));
            listings.remarks.push(format!("{file}: its Services are all of one namespace, so they and its Ingresses were left out; list them with -A"));
        }
    }

    fn settle(
        mut self,
        draft: &mut Draft,
        at: Time,
        options: &Options,
        listings: &mut ListingsReport,
    ) -> Option<String> {
        let may_be_cluster = self.is_something() || (draft.is_empty_list() && !draft.has_listing());
        let scope = named_scope(options).or_else(|| self.own_scope()).filter(|_| may_be_cluster)?;
        self.leave_out_one_namespace(draft.name(), listings);
        for kind in &self.kinds {
            draft.members(&scope, kind);
        }

        let mut listed = BTreeMap::new();
        let mut last_change = Time::MIN;
        for DumpEntry { object, evidence, watched } in self.objects {
            let is_gone = watched.as_ref().is_some_and(|change| change.is_deletion) || object.record().is_none();
            if let Some(watched) = watched {
                last_change = watched.not_before.unwrap_or(at).min(at).max(last_change.next());
                let stamp = Stamp { source: WATCH, at: Some(last_change), scope: scope.clone(), ..Stamp::default() };
                for event in changes(&object, is_gone, &stamp) {
                    listings.offer(Event { evidence: Some(evidence.clone()), ..event });
                }
            }
            if is_gone {
                listed.remove(&ClaimId::new(&object.uid));
                continue;
            }
            for (subject, sighting) in sightings(&object, &evidence, &scope, at) {
                listed.insert(subject, (object.listed_as.clone(), sighting));
            }
        }
        for (subject, (kind, sighting)) in listed {
            let id = sighting.id.clone();
            if listings.offer(sighting) {
                draft.members(&scope, &kind).insert(subject.into(), id);
            } else {
                draft.cut_short("a part of it could not be read");
            }
        }
        Some(scope)
    }

    /// The cluster that the objects name. Else one named after the oldest of them, which no other cluster has.
    fn own_scope(&self) -> Option<String> {
        let records = || self.objects.iter().filter_map(|entry| Some((&entry.object, entry.object.record()?)));
        let names: BTreeSet<String> = records().filter_map(|(_, record)| meaning::unique_cluster(record)).collect();
        if let (1, Some(name)) = (names.len(), names.first()) {
            return Some(scope(name));
        }
        let (object, record) = records().min_by_key(|(object, record)| {
            (
                object.kind == ObjectKind::Pod || object.kind.holds_resources(),
                record.created_at.map(Time::from),
                &record.name,
            )
        })?;
        Some(scope(&format!("{UNNAMED}{}", &event::digest(&[object.uid.as_bytes(), record.name.as_bytes()])[..8])))
    }
}
