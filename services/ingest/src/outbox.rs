//! Carries events from a reader's thread to the writer.

use ledger::event;
use log::{Packed, Packer};
use proto::Event;
use tokio::sync::mpsc::Sender;

/// Larger blocks compress better, and smaller ones are quicker to find one event in.
const BLOCK: usize = 2048;

pub enum Parcel {
    Packed(Result<Packed, log::Error>),
    /// The writer must look at these: it leaves out the sightings that the log has.
    Loose(Vec<Event>),
}

pub struct Outbox<'a> {
    sender: &'a Sender<Parcel>,
    batch: &'a str,
    packer: Packer,
    loose: Vec<Event>,
}

impl<'a> Outbox<'a> {
    pub fn new(sender: &'a Sender<Parcel>, batch: &'a str) -> Self {
        Self { sender, batch, packer: Packer::default(), loose: Vec::new() }
    }

    pub fn push(&mut self, event: Event) {
        if event::is_shared(&event) {
            self.push_in_order(event);
        } else if self.packer.push(Event { batch: self.batch.into(), ..event }) >= BLOCK {
            self.flush();
        }
    }

    /// It reaches the log after all that was pushed in this way before it.
    pub fn push_in_order(&mut self, event: Event) {
        self.loose.push(event);
        if self.loose.len() >= BLOCK {
            self.flush();
        }
    }

    /// If the writer has gone, it is reporting why.
    pub fn flush(&mut self) {
        for parcel in [Parcel::Packed(self.packer.pack()), Parcel::Loose(std::mem::take(&mut self.loose))] {
            drop(self.sender.blocking_send(parcel));
        }
    }
}
