//! Carries events from a reader's thread to the writer.

use log::EncodedBatch;
use model::{event, footprint};
use proto::Event;
use tokio::sync::mpsc::Sender;

const MOST_LOOSE_FOOTPRINT: usize = 4 << 20;

pub enum Outgoing {
    Packed(EncodedBatch),
    /// The writer must look at these: it leaves out the sightings that the log has.
    Loose(Vec<Event>),
}

pub struct Outbox<'a> {
    sender: &'a Sender<Outgoing>,
    batch: &'a str,
    encoded: EncodedBatch,
    loose: Vec<Event>,
    loose_footprint: usize,
}

impl<'a> Outbox<'a> {
    pub fn new(sender: &'a Sender<Outgoing>, batch: &'a str) -> Self {
        Self { sender, batch, encoded: EncodedBatch::default(), loose: Vec::new(), loose_footprint: 0 }
    }

    pub fn push(&mut self, event: Event) {
        if event::is_shared(&event) {
            return self.push_in_order(event);
        }
        self.encoded.push(Event { batch: self.batch.into(), ..event });
        if self.encoded.is_full() {
            self.flush();
        }
    }

    /// It reaches the log after all that was pushed in this way before it.
    pub fn push_in_order(&mut self, event: Event) {
        self.loose_footprint += footprint::of_event(&event);
        self.loose.push(event);
        if self.loose_footprint >= MOST_LOOSE_FOOTPRINT {
            self.flush();
        }
    }

    /// If the writer has gone, it is reporting why.
    pub fn flush(&mut self) {
        self.loose_footprint = 0;
        if !self.encoded.is_empty() {
            drop(self.sender.blocking_send(Outgoing::Packed(self.encoded.take())));
        }
        if !self.loose.is_empty() {
            drop(self.sender.blocking_send(Outgoing::Loose(std::mem::take(&mut self.loose))));
        }
    }
}
