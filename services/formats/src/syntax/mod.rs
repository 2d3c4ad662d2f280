//! Cuts an input into records, by its syntax.

mod csv;
mod extent;
mod json;
mod kind;
mod saved;
mod xml;
mod yaml;

use std::io::{Cursor, Read};

use crate::context::Context;
use crate::format::Formats;
use crate::refusal::Cause;
use kind::{PREVIEW, Syntax, preview};

pub fn read(mut input: impl Read, formats: Formats, context: &mut Context) -> Result<(), Cause> {
    if context.options.is_saved_file {
        return saved::read(input, formats, context);
    }
    let start = preview(&mut input)?;
    let syntax = match start.trim_ascii_start() {
        [] if start.len() < PREVIEW => return Err(Cause::Empty),
        text if xml::begins(text) => Syntax::Xml,
        _ => Syntax::Json,
    };
    syntax.parse(&mut Cursor::new(start).chain(input), context)
}
