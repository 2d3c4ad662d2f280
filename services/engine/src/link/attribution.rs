//! Which tagged cluster a claim shows its scopes to be: by its own word, or by the tags of a VM that it holds.

use futures::future::join_all;
use model::classify::{IdReuse, Origin};
use model::{ClusterId, Span, Time};

use super::lives::stated_lives;
use crate::fold::{ClaimHistory, Life};
use crate::index::{Basis, Link};
use crate::load::Loader;

/// A link, with the life that it leads to.
pub struct HeldVm {
    pub link: Link,
    pub life: Life,
}

pub struct Attribution<'a> {
    pub cluster: &'a ClusterId,
    /// The cluster's name, if its tag is an id.
    pub name: Option<&'a str>,
    /// The VM that shows where the cluster is.
    pub vm: Option<&'a HeldVm>,
}

pub async fn held_vms(loader: &Loader, links: &[Link]) -> Vec<HeldVm> {
    let lives = join_all(links.iter().map(|link| stated_lives(loader, &link.vm))).await;
    let held = |(link, lives): (&Link, Vec<Life>)| {
        Some(HeldVm { link: link.clone(), life: lives.into_iter().nth(link.life)? })
    };
    links.iter().zip(lives).filter_map(held).collect()
}

pub fn attributions<'a>(claim: &'a ClaimHistory, held: &'a [HeldVm]) -> Vec<Attribution<'a>> {
    let sure: Vec<&HeldVm> = held.iter().filter(|vm| shows_its_cluster(claim, vm)).collect();
    if sure.is_empty() {
        return attribution(claim, None).into_iter().collect();
    }
    sure.into_iter().filter_map(|vm| attribution(claim, Some(vm))).collect()
}

/// A link by the claim's name could be to a namesake's VM. So could one to a name that was taken since the claim was read.
fn shows_its_cluster(claim: &ClaimHistory, HeldVm { link, life }: &HeldVm) -> bool {
    if link.basis == Basis::ClaimName {
        return false;
    }
    let known_alive = Span::new(life.born, life.end.as_ref().map_or(Time::MAX, |end| end.last_sign.next()));
    life.traits.id_reuse != IdReuse::Name || !life.is_shown() || claim.seen(known_alive).is_some()
}

fn attribution<'a>(claim: &'a ClaimHistory, vm: Option<&'a HeldVm>) -> Option<Attribution<'a>> {
    let meaning = claim.meaning();
    // A stale claim can point at an id that has gone to another.
    let agrees = |origin: &&Origin| match (&meaning.tagged_as, &origin.claim_name) {
        (Some(own), Some(named)) => own == named,
        (Some(_), None) => origin.cluster_name == meaning.cluster_name,
        (None, _) => true,
    };
    let origin = vm.and_then(|vm| vm.life.tagged_origin()).filter(agrees);
    let tagged = origin.and_then(|origin| Some((origin.cluster.as_ref()?, origin.cluster_name.as_deref())));
    let stated = meaning.cluster.as_ref().map(|cluster| (cluster, meaning.cluster_name.as_deref()));

    // A cluster can have one name in its management cluster, and another in its VMs' tags.
    let is_by_id = vm.is_some_and(|vm| vm.link.basis == Basis::Id);
    let prefers_tags = is_by_id && (meaning.is_managed_remotely || claim.is_node());
    let (cluster, name) = if prefers_tags { tagged.or(stated) } else { stated.or(tagged) }?;
    Some(Attribution { cluster, name, vm })
}
