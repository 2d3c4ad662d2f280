//! Reads the partitions side by side, and merges them by time. So every reading has the same order. All of it blocks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::client::{Complaints, KafkaSettings};
use super::message::{Content, ReceivedMessage};
use crate::position::Seals;
use crate::read_batch::MOST_FOOTPRINT;
use crate::{Block, Checkpoint, Error, Frontier, Halt, ReadBatch, Result};

/// How long a message that is known to be there may take to come.
const PATIENCE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);
/// It is quicker to read past this many messages than to seek.
const NEAR: i64 = 2000;

pub struct PartitionReader {
    cursors: BTreeMap<i32, PartitionCursor>,
    source: PartitionStream,
}

struct PartitionStream {
    consumer: Arc<BaseConsumer<Complaints>>,
    complaints: Complaints,
    topic: String,
}

struct PartitionCursor {
    partition: i32,
    queue: PartitionQueue<Complaints>,
    /// The offset that the queue is at.
    polled: i64,
    ahead: Option<ReceivedMessage>,
}

impl PartitionReader {
    pub(super) fn new(settings: &KafkaSettings) -> Result<Self> {
        let complaints = Complaints::default();
        let consumer = Arc::new(settings.client(&complaints)?);
        Ok(Self {
            cursors: BTreeMap::new(),
            source: PartitionStream { consumer, complaints, topic: settings.topic.name.clone() },
        })
    }

    pub(crate) fn read(&mut self, from: Checkpoint, up_to: &Frontier, enough: usize) -> Result<ReadBatch> {
        let behind = up_to.iter().filter(|&(partition, end)| from.next.of(partition) < end);
        self.open(behind.map(|(partition, _)| (partition, from.next.of(partition))))?;
        let (mut batch, mut bytes) = (ReadBatch::at(from), 0);
        while batch.blocks.len() + batch.unreadable.len() < enough && bytes < MOST_FOOTPRINT {
            let earliest = self.earliest(&mut batch.to.next, up_to)?;
            // What came before a newer message is good, so that waits for the next read.
            let may_take =
                |arrival: &mut ReceivedMessage| !matches!(arrival.content, Content::Newer(_)) || batch.to == batch.from;
            let Some(ReceivedMessage { position, hash, size, content, .. }) =
                earliest.and_then(|partition| partition.ahead.take_if(may_take))
            else {
                break;
            };
            match content {
                Content::Event(event) => batch.blocks.push(Block { position, events: vec![*event] }),
                Content::Unreadable(unreadable) => batch.unreadable.push(unreadable),
                Content::Newer(version) => return Err(Halt::Newer { position, version }.into()),
            }
            batch.to.seal(position, hash);
            bytes += size;
        }
        self.source.drain();
        Ok(batch)
    }

    /// Checks that the messages are those that were sealed.
    pub(super) fn confirm(&mut self, seals: &Seals) -> Result<()> {
        self.open(seals.iter().map(|(&partition, &(offset, _))| (partition, offset)))?;
        for (&partition, &(offset, hash)) in seals {
            let cursor = self.cursors.get_mut(&partition).ok_or(Halt::Replaced(partition))?;
            if cursor.peek(&self.source, offset, offset + 1)?.is_none_or(|found| found.hash != hash) {
                return Err(Halt::Replaced(partition).into());
            }
        }
        Ok(())
    }

    /// Starts to fetch each partition at its offset, unless it is being fetched.
    fn open(&mut self, offsets: impl Iterator<Item = (i32, i64)>) -> Result<()> {
        let PartitionStream { consumer, complaints, topic } = &self.source;
        let mut added = TopicPartitionList::new();
        for (partition, polled) in offsets {
            if let Entry::Vacant(entry) = self.cursors.entry(partition) {
                let queue = consumer.split_partition_queue(topic, partition).ok_or(Halt::Replaced(partition))?;
                added
                    .add_partition_offset(topic, partition, Offset::Offset(polled))
                    .map_err(|error| complaints.explain(error))?;
                entry.insert(PartitionCursor { partition, queue, polled, ahead: None });
            }
        }
        if added.count() > 0 {
            // The consumer may not have heard of a partition that was added.
            let assigned =
                consumer.fetch_metadata(Some(topic), PATIENCE).and_then(|_| consumer.incremental_assign(&added));
            assigned.map_err(|error| complaints.explain(error))?;
        }
        Ok(())
    }

    /// The cursor with the next message. A partition that has no more is advanced to its end.
    fn earliest(&mut self, next: &mut Frontier, up_to: &Frontier) -> Result<Option<&mut PartitionCursor>> {
        let mut earliest = None;
        for cursor in self.cursors.values_mut() {
            let (from, end) = (next.of(cursor.partition), up_to.of(cursor.partition));
            if from < end {
                match cursor.peek(&self.source, from, end)?.map(|arrival| arrival.appended_at) {
                    Some(at) if earliest.as_ref().is_none_or(|&(soonest, _)| at < soonest) => {
                        earliest = Some((at, cursor))
                    }
                    Some(_) => {}
                    None => next.advance(cursor.partition, end),
                }
            }
        }
        Ok(earliest.map(|(_, cursor)| cursor))
    }
}

impl PartitionCursor {
    /// The first message from one offset and before another. Other producers' transactions leave gaps.
    fn peek(&mut self, source: &PartitionStream, from: i64, end: i64) -> Result<Option<&ReceivedMessage>> {
        if self.ahead.as_ref().is_none_or(|ahead| ahead.position.offset < from) {
            if !(0..NEAR).contains(&(from - self.polled)) {
                let sought = source.consumer.seek(&source.topic, self.partition, Offset::Offset(from), PATIENCE);
                sought.map_err(|error| source.complaints.explain(error))?;
                self.polled = from;
            }
            self.ahead = self.poll(source, from, end)?;
        }
        Ok(self.ahead.as_ref().filter(|ahead| ahead.position.offset < end))
    }

    fn poll(&mut self, source: &PartitionStream, from: i64, end: i64) -> Result<Option<ReceivedMessage>> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match self.queue.poll(POLL) {
                Some(Ok(message)) => {
                    self.polled = message.offset() + 1;
                    if message.offset() >= from {
                        return Ok(Some(ReceivedMessage::new(&message)));
                    }
                }
                Some(Err(error)) if error.rdkafka_error_code() == Some(RDKafkaErrorCode::AutoOffsetReset) => {
                    // The offset was before the head, so it is the start that has moved.
                    return Err(Halt::Expired(self.partition).into());
                }
                Some(Err(error)) => return Err(Error::Unavailable(format!("partition {}: {error}", self.partition))),
                None if source.position(self.partition) >= end => return Ok(None),
                None => source.drain(),
            }
        }
        Err(source.complaints.explain(format!("partition {} sends no messages", self.partition)))
    }
}

impl PartitionStream {
    /// How far the consumer has come, through gaps too.
    fn position(&self, partition: i32) -> i64 {
        let positions = self.consumer.position().unwrap_or_default();
        positions
            .find_partition(&self.topic, partition)
            .and_then(|position| position.offset().to_raw())
            .unwrap_or_default()
    }

    /// Complaints queue up until they are polled for.
    fn drain(&self) {
        while self.consumer.poll(Duration::ZERO).is_some() {}
    }
}
