//! The rows of a resource, over all its lives, and the entries by which queries find it.

use std::collections::BTreeSet;

use model::{At, Cursor, ResourceId, ResourceKind, Standing, VmId, known, segments, values_at};

use super::findings::Episodes;
use super::rows::{Facets, ResourceRow, Rows};
use super::user_rules;
use crate::entity::Entity;
use crate::fold::ResourceVersion;
use crate::index::{Alias, IndexEntry, RESOURCES_BY_ALIAS, RESOURCES_BY_VM};
use crate::link::{LinkedResource, ResourceFacts};
use crate::load::Loader;
use crate::policy::ProjectionConfig;
use crate::rules::custom::AnyLife;
use crate::rules::{AnyFacts, Kind};

pub async fn assess(loader: &Loader, config: &ProjectionConfig, id: &ResourceId, rows: &mut Rows) -> Vec<IndexEntry> {
    let mut entries = Vec::new();
    for resource in LinkedResource::load_all(loader, id).await {
        let facts = ResourceFacts::load(loader, resource).await;
        let resource = &facts.resource;
        let facets = |now: &Cursor| Facets::of_resource(resource, now);

        let mut findings = Episodes::of(AnyFacts::Resource(&facts), config);
        let left_over = findings.iter().find(|episodes| episodes.kind == Kind::Leftover).map(Episodes::open);
        let standings = facts.standings(&left_over.unwrap_or_default());
        for rule in &config.policy.rules {
            let outcomes = rule.of_resource(resource, &standings);
            findings.extend(user_rules::apply(
                config,
                (rule, AnyLife::Resource(&resource.life)),
                outcomes,
                facets,
                rows,
            ));
        }
        rows.findings.extend(findings.iter().flat_map(|episodes| episodes.rows(&Entity::Resource(id.clone()), facets)));
        rows.resources
            .extend(segments(resource.life.span(), |now| Some(row(resource, *values_at(&standings, now).pop()?, now))));
        entries.extend(lookups(resource));
    }
    entries
}

fn row(resource: &LinkedResource, standing: Standing, at: impl At) -> ResourceRow {
    let (life, version) = (&resource.life, resource.life.at(at));
    ResourceRow {
        facets: Facets::of_resource(resource, at),
        kind: life.kind(),
        provider_id: life.id.provider_id().into(),
        name: version.name().map(String::from),
        region: life.place.region.clone(),
        resource_type: known(&version.record.resource_type).map(String::from),
        size_gib: version.size_gib(),
        in_use: resource.is_in_use(at),
        standing,
        created_at: life.created_at,
        kept_until: resource.kept_until(at),
    }
}

fn lookups(LinkedResource { life, .. }: &LinkedResource) -> Vec<IndexEntry> {
    let names = life.versions.values().filter_map(ResourceVersion::name);
    let aliases: BTreeSet<&str> = life.handles().into_iter().chain(names).chain([life.id.last_part()]).collect();
    let mut vms: BTreeSet<VmId> = life.versions.values().filter_map(|version| version.origin.vm.clone()).collect();
    if life.kind() != ResourceKind::LoadBalancer {
        vms.extend(life.versions.values().flat_map(ResourceVersion::vms));
    }
    let by_alias = aliases.into_iter().map(|alias| RESOURCES_BY_ALIAS.entry(&Alias::of(alias), &life.id));
    by_alias.chain(vms.iter().map(|vm| RESOURCES_BY_VM.entry(vm, &life.id))).collect()
}
