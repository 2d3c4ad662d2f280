//! Commands for a person to copy.

/// A flag with its value, or nothing if that is unknown.
pub fn flag<'a>(flag: &'a str, value: &'a str) -> Vec<&'a str> {
    if value.is_empty() { Vec::new() } else { vec![flag, value] }
}

/// Names stay text in it.
pub fn command(words: &[&str]) -> String {
    let printable = words.iter().map(|word| word.replace(ledger::is_control, "?")).collect::<Vec<_>>();
    shlex::try_join(printable.iter().map(String::as_str)).unwrap_or_default()
}
