//! Finds what a person means by a word.

use std::cmp::Reverse;

use ledger::view::{self, Claim, Finding, Vm};
use ledger::{Subject, SubjectKind};
use store::{FindingFilter, VmFilter};

use crate::Problem;
use crate::service::Reader;

/// More VMs than this that have had one name are too many to choose among.
const MOST_NAMESAKES: usize = 1000;

/// Those that the word is the id, a name or an address of, the likeliest first.
pub struct Matches {
    pub vms: Vec<Vm>,
    pub claims: Vec<Claim>,
}

pub async fn find(reader: &mut Reader, word: &str) -> Result<Matches, Problem> {
    let at = reader.filter.at;
    let mut subjects = reader.snapshot.ask(|inquiry| view::known_as(inquiry, word)).await?;
    subjects.truncate(MOST_NAMESAKES);
    subjects.extend(formats::provider_names().filter_map(|provider| Subject::vm(provider, word)));
    subjects.extend([Subject::from(word), Subject::claim(word)]);
    let (claims, mut ids): (Vec<_>, Vec<_>) =
        subjects.into_iter().partition(|subject| subject.kind() == SubjectKind::Claim);

    let mut claims =
        reader.snapshot.ask_each(&claims, |inquiry, claim| view::claims_on(inquiry, claim, at)).await?.concat();
    claims.sort_by_key(|claim| (claim.ended_at.is_some(), Reverse(claim.since)));
    ids.extend(claims.iter().filter_map(|claim| claim.vm.as_deref()).map(Subject::from));

    let limit = ids.len();
    let mut vms = reader.snapshot.vms(&reader.filter, &VmFilter { ids, ..VmFilter::default() }, None, limit).await?;
    if vms.is_empty() && claims.is_empty() {
        // An id may begin with a site or a project, which nobody types.
        let only = VmFilter { search: Some(format!("/{word}")), ..VmFilter::default() };
        vms = reader.snapshot.vms(&reader.filter, &only, None, MOST_NAMESAKES).await?;
        vms.retain(|vm| vm.id.ends_with(&format!("/{word}")));
    }
    vms.sort_by_key(|vm| {
        let is_id = vm.id == word || Subject::from(vm.id.as_str()).local() == word;
        let is_held = claims.iter().any(|claim| claim.ended_at.is_none() && claim.vm.as_ref() == Some(&vm.id));
        let has_it_now = vm.name.iter().chain(&vm.addresses).any(|alias| alias.eq_ignore_ascii_case(word));
        Reverse((is_id, vm.alive, is_held, has_it_now, vm.launched_at))
    });
    Ok(Matches { vms, claims })
}

/// The latest episode of the finding whose id begins like this.
pub async fn finding(reader: &mut Reader, id: &str) -> Result<Option<Finding>, Problem> {
    if !id.starts_with("f-") {
        return Ok(None);
    }
    let only = FindingFilter { closed: true, id_prefix: Some(id.into()), ..FindingFilter::default() };
    let mut episodes = reader.snapshot.findings(&reader.filter.widened(), &only, None, MOST_NAMESAKES).await?;
    if episodes.array_windows().any(|[one, other]| one.id != other.id) {
        return Err(Problem::bad_request(format!("several findings' ids begin with {id:?}; give more of it")));
    }
    Ok(episodes.pop())
}

pub fn no_finding(id: &str) -> Problem {
    Problem::not_found(format!("no finding has the id {id:?}; `vmledger leaks --all` lists them"))
}
