//! A lineage as a graph, from the top down. Its boxes are HTML, so that long names wrap, and its edges are SVG.

use askama::Template;
use explain::{Ancestor, LineagePart, LinkBasis};

#[derive(Template)]
#[template(path = "graph.html")]
pub struct Graph<'a> {
    tiers: Vec<Tier<'a>>,
}

struct Tier<'a> {
    links: &'a [Ancestor],
    /// Of each link's page, if it has one.
    addresses: Vec<Option<String>>,
    /// From the tier above: where each starts and ends, in per cent of the width.
    edges: Vec<(usize, usize, LinkBasis)>,
}

impl<'a> Graph<'a> {
    pub fn new(lineage: &'a [Ancestor], address: impl Fn(&Ancestor) -> Option<String>) -> Self {
        let middles = |links: &'a [Ancestor]| {
            links.iter().enumerate().map(|(index, link)| ((index * 100 + 50) / links.len(), link))
        };
        let mut tiers: Vec<Tier> = Vec::new();
        for links in lineage.chunk_by(|one, other| one.tier == other.tier) {
            let mut edges = Vec::new();
            for (start, parent) in middles(tiers.last().map_or(&[], |above| above.links)) {
                // A link's basis is that of its tie to the VM.
                let basis = |child: &Ancestor| if parent.part == LineagePart::Vm { child.basis } else { parent.basis };
                edges.extend(middles(links).map(|(end, child)| (start, end, basis(child))));
            }
            tiers.push(Tier { links, addresses: links.iter().map(&address).collect(), edges });
        }
        Self { tiers }
    }
}
