//! Reads the log in order of arrival, a batch at a time.

use crate::kafka::PartitionReader;
use crate::{Checkpoint, EncodedBlock, Frontier, Log, Position, ReadBatch, Result};

pub struct Reader {
    log: Log,
    checkpoint: Checkpoint,
    partitions: Option<PartitionReader>,
}

impl Log {
    pub fn reader(&self, from: Checkpoint) -> Reader {
        Reader { log: self.clone(), checkpoint: from, partitions: None }
    }
}

impl Reader {
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Goes forward in the position's partition, unless it has come that far.
    pub fn skip_to(&mut self, position: Position) {
        self.checkpoint.next.advance(position.partition, position.offset);
    }

    /// Stops once it has `enough` events. `None` if it has come as far as `up_to`, which must not be beyond the head.
    pub async fn read(&mut self, up_to: &Frontier, enough: usize) -> Result<Option<ReadBatch>> {
        if self.checkpoint.next.covers(up_to) {
            return Ok(None);
        }
        let batch = match &self.log {
            Log::Embedded(log) => log.read(self.checkpoint.clone(), up_to, enough).await?,
            Log::Kafka(log) => {
                // After an error, or if this is cancelled, the next read starts with a new consumer.
                let mut partitions = self.partitions.take().map_or_else(|| log.partition_reader(), Ok)?;
                let (from, up_to) = (self.checkpoint.clone(), up_to.clone());
                let reading = move || partitions.read(from, &up_to, enough).map(|batch| (batch, partitions));
                let (batch, partitions) = tokio::task::spawn_blocking(reading).await??;
                self.partitions = Some(partitions);
                batch
            }
        };
        self.checkpoint = batch.to.clone();
        Ok(Some(batch))
    }

    /// The same, without decoding the events.
    pub async fn read_encoded(&mut self, up_to: &Frontier, enough: usize) -> Result<Option<ReadBatch<EncodedBlock>>> {
        if let Log::Embedded(log) = &self.log
            && !self.checkpoint.next.covers(up_to)
        {
            let batch = log.read_encoded(self.checkpoint.clone(), up_to, enough).await?;
            self.checkpoint = batch.to.clone();
            return Ok(Some(batch));
        }
        let Some(ReadBatch { from, to, blocks, unreadable }) = self.read(up_to, enough).await? else { return Ok(None) };
        let blocks = tokio::task::spawn_blocking(|| blocks.into_iter().map(EncodedBlock::from).collect()).await?;
        Ok(Some(ReadBatch { from, to, blocks, unreadable }))
    }
}

impl Drop for Reader {
    /// Closing a consumer blocks.
    fn drop(&mut self) {
        if let (Some(partitions), Ok(runtime)) = (self.partitions.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| drop(partitions));
        }
    }
}
