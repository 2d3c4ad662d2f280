//! Finds where a JSON value ends, without parsing it.

#[derive(Debug, PartialEq)]
pub enum Extent {
    Whole(usize),
    Unfinished,
    /// Another line began before it ended.
    Broken,
    TooDeep,
}

pub fn value_length(text: &[u8], deepest: usize) -> Extent {
    let (mut depth, mut index) = (0_usize, 0);
    while let Some(&byte) = text.get(index) {
        match byte {
            b'"' => match string_length(&text[index..]) {
                Extent::Whole(length) if depth == 0 && index == 0 => return Extent::Whole(length),
                // A colon or a comma nearly always follows, and passing over it here saves a turn of the loop.
                Extent::Whole(length) => {
                    index += length - usize::from(depth == 0 || !matches!(text.get(index + length), Some(b':' | b',')))
                }
                other => return other,
            },
            b'{' if text[..index].ends_with(b"\n")
                && !matches!(text[..index].trim_ascii_end().last(), Some(b'[' | b',')) =>
            {
                return Extent::Broken;
            }
            b'{' | b'[' if depth == deepest => return Extent::TooDeep,
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b'\n' if depth == 0 => return Extent::Whole(index),
            b'}' | b']' if depth == 1 => return Extent::Whole(index + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        index += 1;
    }
    Extent::Unfinished
}

fn string_length(text: &[u8]) -> Extent {
    let mut index = 1;
    loop {
        index += plain_length(text.get(index..).unwrap_or_default());
        match text.get(index) {
            Some(b'"') => return Extent::Whole(index + 1),
            Some(b'\\') if text.get(index + 1) != Some(&b'\n') => index += 2,
            Some(_) => return Extent::Broken,
            None => return Extent::Unfinished,
        }
    }
}

/// How many bytes come before the first quote, backslash or line feed.
///
/// Most of a file is strings, too short for `memchr` to pay for its call, so this tests eight bytes at a time in place.
fn plain_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const SPECIAL: [u8; 3] = *b"\"\\\n";
    let (words, rest) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let zeroed = SPECIAL.map(|byte| u64::from_le_bytes(word) ^ (ONES * u64::from(byte)));
        let found = zeroed.iter().fold(0, |found, word| found | (word.wrapping_sub(ONES) & !word)) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().position(|byte| SPECIAL.contains(byte)).unwrap_or(rest.len())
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
}
