//! Lists, loose objects and saved watches. They are held until the end of the file, which settles their cluster and time.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Subject, Time, event};
use proto::{Event, Evidence};
use serde_json::Value;

use super::UNNAMED;
use super::kinds::{self, Kind};
use super::object::{EVIDENCE, Object};
use super::statements::{WATCH, changes, sightings};
use super::{named_scope, reading, scope};
use crate::context::{Context, Stamp, Verdict};
use crate::excerpt::Excerpt;
use crate::lenient::Lenient;
use crate::listings::Listings;
use crate::{Cause, Draft, Options};

#[derive(Default)]
pub struct Dump {
    /// It was a list, or should have been one.
    pub is_list: bool,
    objects: Vec<Entry>,
    /// The kinds that it lists, though it may hold none of them.
    kinds: BTreeSet<String>,
    /// The newest heartbeat or lease renewal.
    pulse: Option<Time>,
    latest: Option<Time>,
    /// The Pods that a watch or an audit log has shown waiting, whose later changes therefore matter.
    waiting_pods: BTreeSet<String>,
}

struct Entry {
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
        context.draft.dump.feel(object.time("spec.renewTime"), context.options);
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
    let dump = &mut context.draft.dump;
    dump.kinds.insert(object.listed_as.clone());
    dump.feel(object.heartbeat, context.options);
    dump.latest = dump.latest.max(object.latest.filter(|&latest| latest <= context.options.now));
    if !dump.matters(&object) {
        return Ok(Verdict::Unrelated);
    }
    let watched = is_deletion.map(|is_deletion| Watched { is_deletion, not_before: dump.latest });
    if context.make_room(object.footprint(evidence.text.len())) {
        context.draft.dump.objects.push(Entry { object, evidence, watched });
    }
    context.draft.records += 1;
    Ok(Verdict::Used)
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
        context.draft.dump.is_list = true;
    }
    context.draft.dump.kinds.extend(is_read.then(|| kinds::listed_as(group, kind)));
    Ok(Verdict::Envelope)
}

impl Dump {
    fn feel(&mut self, pulse: Option<Time>, options: &Options) {
        self.pulse = self.pulse.max(pulse.filter(|&pulse| pulse <= options.now));
    }

    /// Whether it is anything but a Pod that has never been seen waiting.
    pub(super) fn matters(&mut self, object: &Object) -> bool {
        match (object.kind, object.record()) {
            (Kind::Pod, Some(_)) => {
                self.waiting_pods.insert(object.uid.clone());
                true
            }
            (Kind::Pod, None) => self.waiting_pods.remove(&object.uid),
            _ => true,
        }
    }

    pub fn kinds(&self) -> &BTreeSet<String> {
        &self.kinds
    }

    pub fn is_something(&self) -> bool {
        self.is_list || self.pulse.is_some() || !self.kinds.is_empty()
    }

    /// While any Node is healthy, this is at most five minutes before the capture.
    pub fn captured(&self) -> Option<(Time, &'static str)> {
        Some((self.pulse?.max(self.latest.unwrap_or(Time::DAWN)), "its newest heartbeat"))
    }

    pub fn absorb(&mut self, other: Self) {
        self.is_list |= other.is_list;
        self.objects.extend(other.objects);
        self.kinds.extend(other.kinds);
        self.pulse = self.pulse.max(other.pulse);
        self.latest = self.latest.max(other.latest);
    }

    /// Lists the objects in the draft, adds their events, and tells the scope if this may be a cluster's listing.
    pub fn settle(self, draft: &mut Draft, at: Time, options: &Options, listings: &mut Listings) -> Option<String> {
        let may_be_cluster = self.is_something() || (draft.is_empty_list() && draft.listed.is_empty());
        let scope = named_scope(options).or_else(|| self.own_scope()).filter(|_| may_be_cluster)?;
        for kind in &self.kinds {
            draft.members(&scope, kind);
        }

        let mut listed = BTreeMap::new();
        let mut last_change = Time::DAWN;
        for Entry { object, evidence, watched } in self.objects {
            let is_gone = watched.as_ref().is_some_and(|it| it.is_deletion) || object.record().is_none();
            if let Some(watched) = watched {
                last_change = watched.not_before.unwrap_or(at).min(at).max(last_change.next());
                let stamp = Stamp { source: WATCH, at: Some(last_change), scope: scope.clone(), ..Stamp::default() };
                for event in changes(&object, is_gone, &stamp) {
                    listings.offer(Event { evidence: Some(evidence.clone()), ..event });
                }
            }
            if is_gone {
                listed.remove(&Subject::claim(&object.uid));
                continue;
            }
            for (subject, sighting) in sightings(&object, &evidence, &scope, at) {
                listed.insert(subject, (object.listed_as.clone(), sighting));
            }
        }
        for (subject, (kind, sighting)) in listed {
            let id = sighting.id.clone();
            if listings.offer(sighting) {
                draft.members(&scope, &kind).insert(subject, id);
            } else {
                draft.cut_short("a part of it could not be read");
            }
        }
        Some(scope)
    }

    /// The cluster that the objects name. Else one named after the oldest of them, which no other cluster has.
    fn own_scope(&self) -> Option<String> {
        let records = || self.objects.iter().filter_map(|entry| Some((&entry.object, entry.object.record()?)));
        let names: BTreeSet<String> = records().filter_map(|(_, record)| reading::unique_cluster(record)).collect();
        if let (1, Some(name)) = (names.len(), names.first()) {
            return Some(scope(name));
        }
        let (object, record) =
            records().min_by_key(|(object, it)| (object.kind == Kind::Pod, it.created_at.map(Time::from), &it.name))?;
        Some(scope(&format!("{UNNAMED}{}", &event::digest(&[object.uid.as_bytes(), record.name.as_bytes()])[..8])))
    }
}
