//! Finds what a person means by a word.

use std::cmp::Reverse;

use engine::index::{Alias, CLAIMS_BY_ALIAS, RESOURCES_BY_ALIAS, VMS_BY_ALIAS};
use engine::link::LinkedVm;
use engine::load::Loader;
use explain::{Ancestor, ClaimView, Finding, ResourceView, VmView, claims_of, lineage};
use model::{CauseId, ClaimId, ResourceId, Time, VmId};
use store::{FindingFilter, VmFilter};

use crate::error::Error;
use crate::service::QueryContext;

/// More VMs than this that have had one name are too many to choose among.
const MOST_NAMESAKES: usize = 1000;

/// Those that the word is the id, a name or an address of, the likeliest first.
pub struct Matches {
    pub vms: Vec<VmView>,
    pub claims: Vec<ClaimView>,
}

pub async fn find(reader: &mut QueryContext, word: &str) -> Result<Matches, Error> {
    let at = reader.filter.at;
    let alias = Alias::of(word);
    let known_as = |loader: Loader| async move {
        (loader.entries(&VMS_BY_ALIAS, &alias).await, loader.entries(&CLAIMS_BY_ALIAS, &alias).await)
    };
    let (mut ids, mut claim_ids) = reader.snapshot.load(known_as).await?;
    ids.truncate(MOST_NAMESAKES);
    ids.extend(reader.snapshot.providers().vms_with_id(word));
    ids.extend(VmId::parse(word));
    claim_ids.truncate(MOST_NAMESAKES);
    claim_ids.extend(ClaimId::parse(word));
    claim_ids.push(ClaimId::new(word));

    let claims =
        reader.snapshot.load_each(claim_ids, |loader, id| async move { claims_of(&loader, &id.into(), at).await });
    let mut claims = claims.await?.concat();
    claims.sort_by_key(|claim| (claim.ended_at.is_some(), Reverse(claim.since)));
    ids.extend(claims.iter().filter_map(|claim| claim.vm.clone()));

    let limit = ids.len();
    let mut vms = reader.vms(&VmFilter { ids: Some(ids), ..VmFilter::default() }, None, limit).await?;
    if vms.is_empty() && claims.is_empty() {
        // An id may begin with a site or a project, which nobody types.
        let only = VmFilter { search: Some(format!("/{word}")), ..VmFilter::default() };
        vms = reader.vms(&only, None, MOST_NAMESAKES).await?;
        vms.retain(|vm| vm.id.ends_with(&format!("/{word}")));
    }
    vms.sort_by_key(|vm| {
        let is_id = *vm.id == *word || vm.id.local() == word;
        let is_held = claims.iter().any(|claim| claim.ended_at.is_none() && claim.vm.as_ref() == Some(&vm.id));
        let has_it_now = vm.name.iter().chain(&vm.addresses).any(|alias| alias.eq_ignore_ascii_case(word));
        Reverse((is_id, vm.alive, is_held, has_it_now, vm.launched_at))
    });
    Ok(Matches { vms, claims })
}

/// The latest episode of the finding whose id begins like this.
pub async fn finding(reader: &mut QueryContext, id: &str) -> Result<Option<Finding>, Error> {
    if !id.starts_with("f-") {
        return Ok(None);
    }
    let only = FindingFilter { closed: true, id_prefix: Some(id.into()), ..FindingFilter::default() };
    let mut episodes = reader.snapshot.findings(&reader.filter.widened(), &only, None, MOST_NAMESAKES).await?;
    if episodes.array_windows().any(|[one, other]| one.id != other.id) {
        return Err(Error::invalid(format!("several findings' ids begin with {id:?}; give more of it")));
    }
    let mut latest = Vec::from_iter(episodes.pop());
    reader.appraise(&mut latest).await?;
    Ok(latest.pop())
}

/// The open findings of the cause whose id begins like this; or else its closed ones. Empty if there is no such cause.
pub async fn cause(reader: &mut QueryContext, id: &str) -> Result<Vec<Finding>, Error> {
    for closed in [false, true].into_iter().filter(|_| id.starts_with(CauseId::PREFIX)) {
        let only = FindingFilter { closed, ..FindingFilter::default() };
        let mut findings = reader.snapshot.findings(&reader.filter.widened(), &only, None, usize::MAX).await?;
        findings.retain(|finding| finding.cause.starts_with(id));
        if findings.array_windows().any(|[one, other]| one.cause != other.cause) {
            return Err(Error::invalid(format!("several causes' ids begin with {id:?}; give more of it")));
        }
        if !findings.is_empty() {
            return reader.appraise(&mut findings).await.map(|_| findings);
        }
    }
    Ok(Vec::new())
}

pub fn no_finding(id: &str) -> Error {
    Error::not_found(format!("no finding has the id {id:?}; `vmledger leaks --all` lists them"))
}

/// Of the life that the VM had at a time.
pub async fn lineage_at(loader: &Loader, id: &VmId, at: Time) -> Vec<Ancestor> {
    lineage(loader, &LinkedVm::load_at(loader, id, at).await, at).await
}

/// The resources that the word is the id, a name or an address of: those that exist first, and then the latest.
pub async fn resources(reader: &mut QueryContext, word: &str) -> Result<Vec<ResourceView>, Error> {
    if !reader.has_resources {
        return Ok(Vec::new());
    }
    let (at, alias) = (reader.filter.at, Alias::of(word));
    let mut ids = match ResourceId::parse(word) {
        Some(id) => vec![id],
        None => reader.snapshot.load(|loader| async move { loader.entries(&RESOURCES_BY_ALIAS, &alias).await }).await?,
    };
    ids.truncate(MOST_NAMESAKES);
    let mut found = reader.resources_by_id(ids.clone()).await?;
    let load = |loader: Loader, id: ResourceId| async move { ResourceView::load(&loader, &id, at, None).await };
    found
        .extend(reader.snapshot.load_each(ids, load).await?.into_iter().flatten().filter(|own| own.ended_at.is_some()));
    found.sort_by_key(|own| Reverse((own.provider_id == word, own.ended_at.unwrap_or(Time::MAX), own.created_at)));
    Ok(found)
}
