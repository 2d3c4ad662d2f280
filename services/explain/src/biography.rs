//! A subject's whole history as one value, for readers that cannot fold events themselves.

use engine::link::LinkedVm;
use engine::load::Loader;
use model::{Span, Subject, Time};
use serde::Serialize;

use crate::acknowledgement::{Acknowledgement, acknowledgements};
use crate::lanes::{Bar, bars};
use crate::lineage::{Ancestor, ancestors};
use crate::timeline::{Moment, timeline};
use crate::vm::VmView;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Biography {
    Vm { vm: Box<VmView>, lineage: Vec<Ancestor>, bars: Vec<Bar>, timeline: Vec<Moment> },
    Finding { acknowledgements: Vec<Acknowledgement> },
}

/// It rests on nothing that the subject's rows do not, so it is current whenever they are.
pub async fn biography(loader: &Loader, subject: &Subject) -> Option<Biography> {
    if loader.events(subject.clone()).await.is_empty() {
        return None;
    }
    match subject {
        Subject::Finding(id) => {
            Some(Biography::Finding { acknowledgements: acknowledgements(loader, id, Span::ALWAYS).await })
        }
        Subject::Vm(id) => {
            let lives = LinkedVm::load_all(loader, id).await;
            Some(Biography::Vm {
                vm: VmView::of(&lives, Time::LATEST, None).into(),
                lineage: ancestors(lives.last()?, Time::LATEST),
                bars: bars(&lives),
                timeline: timeline(loader, subject, Time::LATEST).await,
            })
        }
        _ => None,
    }
}
