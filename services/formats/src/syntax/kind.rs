use std::io::Read;

use super::{csv, json, xml, yaml};
use crate::context::Context;
use crate::refusal::Cause;

/// How many bytes are looked at to tell the syntax.
pub const PREVIEW: usize = 16 * 1024;

pub enum Syntax {
    Json,
    Xml,
    Yaml,
    Csv(csv::Layout),
}

impl Syntax {
    pub fn parse(self, input: &mut dyn Read, context: &mut Context) -> Result<(), Cause> {
        let input = context.budget.meter(input);
        match self {
            Self::Json => json::read(input, context),
            Self::Xml => xml::read(input, context),
            Self::Yaml => yaml::read(input, context),
            Self::Csv(layout) => csv::read(input, layout, context),
        }
    }
}

pub fn preview(input: &mut impl Read) -> Result<Vec<u8>, Cause> {
    let mut start = Vec::new();
    input.take(PREVIEW as u64).read_to_end(&mut start)?;
    Ok(start)
}
