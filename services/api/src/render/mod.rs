//! What the pages and the post-mortem are drawn with. All of it is markup, made here, that needs no script.

mod axis;
mod chart;
mod escape;
mod graph;
mod lanes;
mod post_mortem;
pub mod script;
mod style;

pub use chart::Chart;
pub use escape::{Html, Markdown};
pub use graph::Graph;
pub use lanes::Lanes;
pub use post_mortem::PostMortem;
pub use style::STYLE;
