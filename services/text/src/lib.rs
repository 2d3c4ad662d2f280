//! Numbers, lists and foreign text, as people read them. It knows nothing of VMs.

use std::time::Duration;

/// `1 VM`, `31 VMs`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = match noun.chars().last() {
        _ if number == 1 => "",
        Some('h' | 's') => "es",
        _ => "s",
    };
    format!("{number} {noun}{plural}")
}

/// `90 s`, `25 min`, `3 h 5 min`, `12 days`.
pub fn duration(duration: Duration) -> String {
    let (seconds, minutes) = (duration.as_secs(), duration.as_secs() / 60);
    match (minutes / 60, minutes % 60) {
        (0, 0..2) => format!("{seconds} s"),
        (0, minutes) => format!("{minutes} min"),
        (hours @ ..48, 0) => format!("{hours} h"),
        (hours @ ..48, minutes) => format!("{hours} h {minutes} min"),
        (hours, _) => format!("{} days", hours / 24),
    }
}

/// `a`, `a and b`, `a, b, c and 4 more`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let more = items.split_off(SHOWN).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// The form of a verb that agrees with `number`.
pub fn agreeing<'a>(number: usize, singular: &'a str, plural: &'a str) -> &'a str {
    if number == 1 { singular } else { plural }
}

/// Spells out the characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) { printable.extend(c.escape_default()) } else { printable.push(c) }
    }
    printable
}

/// Control characters, and those that reorder the text around them.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Such as `2 VMs and 1 resource`. It leaves out what there is none of, and is `None` if that is all.
pub fn counts<'a>(all: impl IntoIterator<Item = (usize, &'a str)>) -> Option<String> {
    let some: Vec<String> =
        all.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)).collect();
    (!some.is_empty()).then(|| list(some))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_the_unit_that_a_person_would() {
        for (seconds, text) in
            [(90, "90 s"), (1500, "25 min"), (7200, "2 h"), (11_100, "3 h 5 min"), (259_200, "3 days")]
        {
            assert_eq!(duration(Duration::from_secs(seconds)), text);
        }
    }

    #[test]
    fn long_lists_are_cut() {
        let names = |number| list((1..=number).map(|n: u8| n.to_string()));
        assert_eq!([names(1), names(2), names(4), names(9)], ["1", "1 and 2", "1, 2, 3 and 4", "1, 2, 3 and 6 more"]);
    }
}
