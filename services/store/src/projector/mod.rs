//! One step of the projection: files the events, applies the listings, and runs the pipeline for whatever they touched.

mod bookkeeping;
mod deferred;
mod filing;
mod index;
mod listings;
mod outputs;
mod pipeline;
mod rows;
mod sql_views;
mod write_batch;

use std::sync::Arc;

use engine::ProjectionConfig;
use futures::FutureExt;
use futures::future::BoxFuture;
use log::{Block, Unreadable};
use model::Time;

use crate::Result;
use crate::database::Transaction;
use write_batch::WriteBatch;

pub fn fold(
    transaction: &mut Transaction,
    config: Arc<ProjectionConfig>,
    blocks: Vec<Block>,
    unreadable: Vec<Unreadable>,
    now: Time,
) -> BoxFuture<'_, Result<()>> {
    async move {
        filing::set_aside(transaction, unreadable).await?;
        let mut all = deferred::take_due(transaction, now).await?;
        all.extend(blocks);
        let mut batch = WriteBatch::new(transaction, config);
        filing::file(&mut batch, all, now).await?;
        listings::apply_whole(&mut batch).await?;
        pipeline::run(batch).await
    }
    .boxed()
}
