//! What a query string may have.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use utoipa::openapi::{OpenApi, RefOr};

use crate::problem::Problem;

/// The values of a parameter that may be given several times.
pub fn all_named(query: Option<&str>, name: &str) -> Vec<String> {
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query.unwrap_or_default()).unwrap_or_default();
    pairs.into_iter().filter(|(key, _)| key == name).map(|(_, value)| value).collect()
}

/// The parameters of each method and route.
pub struct KnownParameters(HashMap<(&'static str, String), Vec<String>>);

impl From<&OpenApi> for KnownParameters {
    fn from(description: &OpenApi) -> Self {
        let mut known = HashMap::new();
        for (route, item) in &description.paths.paths {
            for (method, operation) in
                [("GET", &item.get), ("POST", &item.post), ("PUT", &item.put), ("DELETE", &item.delete)]
            {
                let parameters = operation.iter().flat_map(|operation| operation.parameters.iter().flatten());
                let names = parameters.filter_map(|parameter| {
                    if let RefOr::T(inline) = parameter { Some(inline.name.clone()) } else { None }
                });
                known.extend(operation.as_ref().map(|_| ((method, route.clone()), names.collect())));
            }
        }
        Self(known)
    }
}

/// A mistyped filter would otherwise answer about more than was asked for.
pub async fn refuse_unknown(
    State(known): State<Arc<KnownParameters>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let given: Vec<(String, String)> =
        serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).map_err(Problem::bad_request)?;
    if let Some(names) = known.0.get(&(request.method().as_str(), route.as_str().to_owned()))
        && let Some((unknown, _)) = given.iter().find(|(name, _)| !names.contains(name))
    {
        return Err(Problem::bad_request(format!(
            "unknown parameter {unknown:?}; this route takes: {}",
            names.join(", ")
        )));
    }
    Ok(next.run(request).await)
}
