//! Where the boxes of a lineage lead.

use app::Shown;
use explain::{Ancestor, LineagePart};

use super::frame::Frame;
use crate::render::Graph;

pub fn graph<'a>(shown: &'a Shown, frame: &Frame) -> Graph<'a> {
    let everywhere = frame.without_filters();
    let page = |Ancestor { part, kind, name, .. }: &Ancestor| match part {
        LineagePart::Principal => Some(everywhere.to("/vms").with("launched_by", name)),
        // It is a product's name, and stands for no one thing.
        LineagePart::Controller => None,
        LineagePart::Cluster => Some(everywhere.to("/").with("cluster", name)),
        LineagePart::Group | LineagePart::Vm => Some(frame.to_one("vms", name)),
        LineagePart::Resource => Some(frame.to_one("resources", name)),
        LineagePart::Claim => {
            let claim = shown.claims.iter().find(|claim| (&claim.kind, &claim.name) == (kind, name))?;
            Some(frame.to_one("vms", &claim.id))
        }
    };
    Graph::new(&shown.lineage, |link| page(link).map(|page| page.to_string()))
}
