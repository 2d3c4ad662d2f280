//! Which VM a claim holds, and when.

use std::collections::BTreeSet;

use model::classify::{IdReuse, VmPointer};
use model::{At, ClusterId, Cursor, Intervals, Span, Time, VmId, segments};

use super::clock::SKEW;
use super::lives::{all_stated_lives, lives_beneath, stated_lives};
use crate::fold::{ClaimHistory, Life};
use crate::index::{Alias, Basis, Link, VMS_BY_ALIAS, VMS_BY_CLAIM_NAME};
use crate::load::Loader;

/// `last_sign` is that of the claim's own end. Links by a VM's tags need the claim's `clusters`, and are left out without.
pub async fn links(
    loader: &Loader,
    claim: &ClaimHistory,
    last_sign: Time,
    clusters: Option<&[ClusterId]>,
) -> Vec<Link> {
    let linker = Linker { loader, claim, last_sign, clusters };
    if claim.is_node() {
        // A Node is on one VM for all its life, however late it learns which.
        return match &claim.meaning().vm {
            VmPointer::Id(id) => linker.by_id(id, Span::ALWAYS).await,
            VmPointer::FirmwareUuid { provider, uuid } => linker.by_firmware_uuid(provider, uuid, Span::ALWAYS).await,
            VmPointer::Foreign => linker.by_bare_id(Span::ALWAYS).await,
            _ => linker.by_likeness(Span::ALWAYS).await,
        };
    }
    let mut links = Vec::new();
    for (span, pointer) in segments(Span::ALWAYS, |now| Some(&claim.at(now).meaning.vm)) {
        links.extend(match pointer {
            VmPointer::Id(id) => linker.by_id(id, span).await,
            VmPointer::FirmwareUuid { provider, uuid } => linker.by_firmware_uuid(provider, uuid, span).await,
            VmPointer::Beneath { machines, handle } => linker.by_machines(machines, handle, span).await,
            VmPointer::UniqueName(name) => linker.by_unique_name(name, span).await,
            VmPointer::NameInCluster(name) => linker.by_name_in_cluster(name, span).await,
            VmPointer::Foreign => linker.by_bare_id(span).await,
            VmPointer::Unset | VmPointer::Withheld if claim.is_owner() => {
                [linker.by_claim_name(span).await, linker.by_likeness(span).await].concat()
            }
            VmPointer::Unset | VmPointer::Withheld => Vec::new(),
        });
    }
    links
}

struct Linker<'a> {
    loader: &'a Loader,
    claim: &'a ClaimHistory,
    last_sign: Time,
    clusters: Option<&'a [ClusterId]>,
}

