use serde::{Deserialize, Serialize};

use crate::{Scope, Selector};

/// The user's word that the VMs which fit a selector must be held by the claims of one scope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequiredHolder {
    pub scope: Scope,
    pub selector: Selector,
}
