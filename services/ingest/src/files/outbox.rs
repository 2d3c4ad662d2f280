//! Carries events from a reader's thread to the writer.

use ledger::event;
use log::Parcel;
use proto::Event;
use tokio::sync::mpsc::Sender;

const MOST_LOOSE: usize = 2048;

pub enum Outgoing {
    Packed(Parcel),
    /// The writer must look at these: it leaves out the sightings that the log has.
    Loose(Vec<Event>),
}

pub struct Outbox<'a> {
    sender: &'a Sender<Outgoing>,
    batch: &'a str,
    parcel: Parcel,
    loose: Vec<Event>,
}

impl<'a> Outbox<'a> {
    pub fn new(sender: &'a Sender<Outgoing>, batch: &'a str) -> Self {
        Self { sender, batch, parcel: Parcel::default(), loose: Vec::new() }
    }

    pub fn push(&mut self, event: Event) {
        if event::is_shared(&event) {
            return self.push_in_order(event);
        }
        self.parcel.push(Event { batch: self.batch.into(), ..event });
        if self.parcel.is_full() {
            self.flush();
        }
    }

    /// It reaches the log after all that was pushed in this way before it.
    pub fn push_in_order(&mut self, event: Event) {
        self.loose.push(event);
        if self.loose.len() >= MOST_LOOSE {
            self.flush();
        }
    }

    /// If the writer has gone, it is reporting why.
    pub fn flush(&mut self) {
        for outgoing in [Outgoing::Packed(self.parcel.take()), Outgoing::Loose(std::mem::take(&mut self.loose))] {
            drop(self.sender.blocking_send(outgoing));
        }
    }
}
