//! Turns the drafts of one import into listings: dates them, and decides how complete each is.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use model::listing::{self, Completeness, Members, Series, VMS};
use model::{ResourceKind, Scope, Time};
use proto::{Event, Evidence};
use text::count;

use crate::bill::{self, BillDraft};
use crate::draft::Draft;
use crate::format::Formats;
use crate::options::Options;
use crate::refusal::{Cause, Refusal};
use crate::report::ListingsReport;

/// What one file lists of one kind in one scope.
struct FileListing {
    file: String,
    completeness: Completeness,
    is_dated: bool,
    members: Members,
}

/// A scope, a kind and a time.
type ListingKey = (String, String, Time);

pub fn finish(mut drafts: Vec<Draft>, formats: Formats, options: &Options) -> ListingsReport {
    let mut listings = ListingsReport::default();
    let mut listed: BTreeMap<ListingKey, FileListing> = BTreeMap::new();
    let mut declared: BTreeMap<ListingKey, FileListing> = BTreeMap::new();

    let bills = drafts.iter_mut().filter(|draft| draft.bill.is_something() || draft.bill.is_damaged);
    let bills = bills.map(|draft| BillDraft {
        name: draft.name.clone(),
        modified: draft.modified,
        bill: std::mem::take(&mut draft.bill),
    });
    bill::finish(bills.collect(), options, &mut listings);

    let drafts: Vec<Draft> = pooled(drafts, formats).into_iter().filter(Draft::is_something).collect();
    let kinds_found: BTreeSet<String> =
        drafts.iter().flat_map(|draft| &draft.unplaced).flat_map(|objects| objects.kinds()).cloned().collect();

    for mut draft in drafts {
        let (at, dating) = date(&draft, options);
        if let Err(invalid) = options.check_time(at) {
            listings.refusals.push(Refusal { file: draft.name, record: None, cause: invalid.into() });
            continue;
        }
        let cluster = formats.0.iter().find_map(|format| (format.place)(&mut draft, at, options, &mut listings));
        match draft.listed.keys().find(|(scope, _)| scope.ends_with(':')) {
            Some((_, kind)) if kind == VMS => draft.cut_short("it does not say where its VMs are; give --scope"),
            Some(_) => draft.cut_short("it does not say where its resources are; give --scope"),
            None => {}
        }
        let (completeness, why) = completeness(&draft, dating, options);
        let (file, is_dated) = (draft.name.clone(), dating.is_some());
        let listing = |completeness, members| FileListing { file: file.clone(), completeness, is_dated, members };

        let named = match declared_kinds(&draft, cluster.as_deref(), &kinds_found, formats, options) {
            Ok(named) => named,
            Err(cause) => {
                listings.refusals.push(Refusal { file: draft.name.clone(), record: None, cause });
                continue;
            }
        };
        declared.extend(
            named
                .iter()
                .map(|(scope, kind)| ((scope.clone(), kind.clone(), at), listing(completeness, Members::new()))),
        );
        if draft.listed.is_empty() && named.is_empty() {
            let cause =
                draft.needs.filter(|_| options.complete && draft.cut_short_because.is_none()).map(Cause::EmptyListing);
            listings.refusals.extend(cause.map(|cause| Refusal { file: draft.name.clone(), record: None, cause }));
            continue;
        }
        listings.remarks.push(remark(&draft, &named, at, dating.unwrap_or(draft.guessed_by), why));

        for (key, members) in std::mem::take(&mut draft.listed) {
            let is_declared = options.kinds.is_empty() || cluster.as_ref() != Some(&key.0) || named.contains(&key);
            let completeness = if is_declared { completeness } else { completeness.min(Completeness::Undeclared) };
            add(&mut listed, (key.0, key.1, at), listing(completeness, members));
        }
    }

    // A kind that the user names is empty only if no file of the import has it.
    declared.retain(|(scope, kind, _), _| !listed.keys().any(|key| (&key.0, &key.1) == (scope, kind)));
    for ((scope, kind, at), FileListing { file, completeness, is_dated, members }) in listed.into_iter().chain(declared)
    {
        let mut events = listing::events(
            Series { scope: Scope::new(scope), kind, completeness, is_undated: !is_dated },
            at,
            None,
            members,
        );
        let listing = events.pop().unwrap_or_default();
        listings.events.extend(events);
        listings.offer(Event { evidence: Some(Evidence { file, ..Evidence::default() }), ..listing });
    }
    listings
}

/// Files of one scope, kind and time are pages of one listing, which is as complete as the worst of them.
fn add(listed: &mut BTreeMap<ListingKey, FileListing>, key: ListingKey, listing: FileListing) {
    match listed.entry(key) {
        Entry::Vacant(entry) => drop(entry.insert(listing)),
        Entry::Occupied(mut entry) => {
            let whole = entry.get_mut();
            whole.completeness = whole.completeness.min(listing.completeness);
            whole.is_dated &= listing.is_dated;
            whole.members.extend(listing.members);
        }
    }
}

