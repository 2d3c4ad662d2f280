//! The pages. Each is rendered here from the same answers that the API gives, and its address says all that it shows.

mod browser;
mod evidence;
mod finding;
mod frame;
mod overview;
mod page;
mod replay;
pub mod session;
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
    let pages = Router::new()
        .route("/", get(overview::page))
        .route("/findings/{id}", get(finding::page))
        .route("/findings/{id}/ack", post(finding::ack))
        .route("/findings/{id}/unack", post(finding::unack))
        .route("/causes/{id}", get(vm::page))
        .route("/vms", get(vms::page))
        .route("/vms/{id}", get(vm::page))
        .route("/evidence/{id}", get(evidence::page))
        .route("/replay", get(replay::page))
        .route("/replay/report.html", get(replay::report))
        .route(SIGN_IN, get(session::page).post(session::sign_in))
        .route(SIGN_OUT, post(session::sign_out));
    let assets = [
        ("style.css", "text/css; charset=utf-8", STYLE),
        ("replay.js", "text/javascript; charset=utf-8", include_str!("../../assets/replay.js")),
        ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
    ];
    assets.into_iter().fold(pages, |pages, (name, media_type, content)| {
        pages.route(&format!("{ASSETS}{name}"), get(([(header::CONTENT_TYPE, media_type)], content)))
    })
}
