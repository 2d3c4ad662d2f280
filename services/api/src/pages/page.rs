use askama::Template;
use axum::response::Html;

use crate::access::METRICS;
use crate::problem::Problem;

/// On one page. It counts the rest, which a filter brings into view.
pub const MOST_CAUSES: usize = 100;

pub type Rendered = Result<Html<String>, Problem>;

pub fn is_page(path: &str) -> bool {
    !path.starts_with("/v1/") && !matches!(path, METRICS | "/healthz" | "/readyz" | "/openapi.json")
}

pub fn render(page: impl Template) -> Rendered {
    Ok(Html(page.render()?))
}
