//! One step of the projection: files the events, applies the listings, and assesses whatever they touched.

mod assessing;
mod biographies;
mod bookkeeping;
mod deferred;
mod desk;
mod filing;
mod listings;
mod rows;

use ledger::Time;
use log::{Block, Unreadable};

use crate::database::Transaction;
use crate::{Lens, Result};
use desk::Desk;

pub async fn fold(
    transaction: &mut Transaction,
    lens: &Lens,
    blocks: Vec<Block>,
    unreadable: Vec<Unreadable>,
    now: Time,
) -> Result<()> {
    let mut desk = Desk::new(transaction);
    filing::set_aside(&mut desk, unreadable).await?;
    let due = deferred::take_due(desk.transaction, now).await?;
    filing::file(&mut desk, due.into_iter().chain(blocks).collect(), now).await?;
    listings::apply_whole(&mut desk).await?;
    assessing::settle(&mut desk, lens).await?;
    desk.balance.write(desk.transaction).await
}