impl Linker<'_> {
    async fn by_id(&self, id: &VmId, span: Span) -> Vec<Link> {
        match self.loader.classifier().vm_traits(id).id_reuse {
            IdReuse::Never => vec![Link { vm: id.clone(), life: 0, span, basis: Basis::Id }],
            IdReuse::Slot(_) if !self.claim.is_declarative() => {
                let id = self.on_its_site(id).await;
                to_slot(self.claim, &id, &stated_lives(self.loader, &id).await, span)
            }
            // A declaration can get the same slot again, and is then no different from before.
            IdReuse::Slot(_) | IdReuse::Name => {
                stated_lives(self.loader, id).await.iter().filter_map(|life| self.while_current(life, span)).collect()
            }
        }
    }

    /// A claim on a name holds each life for as long as that is the current one.
    fn while_current(&self, life: &Life, span: Span) -> Option<Link> {
        let span = span.intersect(life.window);
        let has_outlasted_launch = life.launched_at.is_none_or(|at| at - SKEW <= self.last_sign);
        let was_there = self.claim.born < span.until && span.from <= self.last_sign;
        (has_outlasted_launch && was_there && !span.is_empty()).then(|| link_to(life, span, self.basis_of_id(life)))
    }

    fn basis_of_id(&self, life: &Life) -> Basis {
        let is_known_to_claim =
            |alias: &str| self.claim.meaning().known_as.iter().any(|own| own.eq_ignore_ascii_case(alias));
        let is_sure = !life.traits.has_common_ids
            || life.versions.values().flat_map(|version| version.aliases()).any(is_known_to_claim);
        if is_sure { Basis::Id } else { Basis::Likeness }
    }

    /// One controller can span several sites, and does not say which a slot is on. The slot's own tags do, by naming the claim.
    async fn on_its_site(&self, id: &VmId) -> VmId {
        let mut named = self.loader.entries(&VMS_BY_CLAIM_NAME, self.claim.tagged_name()).await;
        named.retain(|other| other.provider() == id.provider() && other.last_part() == id.last_part());
        if let [only] = named.as_slice() { only.clone() } else { id.clone() }
    }

    /// A launch that fails in one zone is tried in another under the same name. So all that are alive are held, else the last.
    async fn by_unique_name(&self, name: &str, span: Span) -> Vec<Link> {
        let mut lives = self.lives_called(name).await;
        lives.retain(|life| life.traits.id_reuse == IdReuse::Name);
        alive_or_last(&lives, span).filter_map(|(life, span)| self.while_current(life, span)).collect()
    }

    /// Nothing tells which of several VMs that have the UUID at once is the one, so those links are only inferred.
    async fn by_firmware_uuid(&self, provider: &str, uuid: &str, span: Span) -> Vec<Link> {
        let mut lives = self.lives_called(uuid).await;
        lives.retain(|life| {
            life.id.provider() == provider
                && life.versions.values().any(|version| version.system_uuid.as_deref() == Some(uuid))
        });
        let is_shared =
            |life: &Life| lives.iter().any(|other| other.id != life.id && other.alive().overlaps(life.alive()));
        let basis = |life| if is_shared(life) { Basis::Likeness } else { Basis::Id };
        alive_or_last(&lives, span).map(|(life, span)| link_to(life, span, basis(life))).collect()
    }

    async fn by_machines(&self, machines: &[VmId], handle: &str, span: Span) -> Vec<Link> {
        let mut links = Vec::new();
        for machine in machines {
            let Some(latest) = stated_lives(self.loader, machine).await.pop() else { continue };
            let mut lives = lives_beneath(self.loader, &latest).await;
            lives.retain(|life| life.id.last_part() == handle || life.last_alive_version().name() == Some(handle));
            links.extend(lives.iter().map(|life| link_to(life, span.intersect(life.alive()), Basis::Id)));
        }
        links
    }

    async fn by_name_in_cluster(&self, name: &str, span: Span) -> Vec<Link> {
        let Some(clusters) = self.clusters else { return Vec::new() };
        let mut lives = self.lives_called(name).await;
        lives.retain(|life| is_of_any(life, clusters));
        to_newest(&lives, span)
    }

    /// Of the VMs that were launched for the claim, it holds the newest that is alive.
    async fn by_claim_name(&self, span: Span) -> Vec<Link> {
        let Some(clusters) = self.clusters else { return Vec::new() };
        let ids = self.loader.entries(&VMS_BY_CLAIM_NAME, self.claim.tagged_name()).await;
        let mut lives = all_stated_lives(self.loader, ids).await;
        let may_have_namesakes = self.claim.meaning().cluster.is_some() || self.claim.meaning().tagged_as.is_some();
        lives.retain(|life| names_claim(life, self.claim) && (!may_have_namesakes || is_of_any(life, clusters)));
        to_newest(&lives, span)
    }

    /// The one VM that had the claim's firmware UUID, else its name, else its address, when the claim first gave those.
    async fn by_likeness(&self, span: Span) -> Vec<Link> {
        let mut telling: Vec<_> = self.claim.versions.steps().collect();
        telling.retain(|(at, version)| span.contains(*at) && !version.meaning.known_as.is_empty());
        let (Some(&(first_read, _)), Some((_, last))) = (telling.first(), telling.last()) else { return Vec::new() };
        // A Node is made by its VM, but an owner claim can be older or younger than the VM that it comes to hold.
        let there_at = if self.claim.is_node() { self.claim.born } else { first_read };
        for alias in &last.meaning.known_as {
            let mut lives = self.lives_called(alias).await;
            lives.retain(|life| {
                // A VM that was launched later has only inherited the address.
                let was_launched = life.launched_at.is_none_or(|launch| launch <= first_read.min(there_at + SKEW));
                was_launched && life.alive().until > there_at && has_alias(life, alias, first_read)
            });
            if let [only] = lives.as_slice() {
                return vec![link_to(only, span, Basis::Likeness)];
            }
        }
        Vec::new()
    }

    /// For an id in a spelling that is not known: the one VM whose own id ends in the same way.
    async fn by_bare_id(&self, span: Span) -> Vec<Link> {
        let Some(id) = self.claim.bare_vm_id() else { return Vec::new() };
        let mut candidates = BTreeSet::from_iter(self.loader.classifier().vms_with_id(id));
        candidates.extend(self.loader.entries(&VMS_BY_CLAIM_NAME, self.claim.tagged_name()).await);
        candidates.extend(self.loader.entries(&VMS_BY_ALIAS, &Alias::of(id)).await);
        for alias in &self.claim.meaning().known_as {
            candidates.extend(self.loader.entries(&VMS_BY_ALIAS, &Alias::of(alias)).await);
        }
        candidates.retain(|candidate| candidate.last_part().eq_ignore_ascii_case(id));

        let first_read = first_read_in(self.claim, span);
        let mut lives = all_stated_lives(self.loader, candidates.into_iter().collect()).await;
        lives.retain(|life| life.is_shown() && life.window.contains(first_read) && life.alive().until > first_read);
        if let [only] = lives.as_slice() { vec![link_to(only, span, Basis::Likeness)] } else { Vec::new() }
    }

    async fn lives_called(&self, alias: &str) -> Vec<Life> {
        all_stated_lives(self.loader, self.loader.entries(&VMS_BY_ALIAS, &Alias::of(alias)).await).await
    }
}

