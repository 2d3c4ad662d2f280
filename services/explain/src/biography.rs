//! A VM's whole history as one value, for readers that cannot fold events themselves.

use engine::link::LinkedVm;
use engine::load::Loader;
use model::{Time, VmId};

use crate::lanes::{Bar, bars};
use crate::lineage::{Ancestor, ancestors};
use crate::timeline::{Moment, of_lives};
use crate::vm::VmView;

pub struct Biography {
    pub vm: VmView,
    pub lineage: Vec<Ancestor>,
    pub bars: Vec<Bar>,
    pub timeline: Vec<Moment>,
}

/// It rests on nothing that the VM's rows do not, so it is current whenever they are.
pub async fn biography(loader: &Loader, id: &VmId) -> Option<Biography> {
    if loader.events(id.clone().into()).await.is_empty() {
        return None;
    }
    let lives = LinkedVm::load_all(loader, id).await;
    let mut timeline = of_lives(loader, &lives).await;
    timeline.sort_by_key(|moment| moment.at);
    Some(Biography {
        vm: VmView::of(&lives, Time::LATEST, None),
        lineage: ancestors(lives.last()?, Time::LATEST),
        bars: bars(&lives),
        timeline,
    })
}