/// A bundle is one listing, and so are the files of one folder that hold one record each.
fn pooled(mut drafts: Vec<Draft>, formats: Formats) -> Vec<Draft> {
    drafts.sort_by(|one, other| one.name.cmp(&other.name));
    let mut pools: BTreeMap<(String, bool), Draft> = BTreeMap::new();
    let mut alone = Vec::new();
    for mut draft in drafts {
        draft.end_file();
        draft.is_enveloped |= formats.bundle_root(&draft.name).is_some();
        let folder = || draft.name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let key = match formats.bundle_root(&draft.name) {
            Some(root) => (root.to_owned(), true),
            None if !draft.is_enveloped && draft.records <= 1 => (folder().to_owned(), false),
            None => {
                alone.push(draft);
                continue;
            }
        };
        match pools.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(draft)),
            Entry::Occupied(mut entry) => {
                entry.get_mut().name = format!("{}/", entry.key().0.trim_end_matches('/'));
                entry.get_mut().absorb(draft);
            }
        }
    }
    let bundles = pools.iter().filter(|((_, is_bundle), draft)| *is_bundle && draft.records > 0);
    let roots: Vec<String> = bundles.map(|((root, _), _)| root.clone()).collect();
    // Beside its objects a bundle has lists of other things, and those must not pass for empty listings.
    let is_of_other_things = |draft: &Draft| {
        let lists_nothing = draft.records == 0 && draft.listed.is_empty() && !draft.is_cut_short();
        lists_nothing && roots.iter().any(|root| draft.name.starts_with(root))
    };
    pools.into_values().chain(alone).filter(|draft| !is_of_other_things(draft)).collect()
}

/// The listing's time, and what gave it unless that was the file system.
fn date(draft: &Draft, options: &Options) -> (Time, Option<&'static str>) {
    let carried = draft.captured.or_else(|| draft.unplaced.iter().find_map(|objects| objects.captured()));
    match options.observed_at.map(|at| (at, "--observed-at")).or(carried) {
        Some((at, dating)) => (at, Some(dating)),
        None => (draft.modified.min(options.now), None),
    }
}

fn completeness(draft: &Draft, dating: Option<&str>, options: &Options) -> (Completeness, String) {
    let is_selection = !draft.is_enveloped && draft.records == 1;
    match (draft.cut_short_because, dating) {
        (Some(why), _) => (Completeness::Partial, format!("not complete, because {why}")),
        _ if draft.has_unparsed_records => {
            (Completeness::Partial, "not complete, because some of its records are a trail's".into())
        }
        _ if is_selection => (Completeness::Partial, "one record outside any list, so no listing of the others".into()),
        (None, None) => {
            (Completeness::Undeclared, "not complete without --observed-at, and it confirms nothing".into())
        }
        _ if !options.complete => (Completeness::Undeclared, "not declared complete".into()),
        (None, Some(_)) => (Completeness::Complete, "complete".into()),
    }
}

/// The scopes and kinds that `--kinds` names, of those that this draft could be a listing of.
fn declared_kinds(
    draft: &Draft,
    cluster: Option<&str>,
    found: &BTreeSet<String>,
    formats: Formats,
    options: &Options,
) -> Result<Vec<(String, String)>, Cause> {
    let provider = options
        .scope
        .clone()
        .filter(|scope| formats.is_scope_of_vms(scope) && draft.is_empty_list() && cluster.is_none());
    let mut named = Vec::from_iter(provider.zip(options.kind_of_empty_listing().map(String::from)));
    for word in &options.kinds {
        // Each of these is the only kind in its scope.
        if ["vm", "instance", "server", "cluster", "model", "resource"]
            .contains(&word.to_lowercase().trim_end_matches('s'))
            || ResourceKind::of_listing(word).is_some()
        {
            continue;
        }
        let mut kinds: Vec<String> = formats.0.iter().flat_map(|format| (format.kinds_named)(word)).collect();
        if kinds.is_empty() {
            let known: Vec<String> = formats.0.iter().flat_map(|format| (format.kinds)()).collect();
            return Err(Cause::UnknownKind { word: word.clone(), known: known.join(", ") });
        }
        // `machines` means whichever API's Machines the import has. With none, the query may have gone to the wrong API.
        if kinds.len() > 1 && cluster.is_some() {
            if !kinds.iter().any(|kind| found.contains(kind)) {
                return Err(Cause::AmbiguousKind { word: word.clone(), meanings: kinds.join(" or ") });
            }
            kinds.retain(|kind| found.contains(kind));
        }
        named.extend(cluster.into_iter().flat_map(|scope| kinds.iter().map(|kind| (scope.to_owned(), kind.clone()))));
    }
    Ok(named)
}

fn remark(draft: &Draft, named: &[(String, String)], at: Time, dating: &str, completeness: String) -> String {
    let mut scopes: Vec<&str> = draft.listed.keys().chain(named).map(|(scope, _)| scope.as_str()).collect();
    scopes.sort_unstable();
    scopes.dedup();
    let members = draft.listed.iter().map(|((_, kind), members)| listing::size(kind, members)).sum();
    let scopes: Vec<_> =
        scopes.iter().map(|scope| if scope.ends_with(':') { "an unknown scope" } else { scope }).collect();
    format!(
        "{}: {} in {} as of {at} (by {dating}); {completeness}",
        draft.name,
        count(members, "record"),
        scopes.join(", ")
    )
}