/// When each life is among those that are alive, or is the last to have been.
fn alive_or_last(lives: &[Life], span: Span) -> impl Iterator<Item = (&Life, Span)> {
    let alive_until = |life: &Life, now: &Cursor| {
        now.has_reached(life.born).then(|| if now.is_within(life.alive()) { Time::MAX } else { life.alive().until })
    };
    lives.iter().flat_map(move |life| {
        let meant = Intervals::when(span, |now| {
            let own = alive_until(life, now);
            own.is_some() && lives.iter().all(|other| alive_until(other, now) <= own)
        });
        meant.spans().map(|span| (life, span)).collect::<Vec<_>>()
    })
}

fn link_to(life: &Life, span: Span, basis: Basis) -> Link {
    Link { vm: life.id.clone(), life: life.number, span, basis }
}

fn first_read_in(claim: &ClaimHistory, span: Span) -> Time {
    claim.versions.times().find(|&at| at >= span.from).unwrap_or(span.from)
}

/// The claim holds one life of the id, and goes on to each later one whose tags name it.
fn to_slot(claim: &ClaimHistory, id: &VmId, lives: &[Life], span: Span) -> Vec<Link> {
    let first = first_life(claim, lives, first_read_in(claim, span));
    let later: Vec<&Life> = lives.iter().filter(|life| life.number > first && names_claim(life, claim)).collect();
    let held = segments(span, |now| {
        Some(later.iter().rfind(|life| now.has_reached(life.born)).map_or(first, |life| life.number))
    });
    held.into_iter().map(|(span, life)| Link { vm: id.clone(), life, span, basis: Basis::Id }).collect()
}

/// The provider may not have been read since it handed the id out again, so the life that seems current need not be it.
fn first_life(claim: &ClaimHistory, lives: &[Life], first_read: Time) -> usize {
    let held_since = claim.held_since(first_read).min(first_read);
    let possible =
        || lives.iter().filter(|life| life.end.as_ref().is_none_or(|end| end.evidence.at > held_since + SKEW));
    let cluster_name = &claim.meaning().cluster_name;
    let names_cluster =
        |life: &&Life| cluster_name.is_some() && life.origins().any(|origin| origin.cluster_name == *cluster_name);
    let was_seen_since = |life: &&Life| life.end.as_ref().is_none_or(|end| end.last_sign >= held_since);
    let distance = |life: &&Life| life.born.since(first_read).max(first_read.since(life.alive().until));

    let own = possible().find(|life| life.alive().until > first_read && names_claim(life, claim));
    own.or_else(|| possible().filter(names_cluster).min_by_key(distance))
        .or_else(|| possible().filter(was_seen_since).min_by_key(distance))
        .or(lives.last())
        .map_or(0, |life| life.number)
}

fn to_newest(lives: &[Life], span: Span) -> Vec<Link> {
    let newest = segments(span, |now| {
        let alive = lives.iter().filter(|life| now.is_within(life.alive()));
        alive.max_by_key(|life| (life.born, &life.id)).map(|life| (&life.id, life.number))
    });
    newest.into_iter().map(|(span, (id, life))| Link { vm: id.clone(), life, span, basis: Basis::ClaimName }).collect()
}

fn names_claim(life: &Life, claim: &ClaimHistory) -> bool {
    life.origins().any(|origin| origin.claim_name.as_deref() == Some(claim.tagged_name()))
}

fn is_of_any(life: &Life, clusters: &[ClusterId]) -> bool {
    life.origins().filter_map(|origin| origin.cluster.as_ref()).any(|cluster| clusters.contains(cluster))
}

/// Whether the VM had the alias at that time, or was next seen with it.
fn has_alias(life: &Life, alias: &str, at: Time) -> bool {
    let next = life.versions.steps().find(|&(time, _)| time > at).map(|(_, version)| version);
    let mut aliases = [life.at(at)].into_iter().chain(next).flat_map(|version| version.aliases());
    aliases.any(|own| own.eq_ignore_ascii_case(alias))
}
