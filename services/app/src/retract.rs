//! Voids a mistaken import.

use model::Subject;
use proto::Change;
use serde::{Deserialize, Serialize};
use store::Snapshot;
use utoipa::{IntoParams, ToSchema};

use crate::error::Error;
use crate::record::user_event;
use crate::service::Service;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetractParams {
    /// As `import` printed it; `sources` lists the latest. Or a refusal's id, or refused:SOURCE for all of one source's
    pub batch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retraction {
    pub batch: String,
    /// How many it had carried. Those that another batch carried too still count.
    pub events: u64,
}

impl Service {
    /// Voids a mistaken import, or dismisses what a source has refused, by appending an event.
    pub async fn retract(
        &self,
        RetractParams { batch }: RetractParams,
        by: Option<String>,
    ) -> Result<Retraction, Error> {
        self.store.catch_up().await?;
        let (standing, events) = retractable(&mut self.store.snapshot().await?, &batch).await?.ok_or_else(|| {
            Error::not_found(format!("no batch {batch:?} has any events; `vmledger sources` lists the latest"))
        })?;
        let at = ingest::now();
        let retraction = |id: &String| {
            user_event(by.clone(), Subject::Batch(id.clone()), at, Change::Retracted(proto::Retracted {}))
        };
        self.record(standing.iter().map(retraction).collect()).await?;
        Ok(Retraction { batch, events })
    }
}

/// The ids that the word stands for and that are yet to be retracted, and how many events they carried.
async fn retractable(snapshot: &mut Snapshot, word: &str) -> Result<Option<(Vec<String>, u64)>, Error> {
    if let Some(batch) = snapshot.batches(Some(word), 1).await?.pop() {
        let deferred = snapshot.deferred(Some(word), 1).await?.pop().map_or(0, |deferred| deferred.events);
        let standing = (!batch.is_retracted).then_some(batch.id);
        return Ok(Some((Vec::from_iter(standing), batch.events + batch.duplicates + deferred)));
    }
    let refusals = match word.strip_prefix("refused:") {
        Some(source) => snapshot.open_refusals(Some(source), usize::MAX).await?,
        None => snapshot.refusals(vec![word]).await?,
    };
    let standing = refusals.iter().filter(|refusal| !refusal.is_dismissed).map(|refusal| refusal.id.clone());
    Ok((!refusals.is_empty()).then(|| (standing.collect(), 0)))
}
