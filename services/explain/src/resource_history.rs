//! Where a resource comes from, and what has happened to it.

use engine::fold::{End, ResourceLife, ResourceVersion, Statement};
use engine::link::{Claim, LinkedResource};
use engine::load::Loader;
use engine::pipeline::ClaimRow;
use model::{ResourceId, Time, event};
use text::list;

use crate::claim::ClaimView;
use crate::describe::{describe, describe_listed};
use crate::lineage::{Ancestor, LineagePart, containers, in_tiers};
use crate::timeline::{Moment, of_labelled_claim, tag_differences};

#[derive(Default)]
pub struct ResourceHistory {
    pub lineage: Vec<Ancestor>,
    /// Ended ones too.
    pub claims: Vec<ClaimView>,
    pub timeline: Vec<Moment>,
}

impl ResourceHistory {
    /// Up to a time. `None` before it was first there.
    pub async fn load(loader: &Loader, id: &ResourceId, at: Time) -> Option<Self> {
        let mut lives = LinkedResource::load_all(loader, id).await;
        lives.retain(|resource| resource.life.born <= at);
        lives.last_mut()?.load_vms(loader).await;
        let resource = lives.last()?;

        let mut claims: Vec<&Claim> =
            resource.holds.iter().filter(|hold| hold.span.from <= at).map(|hold| &hold.claim).collect();
        claims.sort_by_key(|claim| (claim.born, &claim.id));
        claims.dedup_by_key(|claim| &claim.id);

        let mut timeline = Vec::new();
        for earlier in &lives {
            timeline.extend(of_life(loader, &earlier.life).await);
        }
        for claim in &claims {
            timeline.extend(of_labelled_claim(loader, claim).await);
        }
        for vm in
            resource.attachments.iter().filter(|attached| attached.lasted_to_the_end).map(|attached| &attached.life)
        {
            let ending = |end: &End| Moment {
                by: end.by.clone(),
                ..Moment::new(end.at, "terminated", &vm.id, format!("{} ended", vm.id))
            };
            timeline.extend(vm.end.as_ref().map(ending));
        }
        timeline.retain(|moment| moment.at <= at);
        timeline.sort_by_key(|moment| moment.at);
        timeline.dedup();

        let view = |claim: &&Claim| ClaimRow::of(claim, at, None, claim.linked.cluster_name.clone()).into();
        Some(Self { lineage: lineage(resource, &claims, at), claims: claims.iter().map(view).collect(), timeline })
    }
}

/// Principal, controller, cluster, claims, its last VM and the resource itself, as far as each is known.
fn lineage(resource: &LinkedResource, claims: &[&Claim], at: Time) -> Vec<Ancestor> {
    let (life, origin) = (&resource.life, &resource.life.at(at).origin);
    let mut chain = Vec::new();
    chain
        .extend(life.created_by().map(|principal| Ancestor::new(LineagePart::Principal, "Principal", principal, true)));
    chain.extend(
        origin.made_by.map(|controller| Ancestor::new(LineagePart::Controller, "Controller", controller, false)),
    );
    chain.extend(resource.cluster_name(at).map(|name| Ancestor::new(LineagePart::Cluster, "Cluster", name, true)));
    chain.extend(containers(claims.iter().copied()));
    for claim in claims {
        let record = claim.record();
        chain.extend(
            record.parent.iter().map(|parent| Ancestor::new(LineagePart::Claim, &parent.kind, &parent.name, true)),
        );
        let is_stated = resource.holds.iter().any(|hold| hold.claim.id == claim.id && hold.is_by_handle);
        chain.push(Ancestor {
            ended_at: claim.span().until.finite(),
            ..Ancestor::new(LineagePart::Claim, &record.kind, &record.name, is_stated)
        });
    }
    match resource.last_attachment(at) {
        Some(attached) => chain.push(Ancestor {
            ended_at: attached.life.alive().until.finite(),
            ..Ancestor::new(LineagePart::Vm, "VM", &attached.life.id, true)
        }),
        None => chain.extend(origin.vm.iter().map(|vm| Ancestor::new(LineagePart::Vm, "VM", vm, false))),
    }
    chain.push(Ancestor {
        ended_at: life.span().until.finite(),
        ..Ancestor::new(LineagePart::Resource, "Resource", &life.id, true)
    });
    in_tiers(chain, at)
}

async fn of_life(loader: &Loader, life: &ResourceLife) -> Vec<Moment> {
    let mut moments = Vec::new();
    if let (Some(at), None) = (life.created_at, &life.creation) {
        moments.push(Moment::new(at, "resource_changed", &life.id, "created, as its provider later said".into()));
    }
    let mut before: Option<&ResourceVersion> = None;
    for Statement { at, event } in &life.statements {
        let text = if event::is_shared(event) { news(before, life.at(*at)) } else { Some(describe(event)) };
        moments.extend(text.map(|text| Moment::new(*at, event::kind(event), &life.id, text).of_event(event)));
        before = Some(life.at(*at));
    }
    if let Some(end) = life.end.as_ref().filter(|end| !end.is_stated) {
        let missed = Moment::new(end.at, "missed", &life.id, "no longer listed, and so ended".into());
        moments.push(missed.observed(loader, &end.evidence).await);
    }
    moments
}

/// What a sighting says that was not known.
fn news(before: Option<&ResourceVersion>, now: &ResourceVersion) -> Option<String> {
    let listed = describe_listed(&now.record);
    let Some(before) = before else { return Some(listed) };
    let mut changes = tag_differences(&before.tags, &now.tags);
    changes.extend(now.size_gib().filter(|_| before.size_gib() != now.size_gib()).map(|size| format!("{size} GiB")));
    if changes.is_empty() {
        (listed != describe_listed(&before.record)).then_some(listed)
    } else {
        Some(format!("{listed}, with {}", list(changes)))
    }
}
