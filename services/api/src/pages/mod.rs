//! The pages. Each is rendered here from the same answers that the API gives, and its address says all that it shows.

mod acknowledge;
mod browser;
mod clean_up;
mod evidence;
mod finding;
mod frame;
mod lineage;
mod overview;
mod page;
mod replay;
mod resources;
pub mod session;
mod sources;
mod suggestions;
mod vm;
mod vms;

use std::sync::Arc;

use app::Service;
use axum::Router;
use axum::http::header;
use axum::routing::{get, post};

use crate::access::{ASSETS, SIGN_IN, SIGN_OUT};
use crate::render::STYLE;
pub use browser::for_browsers;
pub use page::is_page;

pub fn router() -> Router<Arc<Service>> {
    let of_findings = Router::new()
        .route("/{id}", get(finding::page))
        .route("/{id}/clean-up.sh", get(finding::script))
        .route("/{id}/ack", post(acknowledge::ack))
        .route("/{id}/unack", post(acknowledge::unack));
    let pages = Router::new()
        .route("/", get(overview::page))
        .nest("/findings", of_findings.clone())
        .nest("/causes", of_findings)
        .route("/vms", get(vms::page))
        .route("/vms/{id}", get(vm::page))
        .route("/resources", get(resources::page))
        .route("/resources/{id}", get(vm::page))
        .route("/evidence/{id}", get(evidence::page))
        .route("/replay", get(replay::page))
        .route("/replay/report.html", get(replay::html_report))
        .route("/replay/report.md", get(replay::markdown_report))
        .route("/sources", get(sources::page))
        .route("/suggestions", get(suggestions::lists))
        .route(SIGN_IN, get(session::page).post(session::sign_in))
        .route(SIGN_OUT, post(session::sign_out));
    let assets = [
        ("style.css", "text/css; charset=utf-8", STYLE),
        ("page.js", "text/javascript; charset=utf-8", include_str!("../../assets/page.js")),
        ("replay.js", "text/javascript; charset=utf-8", include_str!("../../assets/replay.js")),
        ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
    ];
    assets.into_iter().fold(pages, |pages, (name, media_type, content)| {
        pages.route(&format!("{ASSETS}{name}"), get(([(header::CONTENT_TYPE, media_type)], content)))
    })
}
