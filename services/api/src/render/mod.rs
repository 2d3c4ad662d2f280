//! What the pages and the post-mortem are drawn with. All of it is markup, made here, that needs no script.

mod axis;
mod chart;
mod escape;
mod graph;
mod lanes;
mod report;
pub mod script;

pub use chart::Chart;
pub use escape::{Html, Markdown};
pub use graph::Graph;
pub use lanes::Lanes;
pub use report::Report;

pub const STYLE: &str = include_str!("../../assets/style.css");
