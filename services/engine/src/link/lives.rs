//! Loads a VM's lives, without the claims on it.

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use model::VmId;
use model::classify::IdReuse;
use model::listing::{Series, VMS};

use crate::fold::{self, Life};
use crate::index::{Alias, VMS_BY_ALIAS};
use crate::load::Loader;

/// By the provider's word alone.
pub fn stated_lives<'a>(loader: &'a Loader, id: &'a VmId) -> BoxFuture<'a, Vec<Life>> {
    async move {
        let mut lives = unended_lives(loader, id).await;
        for life in &mut lives {
            load_listings(loader, life).await;
        }
        fold::infer_ends(&mut lives, |_| None);
        lives
    }
    .boxed()
}

pub async fn all_stated_lives(loader: &Loader, ids: Vec<VmId>) -> Vec<Life> {
    join_all(ids.iter().map(|id| stated_lives(loader, id))).await.into_iter().flatten().collect()
}

/// Their ends have not been inferred.
pub async fn unended_lives(loader: &Loader, id: &VmId) -> Vec<Life> {
    fold::lives(loader.classifier(), id, loader.presence(id.clone().into()).await)
}

pub async fn load_listings(loader: &Loader, life: &mut Life) {
    let series = life.scopes().into_iter().map(|scope| Series::complete(scope, VMS)).collect();
    life.listings = loader.all_listings(series).await;
}

/// For a machine that is handed out as hardware, the lives of the hypervisor's VM that it really is.
pub async fn lives_beneath(loader: &Loader, machine: &Life) -> Vec<Life> {
    let (IdReuse::Slot(_), Some(uuid)) = (machine.traits.id_reuse, &machine.versions.last().system_uuid) else {
        return Vec::new();
    };
    let mut ids = loader.entries(&VMS_BY_ALIAS, &Alias::of(uuid)).await;
    ids.retain(|id| id.provider() != machine.id.provider());
    let mut lives = all_stated_lives(loader, ids).await;
    lives.retain(|life| life.versions.last().system_uuid.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(uuid)));
    lives
}
