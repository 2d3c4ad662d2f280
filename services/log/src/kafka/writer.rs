//! Sends events, and waits until every replica in step has them.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};

use super::client::{Complaints, KafkaSettings};
use super::message;
use crate::{EncodedBatch, Error, Frontier, Position, Result};

/// How long a sender waits for room in the producer's queue.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct TopicWriter {
    /// Made on first use, and again after a fatal error.
    producer: Mutex<Option<FutureProducer<Complaints>>>,
}

impl TopicWriter {
    pub async fn send(&self, settings: &KafkaSettings, encoded: EncodedBatch) -> Result<Frontier> {
        let (producer, start, mut reports) = (self.producer(settings)?, Instant::now(), Vec::new());
        for event in encoded.encoded() {
            let record = FutureRecord::to(&settings.topic.name).key(event.subject).payload(&event.bytes);
            let mut record = record.headers(message::headers(&event));
            reports.push(loop {
                match producer.send_result(record) {
                    Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), refused))
                        if start.elapsed() < PATIENCE =>
                    {
                        record = refused;
                    }
                    sent => break sent.map_err(|(error, _)| unconfirmed(error))?,
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            });
        }

        let mut appended = Frontier::default();
        for report in reports {
            let delivery = report.await.map_err(unconfirmed)?.map_err(|(error, _)| unconfirmed(error))?;
            appended.pass(Position { partition: delivery.partition, offset: delivery.offset });
        }
        Ok(appended)
    }

    fn producer(&self, settings: &KafkaSettings) -> Result<FutureProducer<Complaints>> {
        let mut producer = self.producer.lock().unwrap_or_else(PoisonError::into_inner);
        let working = producer.take().filter(|producer| producer.client().fatal_error().is_none());
        Ok(producer.insert(working.map_or_else(|| settings.client(&Complaints::default()), Ok)?).clone())
    }
}

/// After a time-out, the events may be in the log all the same.
fn unconfirmed(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("it has not confirmed the events, so send them again ({cause})"))
}
