//! Finds where a JSON value ends, without parsing it.
//!
//! Every byte of a trail passes through here, so it looks at 64 at a time, and stops only at brackets outside strings.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

#[derive(Debug, PartialEq)]
pub enum Extent {
    Whole(usize),
    Unfinished,
    /// Another line began before it ended.
    Broken,
    TooDeep,
}

pub fn value_length(text: &[u8], deepest: usize) -> Extent {
    match text.first() {
        Some(b'{' | b'[') => dispatch!(Level::new(), simd => container_length(simd, text, deepest)),
        Some(b'"') => string_length(text),
        _ => text.iter().position(|byte| b"}],\n".contains(byte)).map_or(Extent::Unfinished, Extent::Whole),
    }
}

fn string_length(text: &[u8]) -> Extent {
    let mut index = 1;
    loop {
        match text.get(index) {
            Some(b'"') => return Extent::Whole(index + 1),
            Some(b'\n') => return Extent::Broken,
            Some(b'\\') if text.get(index + 1) != Some(&b'\n') => index += 2,
            Some(_) => index += 1,
            None => return Extent::Unfinished,
        }
    }
}

// What is inlined into `dispatch!` gets the instructions that this processor has.
#[inline(always)]
fn container_length<S: Simd>(simd: S, text: &[u8], deepest: usize) -> Extent {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);

    let (mut scanner, mut depth) = (Scanner::default(), 0);
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        for index in set_bits(scanner.stops(u8x64::from_slice(simd, block))).map(|bit| number * 64 + bit) {
            match text[index] {
                b'\n' => return Extent::Broken,
                b'{' if begins_a_document(&text[..index]) => return Extent::Broken,
                b'{' | b'[' if depth == deepest => return Extent::TooDeep,
                b'{' | b'[' => depth += 1,
                _ if depth == 1 => return Extent::Whole(index + 1),
                _ => depth -= 1,
            }
        }
    }
    Extent::Unfinished
}

fn begins_a_document(before: &[u8]) -> bool {
    before.ends_with(b"\n") && !matches!(before.trim_ascii_end().last(), Some(b'[' | b','))
}

/// What one block leaves to the next.
#[derive(Default)]
struct Scanner {
    is_in_string: bool,
    is_escaping: bool,
}

impl Scanner {
    /// A bit for each bracket outside a string, and for each line feed inside one.
    #[inline(always)]
    fn stops<S: Simd>(&mut self, block: u8x64<S>) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.is_escaping));
        // A trail has next to none of either.
        let [backslashes, line_feeds] =
            if find(block, *b"\\\n") != 0 { [find(block, *b"\\"), find(block, *b"\n")] } else { [0, 0] };
        for backslash in set_bits(backslashes) {
            match (escaped >> backslash & 1, backslash) {
                (0, 63) => self.is_escaping = true,
                (0, _) => escaped |= 2 << backslash,
                _ => {}
            }
        }
        // Each quote flips all the bits above it.
        let flipped = [1, 2, 4, 8, 16, 32].iter().fold(find(block, *b"\"") & !escaped, |bits, by| bits ^ (bits << by));
        let in_string = if self.is_in_string { !flipped } else { flipped };
        self.is_in_string = in_string >> 63 == 1;

        (find(block, *b"{}[]") & !in_string) | (line_feeds & in_string)
    }
}

/// A bit for each byte that is one of those `wanted`.
#[inline(always)]
fn find<S: Simd, const N: usize>(block: u8x64<S>, wanted: [u8; N]) -> u64 {
    let mut found = block.simd_eq(wanted[0]);
    for &byte in &wanted[1..] {
        found |= block.simd_eq(byte);
    }
    found.to_bitmask()
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_end_of_a_value() {
        for (text, extent) in [
            (r#"{"a":"}\"","b":[{}]} next"#, Extent::Whole(20)),
            (r#""a long string with \\" next"#, Extent::Whole(23)),
            ("12.5, next", Extent::Whole(4)),
            ("{\"a\":[\n{}\n]}", Extent::Whole(12)),
            (r#"{"a":"b"#, Extent::Unfinished),
            ("{\"a\":\"cut\n{}", Extent::Broken),
            ("{\"a\":1\n{}", Extent::Broken),
            ("[[[[]]]]", Extent::TooDeep),
        ] {
            assert_eq!(value_length(text.as_bytes(), 3), extent, "{text}");
        }
    }

    #[test]
    fn strings_and_escapes_carry_over_from_block_to_block() {
        for padding in 0..140 {
            for tail in ["\"}", "\\", "\\\"]", "\\\\", "é{"] {
                let value = serde_json::json!({"a": "x".repeat(padding) + tail, "b": [{}]}).to_string();
                assert_eq!(value_length(format!("{value},{{}}").as_bytes(), 3), Extent::Whole(value.len()), "{value}");
                assert_eq!(value_length(&value.as_bytes()[..value.len() - 1], 3), Extent::Unfinished, "{value}");
            }
        }
    }
}
