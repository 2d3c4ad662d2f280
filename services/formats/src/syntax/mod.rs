//! Cuts an input into records, by its syntax.

mod csv;
mod extent;
mod json;
mod saved;
mod tree;
mod xml;
mod yaml;

use std::io::{Cursor, Read};

use crate::context::Context;
use crate::{Cause, SOURCES};
pub use tree::{Tree, parse_json};
pub use xml::as_json as xml_as_json;

/// How much is looked at to tell the syntax.
const GLANCE: usize = 16 * 1024;

/// Why a file that has no closing mark proves no absence.
const UNFINISHED_LINE: &str = "it ends in the middle of a line";

enum Syntax {
    Json,
    Xml,
    Yaml,
    Csv(csv::Layout),
}

pub fn read(mut input: impl Read, context: &mut Context) -> Result<(), Cause> {
    if context.options.is_saved_file {
        return saved::read(input, context);
    }
    let start = glance(&mut input)?;
    let syntax = match start.trim_ascii_start() {
        [] if start.len() < GLANCE => return Err(Cause::Empty),
        text if xml::begins(text) => Syntax::Xml,
        _ => Syntax::Json,
    };
    syntax.parse(&mut Cursor::new(start).chain(input), context)
}

impl Syntax {
    fn parse(self, input: &mut dyn Read, context: &mut Context) -> Result<(), Cause> {
        let input = context.budget.meter(input);
        match self {
            Self::Json => json::read(input, context),
            Self::Xml => xml::read(input, context),
            Self::Yaml => yaml::read(input, context),
            Self::Csv(layout) => csv::read(input, layout, context),
        }
    }
}

fn glance(input: &mut impl Read) -> Result<Vec<u8>, Cause> {
    let mut start = Vec::new();
    input.take(GLANCE as u64).read_to_end(&mut start)?;
    Ok(start)
}

fn is_list_key(key: &[u8]) -> bool {
    SOURCES.iter().flat_map(|source| source.lists).any(|list| list.as_bytes() == key)
}
