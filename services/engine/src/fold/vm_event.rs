//! What a single event or sighting says of a VM.

use model::{State, event};
use proto::{Change, Event};

pub fn stated_state(event: &Event) -> Option<State> {
    let state = match event.change.as_ref()? {
        Change::Terminated(end) if end.in_progress => State::Terminating,
        Change::Terminated(_) => State::Terminated,
        Change::StateChanged(change) => change.state().into(),
        _ => event::vm_record(event)?.state().into(),
    };
    (state != State::Unknown).then_some(state)
}

pub fn is_soft_deletion(event: &Event) -> bool {
    event::vm_record(event).is_some_and(|record| record.soft_deleted)
}

pub fn shows_ended(event: &Event) -> bool {
    stated_state(event).is_some_and(|state| !state.is_alive())
}

pub fn shows_alive(event: &Event) -> bool {
    match event.change {
        Some(Change::Sighted(_)) => stated_state(event).is_none_or(State::is_alive),
        Some(Change::StateChanged(_)) => stated_state(event).is_some_and(State::is_alive),
        _ => false,
    }
}

/// Only a listing counts, since an event may be of the VM's start.
pub fn shows_running(event: &Event) -> bool {
    event::is_shared(event) && stated_state(event).is_some_and(|state| state.is_alive() && state != State::Stopped)
}

/// Whether it shows a termination to be unfinished, or to have failed. A provider keeps a soft-deleted VM on purpose.
pub fn shows_terminating(event: &Event) -> bool {
    let is_request = matches!(event.change, Some(Change::Terminated(_)));
    !is_request && !is_soft_deletion(event) && matches!(stated_state(event), Some(State::Terminating | State::Failed))
}
