//! Commands for a person to copy, and guards: commands that succeed only if another prints what is expected.
//!
//! A guard fails if its command does, so that no answer is never taken for "nothing there".

/// A flag with its value, or nothing if that is unknown.
pub fn flag<'a>(flag: &'a str, value: Option<&'a str>) -> Vec<&'a str> {
    value.map_or_else(Vec::new, |value| vec![flag, value])
}

/// Names stay text in it.
pub fn command(words: &[&str]) -> String {
    let printable = words.iter().map(|word| word.replace(text::is_control, "?")).collect::<Vec<_>>();
    shlex::try_join(printable.iter().map(String::as_str)).unwrap_or_default()
}

/// The query prints just this.
pub fn prints(query: &str, expected: &str) -> String {
    match expected {
        "" => format!(r#"test -z "$( ({query}) || echo failed)""#),
        _ => format!(r#"test "$({query})" = {}"#, command(&[expected])),
    }
}

/// The query prints this text, among other things.
pub fn mentions(query: &str, text: &str) -> String {
    format!("{query} | grep -q -F -e {}", command(&[text]))
}

/// The query does not print this word, in any letter case.
pub fn omits(query: &str, word: &str) -> String {
    let word = command(&[word]);
    format!(r#"test "$({{ ({query}) || echo {word}; }} | grep -c -i -w -F -e {word})" = 0"#)
}

/// The query prints these names, one to a line in any order and letter case, and no other.
pub fn lists_only<'a>(query: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = names.into_iter().map(str::to_lowercase).collect();
    names.sort_unstable();
    prints(&format!("{query} | tr A-Z a-z | LC_ALL=C sort | xargs"), &names.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_passes_on_the_expected_answer_and_never_on_a_failure() {
        const UNSET: &str = r#"echo "${NOT_SET:?}""#;
        for (guard, passes) in [
            (prints("echo 'a $b'", "a $b"), true),
            (prints("echo b", "a"), false),
            (prints("true", ""), true),
            (prints("false", ""), false),
            (prints(UNSET, ""), false),
            (mentions("echo 'id: a'", "id: a"), true),
            (mentions("false", "a"), false),
            (omits("echo aws:///i-12", "i-1"), true),
            (omits("echo aws:///I-1 i-2", "i-1"), false),
            (omits("false", "i-1"), false),
            (omits(UNSET, "i-1"), false),
            (lists_only(r"printf 'B\na\n'", ["a", "b"]), true),
            (lists_only(r"printf 'a\nb\nc\n'", ["a", "b"]), false),
        ] {
            let output = std::process::Command::new("sh").args(["-c", &guard]).output().unwrap();
            assert_eq!(output.status.success(), passes, "{guard}");
        }
    }
}
