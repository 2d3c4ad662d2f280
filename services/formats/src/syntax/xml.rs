//! Reads XML as the JSON that it resembles: an element is an object, or text, and a repeated element is an array.

use std::io::{BufReader, Read};

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use serde_json::{Map, Value};

use crate::context::Context;
use crate::limits::Limit;
use crate::memory::{self, OBJECT, VALUE};
use crate::refusal::Cause;

pub fn begins(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'<', next, ..] if next.is_ascii_alphabetic() || b"?!".contains(next))
}

#[derive(Default)]
struct Element {
    children: Map<String, Value>,
    text: String,
}

pub fn read(input: impl Read, context: &mut Context) -> Result<(), Cause> {
    let (limits, budget) = (context.options.limits, context.budget);
    let malformed = |problem: &dyn std::fmt::Display| Cause::Malformed { syntax: "XML", problem: problem.to_string() };
    let mut reader = Reader::from_reader(BufReader::new(input.take(limits.record_size.as_u64())));
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut buffer) = (Vec::<Element>::new(), Vec::new());
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().get_ref().limit() == 0 {
            return Err(Limit::RecordSize(limits.record_size).into());
        }
        match (event.map_err(|error| malformed(&error))?, open.last_mut()) {
            (Event::Start(start), parent) => {
                let is_first = parent.is_some_and(|parent| parent.children.is_empty());
                budget.spend(2 * VALUE + start.len() + if is_first { OBJECT } else { 0 })?;
                if open.len() >= limits.nesting.into() {
                    return Err(Limit::Nesting(limits.nesting).into());
                }
                open.push(Element::default());
            }
            (Event::Text(text), Some(element)) => element.text += &text.xml10_content(),
            (Event::CData(text), Some(element)) => element.text += &text.xml10_content(),
            (Event::GeneralRef(entity), Some(element)) => {
                match entity.resolve_char_ref().map_err(|error| malformed(&error))? {
                    Some(character) => element.text.push(character),
                    None => {
                        element.text +=
                            resolve_predefined_entity(&entity).ok_or_else(|| malformed(&"an unknown entity"))?
                    }
                }
            }
            (Event::End(end), _) => {
                let Element { children, text } = open.pop().unwrap_or_default();
                budget.spend(memory::of_text(text.trim()))?;
                let value =
                    if children.is_empty() { Value::String(text.trim().into()) } else { Value::Object(children) };
                let name: &str = end.local_name().into_inner();
                match open.last_mut() {
                    Some(parent) => adopt(&mut parent.children, name, value),
                    None => {
                        context.record(&Value::Object(Map::from_iter([(name.into(), value)])));
                        context.check_room()?;
                        budget.next_record();
                        reader.get_mut().get_mut().set_limit(limits.record_size.as_u64());
                    }
                }
            }
            (Event::Eof, Some(_)) => return Err(Cause::CutOff),
            (Event::Eof, None) => return Ok(()),
            _ => {}
        }
    }
}

fn adopt(children: &mut Map<String, Value>, name: &str, child: Value) {
    match children.get_mut(name) {
        Some(Value::Array(siblings)) => siblings.push(child),
        Some(sibling) => *sibling = Value::Array(vec![sibling.take(), child]),
        None => drop(children.insert(name.into(), child)),
    }
}
