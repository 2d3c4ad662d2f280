//! One step of the projection: files the events, applies the listings, and assesses whatever they touched.

mod assessing;
mod biographies;
mod desk;
mod filing;
mod listings;
mod rows;

use log::{Block, Unreadable};

use crate::database::Transaction;
use crate::{Lens, Result};
use desk::Desk;

pub async fn fold(
    transaction: &mut Transaction,
    lens: &Lens,
    blocks: Vec<Block>,
    unreadable: Vec<Unreadable>,
) -> Result<()> {
    let mut desk = Desk::new(transaction);
    filing::set_aside(&mut desk, unreadable).await?;
    filing::file(&mut desk, blocks).await?;
    listings::apply_whole(&mut desk).await?;
    assessing::settle(&mut desk, lens).await?;
    desk.balance.write(desk.transaction).await
}
