//! What handlers take and return.

use std::sync::Arc;

use app::Service;

use crate::access::Token;
use crate::problem::Problem;

pub type Ledger = axum::extract::State<Arc<Service>>;
/// `None` where the service has no tokens, and for a command that opens the ledger itself.
pub type Caller = Option<axum::Extension<Arc<Token>>>;
pub type Tokens = axum::Extension<Arc<[Arc<Token>]>>;
pub type Answer<T> = Result<axum::Json<T>, Problem>;

pub fn name_of(caller: Caller) -> Option<String> {
    caller.map(|token| token.name.clone())
}
