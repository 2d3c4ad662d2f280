//! The append-only log: the only truth, kept for ever. It stores events and does not interpret them.

mod backend;
mod embedded;
mod encoded_batch;
mod error;
pub mod export;
pub mod kafka;
mod position;
mod read_batch;
mod reader;
mod schema;
pub mod sqlite;
mod status;

pub use backend::Log;
pub use embedded::{Embedded, Loss, path_in};
pub use encoded_batch::EncodedBatch;
pub use error::{Error, Halt, Result, Unopened};
pub use position::{Checkpoint, Frontier, Position};
pub use read_batch::{Block, EncodedBlock, ReadBatch, Unreadable};
pub use reader::Reader;
pub use status::Status;
