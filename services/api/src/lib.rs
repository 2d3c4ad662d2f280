//! The HTTP API, the pages and the metrics. The command line calls these same routes, in its own process or over the network.

mod access;
mod body;
mod extract;
mod guard;
mod metrics;
mod pages;
mod parameters;
mod problem;
mod recovery;
mod render;
mod router;
mod routes;

pub use access::{ProcessRole, Token, TokenScope};
pub use guard::guarded;
pub use problem::Problem;
pub use render::{PostMortem, script};
pub use router::router;
pub use routes::import::Upload;
