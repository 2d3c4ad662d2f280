//! One step of the projection: files the events, applies the listings, and assesses whatever they touched.

mod assessing;
mod desk;
mod filing;
mod listings;
mod rows;

use log::Block;
use sqlx::SqliteConnection;

use crate::{Lens, Result};
use desk::Desk;
pub use listings::read_of;

pub async fn fold(connection: &mut SqliteConnection, lens: &Lens, blocks: Vec<Block>) -> Result<()> {
    let mut desk = Desk::new(connection);
    filing::file(&mut desk, blocks).await?;
    listings::apply_whole(&mut desk).await?;
    assessing::settle(&mut desk, lens).await?;
    desk.balance.write(desk.connection).await
}
